#pragma once

#include <stdbool.h>

/* Reads "1.5m" or "1m30s". The result is a double, so that callers can judge any size. */
bool duration_parse(const char *string, double *nanoseconds);
