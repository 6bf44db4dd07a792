/* Reads JSON and YAML into one kind of tree. An error starts with its line number and a colon. */
#pragma once

#include <jansson.h>

#include "util/error.h"
#include "util/text.h"

json_t *document_from_json(struct text content, struct error *error);
/* Every scalar becomes a string. An alias shares its anchor's value, so nothing multiplies. */
json_t *document_from_yaml(struct text content, struct error *error);

/* The string under this key; empty if there is none. `object` may be NULL. */
const char *document_string(const json_t *object, const char *key);
