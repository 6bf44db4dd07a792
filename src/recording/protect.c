#include "recording/protect.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/reader.h"

static bool is_database(const char *path)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char head[32];
    ssize_t length = file < 0 ? -1 : read(file, head, sizeof(head));

    return length > 0 && recording_recognize((struct text){head, (size_t)length});
}

/* A recording that is being written, or was cut off, has two more files beside it. */
static bool is_part_of_database(const char *path)
{
    struct text name = text_of(path);

    if (!text_ends_with(name, "-wal") && !text_ends_with(name, "-shm"))
        return is_database(path);

    AUTO_FREE char *database = string_format("%.*s", (int)(name.length - strlen("-wal")), path);
    return is_database(database);
}

int recording_protect(const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && is_part_of_database(path))
        return fail(error, "%s holds a database; write the output to another file", path);
    return 0;
}
