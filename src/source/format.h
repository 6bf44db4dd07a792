/* A kind of source. A new one is a file that defines one of these, and a row in source.c. */
#pragma once

#include "source/input.h"
#include "topology/rows.h"

struct source_format {
    bool (*recognize)(struct text head);
    /* Gives the time that it covers, and an id that its copies share. Either may be left empty. */
    int (*survey)(struct input *input, struct buffer *id, struct span *extent, struct error *error);
    /* Adds what lies in any of the windows, which are `struct span`s that leave out their ends. */
    int (*read)(struct input *input, const struct buffer *windows, struct topology *topology,
                struct error *error);
};

extern const struct source_format recording_source;
