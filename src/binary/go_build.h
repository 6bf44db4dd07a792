/* The build information that Go's linker leaves in every executable. */
#pragma once

#include "binary/image.h"

struct go_build {
    uint64_t address; /* 0 if it is missing, as it is before Go 1.13 */
    char version[64]; /* raw bytes, such as "go1.22.5 X:boringcrypto"; empty if unreadable */
};

/* Returns false if Go did not build this executable. */
bool go_read_build(const struct image *image, struct go_build *build);

/* The 22 of "go1.22.5", "go1.22rc1" or "go1.22 X:loopvar". 0 for all else, such as "devel". */
unsigned go_minor_version(const char *version);
