/* Takes the operations out of an OpenAPI 2 or 3 document. */
#pragma once

#include <jansson.h>

#include "naming/templates.h"

int openapi_declare(struct templates *templates, const char *service, json_t *document,
                    struct error *error);
