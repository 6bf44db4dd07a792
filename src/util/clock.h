/* Times and durations are nanoseconds in an int64_t. */
#pragma once

#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

int64_t clock_monotonic(void);
int64_t clock_wall(void);
