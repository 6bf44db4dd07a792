/* One SOURCE as the user wrote it, such as run.db#since=10:00, and the file that it names. */
#pragma once

#include <sys/stat.h>

#include "util/buffer.h"

struct input {
    char *name;            /* the path, or "standard input" */
    char *since, *until;   /* each may be NULL */
    int stream;            /* what cannot be opened again by its name; else -1 */
    struct buffer content; /* enough of its start to tell its format */
};

/* Fails if there is nothing to read. Close it even then. */
int input_open(struct input *input, const char *specification, struct error *error);
void input_close(struct input *input);

/* Reads the rest of a stream into `content`. */
int input_read_rest(struct input *input, struct error *error);

/* Finds the file that a SOURCE names, without reading it. */
bool input_status(const char *specification, struct stat *status);
