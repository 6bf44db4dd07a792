/* Reads an endpoint's name as people and SDKs spell it, so that equal endpoints compare equal. */
#pragma once

#include "util/buffer.h"

struct endpoint_name {
    struct text method; /* empty for any */
    struct text path;   /* as it is spelled; empty if the name is a method alone */
};

struct endpoint_name endpoint_name_parse(const char *spelling);
bool methods_agree(struct text left, struct text right);

/* Whether it stands for endpoints that the capture could not name, as {overflow} does. */
bool is_overflow_name(const char *spelling);

/*
 * Each of these replaces the buffer's content with a shape: a template in lower case with no final
 * slash, in which {} stands for a parameter and * for the rest of the path.
 */
void shape_of(struct buffer *shape, struct text path);
/* The shape that matches a recording's {id} for each identifier. False if the path has none. */
bool folded_shape_of(struct buffer *shape, struct text path);
/* What a capture that was given no routes calls a request for this path. */
void recorded_shape_of(struct buffer *shape, struct text path);

/* Whether the first shape is the second, or a template for it. */
bool shape_covers(const char *template, const char *path);
bool shape_is_wildcard(const char *shape);
bool shape_has_parameters(const char *shape);

/* Replaces the buffer's content with the key under which a service is known. */
void service_key_of(struct buffer *key, struct text name);
