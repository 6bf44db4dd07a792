/* A temporary directory for one test program's files. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "unit.h"
#include "util/memory.h"
#include "util/text.h"

static char scratch[] = "/tmp/callmap-test-XXXXXX";

static inline int scratch_create(void **state __attribute__((unused)))
{
    return mkdtemp(scratch) ? 0 : -1;
}

static inline int scratch_remove_one(const char *path,
                                     const struct stat *status __attribute__((unused)),
                                     int type __attribute__((unused)),
                                     struct FTW *place __attribute__((unused)))
{
    return remove(path);
}

static inline int scratch_remove(void **state __attribute__((unused)))
{
    return nftw(scratch, scratch_remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* Makes the folders on the way too. Returns the full path, which the next call overwrites. */
static inline const char *scratch_write(const char *name, struct text content)
{
    static char path[512];

    snprintf(path, sizeof(path), "%s/%s", scratch, name);
    for (char *slash = path + strlen(scratch); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    if (!file)
        abort();
    assert_int_equal(fwrite(content.data, 1, content.length, file), content.length);
    assert_int_equal(fclose(file), 0);
    return path;
}

/* A literal that may hold NULs. */
#define BYTES(literal) ((struct text){literal, sizeof(literal) - 1})
