/* Tells the values in a path from its fixed words. Each answer depends on its argument alone. */
#pragma once

#include <stdbool.h>

#include "util/buffer.h"

/* Whether this segment or name is a number, a date, an address, a key or a token. */
bool is_identifier(struct text text);

/* Appends the path with {id} for each identifier, and without ;parameters. */
void append_path_template(struct buffer *template, struct text path);
