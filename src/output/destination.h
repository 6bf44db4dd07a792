/* Where --output leads. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

/* "-" and NULL are standard output. */
static inline bool is_file_name(const char *path)
{
    return path && strcmp(path, "-") != 0;
}

/*
 * Refuses to replace a recording. If it is standard output and programs are to read it, COMMAND is
 * left standard error in its place. The stream is the caller's to close.
 */
FILE *destination_open(const char *path, bool is_for_programs, struct error *error);
