/* What the readers of YAML share. */
#pragma once

#include <yaml.h>

#include "util/error.h"
#include "util/text.h"

/* Sets `line` to where the event starts in `content`, or else to where the fault is. */
int yaml_next_event(yaml_parser_t *parser, struct text content, yaml_event_t *event, size_t *line,
                    struct error *error);
