/* The order of every list that is printed: by bytes, so that it is the same in every locale. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"

/* NULL comes last. */
static inline int compare_names(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) : !left - !right;
}

#define COMPARE_NUMBERS(left, right) (((left) > (right)) - ((left) < (right)))

static inline void sort_items(struct buffer *items, size_t size,
                              int (*compare)(const void *, const void *))
{
    if (items->length)
        qsort(items->data, items->length / size, size, compare);
}
