/* Reads declared routes: a plain list, or OpenAPI 2 or 3 in JSON or YAML, told apart by content. */
#pragma once

#include "naming/templates.h"

/* A NULL service stands for all. */
int route_file_read(struct templates *templates, const char *service, const char *path,
                    struct error *error);
