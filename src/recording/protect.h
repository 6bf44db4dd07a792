/* Keeps an output from being written over a recording. */
#pragma once

#include "util/error.h"

/* Fails if `path` is any SQLite database, or one of the files beside it. */
int recording_protect(const char *path, struct error *error);
