/* Reads a recording, finished or not. It needs no privileges, and creates and changes no file. */
#pragma once

#include "topology/rows.h"
#include "util/error.h"

struct recording_file {
    const char *name;    /* for messages */
    const char *path;    /* NULL if it came through a pipe */
    struct buffer *copy; /* all of it, where there is no path */
};

/* Whether a file that starts so is a SQLite database, and so may be a recording. */
bool recording_recognize(struct text head);

/* Appends the id that all copies of the recording share, and gives the time that it covers. */
int recording_survey(const struct recording_file *file, struct buffer *id, struct span *extent,
                     struct error *error);

/*
 * Adds to the topology each bucket that overlaps any of the windows, once. Those are `struct span`s
 * that leave out their ends. After a failure the topology may hold a part of the recording.
 */
int recording_read(const struct recording_file *file, const struct buffer *windows,
                   struct topology *topology, struct error *error);
