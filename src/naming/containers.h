/* Asks the container runtimes' own files what a container is called. */
#pragma once

#include "util/buffer.h"

#define CONTAINER_ID_LENGTH 64

/* Fills an empty buffer with a name that replicas share, if the files under `root` have one. */
void container_append_name(struct buffer *name, const char *root, struct text id);
