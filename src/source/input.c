#include "source/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 512,
    STREAM_LIMIT = 1 << 30,
};

/* Options follow the last '#', unless a file has the whole as its name, or they hold no '='. */
static struct text path_of(const char *specification)
{
    const char *mark = strrchr(specification, '#');

    if (!mark || !strchr(mark, '=') || access(specification, F_OK) == 0)
        return text_of(specification);
    return (struct text){specification, (size_t)(mark - specification)};
}

static char *copy_text(struct text text)
{
    return string_format("%.*s", (int)text.length, text.data);
}

static int parse_options(struct input *input, struct text options, struct error *error)
{
    while (options.length) {
        struct text value = text_take(&options, '&');
        struct text name = text_take(&value, '=');
        char **field = text_is(name, "since")   ? &input->since
                       : text_is(name, "until") ? &input->until
                                                : NULL;

        if (!field)
            return fail(error, "%s: unknown option '%.*s'; a source takes since and until",
                        input->name, (int)name.length, name.data);
        if (*field)
            return fail(error, "%s: %.*s is given twice", input->name, (int)name.length, name.data);
        *field = copy_text(value);
    }
    return 0;
}

/* Reads until the content holds at least `size` bytes, or the file ends. */
static int read_content(struct input *input, size_t size, struct error *error)
{
    char block[16384];

    while (input->content.length < size) {
        ssize_t length = read(input->stream, block, size < sizeof(block) ? size : sizeof(block));

        if (length == 0)
            break;
        if (length > 0)
            buffer_append(&input->content, block, (size_t)length);
        else if (errno != EINTR)
            return fail(error, "cannot read %s: %m", input->name);
    }
    return 0;
}

int input_open(struct input *input, const char *specification, struct error *error)
{
    struct text path = path_of(specification);
    bool is_standard = text_is(path, "-");
    struct stat status;

    *input = (struct input){.stream = -1};
    input->name = is_standard ? string_copy("standard input") : copy_text(path);
    if (parse_options(input, text_skip(text_of(specification), path.length + 1), error))
        return -1;
    input->stream = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(input->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->stream < 0 || fstat(input->stream, &status))
        return fail(error, "cannot open %s: %m", input->name);
    if (S_ISDIR(status.st_mode))
        return fail(error, "%s is a directory, not a recording", input->name);
    if (isatty(input->stream))
        return fail(error, "%s is a terminal, not a recording", input->name);
    if (read_content(input, HEAD_SIZE, error))
        return -1;
    if (!input->content.length)
        return fail(error, "%s is empty, and so not a recording", input->name);
    /* A file that has been removed can still be reached as /dev/fd/N, but not by SQLite. */
    if (!is_standard && S_ISREG(status.st_mode) && status.st_nlink) {
        close(input->stream);
        input->stream = -1;
    }
    return 0;
}

void input_close(struct input *input)
{
    free(input->name);
    free(input->since);
    free(input->until);
    close_indirect(&input->stream);
    buffer_free(&input->content);
}

int input_read_rest(struct input *input, struct error *error)
{
    if (read_content(input, STREAM_LIMIT + 1, error))
        return -1;
    if (input->content.length > STREAM_LIMIT)
        return fail(error, "%s holds more than 1 GiB; save it, and give the file's name",
                    input->name);
    return 0;
}

bool input_status(const char *specification, struct stat *status)
{
    AUTO_FREE char *path = copy_text(path_of(specification));

    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}
