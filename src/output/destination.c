#include "output/destination.h"

#include <fcntl.h>
#include <unistd.h>

#include "recording/protect.h"

FILE *destination_open(const char *path, bool is_for_programs, struct error *error)
{
    bool is_file = is_file_name(path);

    if (is_file && recording_protect(path, error))
        return NULL;

    FILE *stream = is_file ? fopen(path, "we")
                           : fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");

    if (!stream)
        fail(error, "cannot write to %s: %m", is_file ? path : "standard output");
    else if (!is_file && is_for_programs)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return stream;
}
