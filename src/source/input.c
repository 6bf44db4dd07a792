#include "source/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "topology/times.h"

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

static bool is_url(const char *specification)
{
    return strncasecmp(specification, "http://", strlen("http://")) == 0 ||
           strncasecmp(specification, "https://", strlen("https://")) == 0;
}

/* A password or a query must reach no message and no output. */
static char *name_of_url(const char *url)
{
    const char *authority = strstr(url, "//") + 2;
    const char *at = memrchr(authority, '@', strcspn(authority, "?"));
    const char *host = at ? at + 1 : authority;

    return string_format("%.*s%.*s", (int)(authority - url), url, (int)strcspn(host, "?#"), host);
}

static void parse_specification(struct input *input, const char *specification)
{
    struct text path = path_of(specification);

    *input = (struct input){.stream = -1};
    input->url = is_url(specification) ? copy_text(path) : NULL;
    input->name = input->url           ? name_of_url(input->url)
                  : text_is(path, "-") ? string_copy("standard input")
                                       : copy_text(path);
    for (struct text options = text_skip(text_of(specification), path.length + 1);
         options.length;) {
        struct text value = text_take(&options, '&');
        struct input_option *option = BUFFER_PUSH(&input->options, struct input_option);

        option->name = copy_text(text_take(&value, '='));
        option->value = copy_text(value);
    }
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

char *input_within(const char *specification, const char *since, const char *until)
{
    const char *const options[][2] = {{"since", since}, {"until", until}};
    CLEANUP(input_close) struct input input;
    CLEANUP(buffer_free) struct buffer result = {0};

    parse_specification(&input, specification);
    buffer_append_string(&result, specification);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        bool is_first = !input.options.length && result.length == strlen(specification);

        if (options[i][1] && !input_option(&input, options[i][0]))
            buffer_printf(&result, "%c%s=%s", is_first ? '#' : '&', options[i][0], options[i][1]);
    }
    return buffer_release(&result);
}

bool input_is_standard(const char *specification)
{
    return text_is(path_of(specification), "-");
}

int input_open(struct input *input, const char *specification, struct error *error)
{
    bool is_standard = input_is_standard(specification);
    struct stat status;

    parse_specification(input, specification);
    if (input->url)
        return 0;
    input->stream = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(input->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->stream < 0 || fstat(input->stream, &status))
        return fail(error, "cannot open %s: %m", input->name);
    if (S_ISDIR(status.st_mode))
        return fail(error, "%s is a directory; name the files in it", input->name);
    if (isatty(input->stream))
        return fail(error, "%s is a terminal; name a file, or pipe one in", input->name);
    if (read_content(input, HEAD_SIZE, error))
        return -1;
    if (!input->content.length)
        return fail(error, "%s is empty", input->name);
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
    free(input->url);
    BUFFER_EACH(struct input_option, option, &input->options) {
        free(option->name);
        free(option->value);
    }
    buffer_free(&input->options);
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

const char *input_option(const struct input *input, const char *name)
{
    BUFFER_EACH(const struct input_option, option, &input->options) {
        if (strcmp(option->name, name) == 0)
            return option->value;
    }
    return NULL;
}

static bool is_listed(const char *name, struct text list)
{
    while (list.length) {
        if (text_is(text_trim(text_take(&list, ',')), name))
            return true;
    }
    return false;
}

int input_check_options(const struct input *input, const char *kind, const char *known,
                        struct error *error)
{
    BUFFER_EACH(const struct input_option, option, &input->options) {
        bool is_known = is_listed(option->name, text_of(known));

        if (!is_known && is_listed(option->name, text_of("since, until")))
            return fail(error,
                        "%s: %s cannot be cut by time; give '%s' only to other sources, as in "
                        "run.db#%s=TIME",
                        input->name, kind, option->name, option->name);
        if (!is_known)
            return fail(error, "%s: unknown option '%s'; %s takes %s", input->name, option->name,
                        kind, known);
        if (!*option->value)
            return fail(error, "%s: %s needs a value", input->name, option->name);
        if (input_option(input, option->name) != option->value &&
            strcmp(option->name, "metric") != 0)
            return fail(error, "%s: %s is given twice", input->name, option->name);
    }
    return 0;
}

int input_window(const struct input *input, struct span extent, struct span *window,
                 struct error *error)
{
    const char *since = input_option(input, "since"), *until = input_option(input, "until");

    *window = (struct span){0, INT64_MAX};
    if ((since && time_parse_option(since, extent, &window->start, error)) ||
        (until && time_parse_option(until, extent, &window->end, error)))
        return fail(error, "%s: %s", input->name, error->message);
    if (since && until && window->start >= window->end)
        return fail(error, "%s: since=%s is not before until=%s", input->name, since, until);
    return 0;
}

void input_tell_if_outside(const struct input *input, struct span extent, struct span window)
{
    if (window.start > extent.end || window.end <= extent.start)
        tell("%s covers %s, which is outside the window that was asked for", input->name,
             span_in_local_time(extent).string);
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat status;

    return path && stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool input_uses_file(const char *specification, const struct stat *file)
{
    CLEANUP(input_close) struct input input;

    parse_specification(&input, specification);
    return is_same_file(input_is_standard(specification) ? "/dev/stdin" : input.name, file) ||
           is_same_file(input_option(&input, "headers"), file) ||
           is_same_file(input_option(&input, "ca"), file);
}
