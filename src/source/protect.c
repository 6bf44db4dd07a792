/* Keeps an output from being written over a source, or over any recording. */
#include "source/source.h"

#include "recording/protect.h"
#include "source/input.h"

int sources_protect(const struct buffer *specifications, const char *path, struct error *error)
{
    struct stat output;

    if (stat(path, &output) || !S_ISREG(output.st_mode))
        return 0;
    BUFFER_EACH(const char *const, specification, specifications) {
        if (input_uses_file(*specification, &output))
            return fail(error, "%s is one of the sources; write the output to another file", path);
    }
    return recording_protect(path, error);
}
