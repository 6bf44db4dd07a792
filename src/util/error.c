#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/buffer.h"

int fail(struct error *error, const char *format, ...)
{
    struct error next;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(next.message, sizeof(next.message), format, arguments);
    va_end(arguments);
    *error = next;
    return -1;
}

void tell(const char *format, ...)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    char message[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    buffer_append_printable(&line, text_of(message));
    fprintf(stderr, "callmap: %s\n", buffer_string(&line));
}
