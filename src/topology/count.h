/* Counts come from files that strangers wrote, so a sum stops where SQLite's integers do. */
#pragma once

#include <stdint.h>

#define COUNT_LIMIT ((uint64_t)INT64_MAX)

static inline void count_add(uint64_t *count, uint64_t more)
{
    *count = more > COUNT_LIMIT - *count ? COUNT_LIMIT : *count + more;
}
