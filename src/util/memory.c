#include "util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("callmap: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t size)
{
    return or_abort(calloc(1, size ? size : 1));
}

void *reallocate(void *memory, size_t size)
{
    return or_abort(realloc(memory, size ? size : 1));
}

char *string_copy(const char *string)
{
    return string ? or_abort(strdup(string)) : NULL;
}

char *string_format(const char *format, ...)
{
    char *string;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return or_abort(length < 0 ? NULL : string);
}

void free_indirect(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void close_indirect(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}
