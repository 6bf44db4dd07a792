/* Allocation that cannot fail: every structure is bounded, so running out of memory aborts. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)
#define AUTO_CLOSE CLEANUP(close_indirect)

/* Returns zeroed memory. */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *memory, size_t size) __attribute__((returns_nonnull));
/* NULL stays NULL. */
char *string_copy(const char *string);
char *string_format(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

void free_indirect(void *pointer_to_pointer);
void close_indirect(const int *descriptor);
