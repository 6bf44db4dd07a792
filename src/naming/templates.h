/* Declared routes, in the spellings of the common frameworks, and the search for the best one. */
#pragma once

#include <stdbool.h>

#include "util/buffer.h"
#include "util/table.h"

/* All zeroes is an empty set. */
struct templates {
    struct template_node *root;
    struct table strings;
};

void templates_free(struct templates *templates);

/* A NULL service or method stands for any. Of two equal routes, the first stays. */
int templates_add(struct templates *templates, const char *service, const char *method,
                  struct text template, struct error *error);

/* Returns the most specific template that matches, as it was spelled, or NULL. */
const char *templates_match(const struct templates *templates, const char *service,
                            struct text method, struct text path);

/* The upper-case spelling of a method of HTTP or WebDAV that is given in any case, or NULL. */
const char *known_method(struct text word);
