#include "naming/route_file.h"

#include <iconv.h>
#include <string.h>
#include <strings.h>

#include "naming/document.h"
#include "naming/openapi.h"

#define MAX_FILE_SIZE (64U << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static size_t line_at(struct text content, const char *place)
{
    size_t line = 1;

    for (const char *at = content.data; at < place; at++)
        line += *at == '\n';
    return line;
}

static int convert_to_utf8(struct buffer *content, const char *encoding, struct error *error)
{
    CLEANUP(buffer_free) struct buffer original = *content;
    size_t input_left = original.length, output_left = 2 * original.length;
    char *input = original.data;

    *content = (struct buffer){0};
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail(error, "1: cannot read %s here; save the file as UTF-8", encoding);

    char *output = buffer_extend(content, output_left);
    iconv(converter, &input, &input_left, &output, &output_left);
    iconv_close(converter);
    buffer_truncate(content, content->length - output_left);
    if (input_left)
        return fail(error, "%zu: this is not valid %s; save the file as UTF-8",
                    line_at(buffer_text(content), output), encoding);
    return 0;
}

/* Leaves UTF-8 whose lines all end in a line feed. */
static int decode(struct buffer *content, struct error *error)
{
    struct text raw = buffer_text(content);

    if ((text_starts_with(raw, "\xff\xfe") || text_starts_with(raw, "\xfe\xff")) &&
        convert_to_utf8(content, "UTF-16", error) < 0)
        return -1;
    for (size_t i = 0; i < content->length; i++) {
        if (content->data[i] == '\r' && content->data[i + 1] != '\n')
            content->data[i] = '\n';
        if (!content->data[i])
            return fail(error, "%zu: this is not text; save the routes as UTF-8",
                        line_at(buffer_text(content), &content->data[i]));
    }
    return 0;
}

/* Text that is pasted or joined brings no-break spaces, zero-width spaces and byte order marks. */
static size_t space_length(struct text text)
{
    static const char *const spaces[] = {" ",        "\t",           "\r",
                                         "\xc2\xa0", "\xe2\x80\x8b", BYTE_ORDER_MARK};

    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (text_starts_with(text, spaces[i]))
            return strlen(spaces[i]);
    }
    return 0;
}

/* Returns an empty word at the line's end, and at a comment. */
static struct text take_word(struct text *line)
{
    while (space_length(*line))
        *line = text_skip(*line, space_length(*line));

    struct text word = {line->data, 0};
    if (text_starts_with(*line, "#"))
        return word;
    while (word.length < line->length && !space_length(text_skip(*line, word.length)))
        word.length++;
    *line = text_skip(*line, word.length);
    return word;
}

static bool is_utf8(struct text text)
{
    uint32_t character;
    size_t length;

    while ((length = text_decode(text, &character)))
        text = text_skip(text, length);
    return !text.length;
}

static bool means_any_method(struct text word)
{
    return text_is(word, "*") || (word.length == 3 && (strncasecmp(word.data, "ANY", 3) == 0 ||
                                                       strncasecmp(word.data, "ALL", 3) == 0));
}

static int quoted_length(struct text text)
{
    return text.length < 60 ? (int)text.length : 60;
}

/* Returns 1 for a route, and 0 for an empty line. */
static int read_list_line(struct templates *templates, const char *service, struct text line,
                          struct error *error)
{
    struct text methods = take_word(&line);

    if (!methods.length)
        return 0;
    struct text path = methods.data[0] == '/' ? methods : take_word(&line);
    struct text extra = take_word(&line);
    if (path.data == methods.data)
        methods = text_of("*");
    if (!path.length)
        return fail(error, "expected a route such as \"GET /sku/{id}\", not \"%.*s\"",
                    quoted_length(methods), methods.data);
    if (!is_utf8(path))
        return fail(error, "the path is not UTF-8; save the file as UTF-8");

    char separator = memchr(methods.data, '|', methods.length) ? '|' : ',';
    while (methods.length) {
        struct text word = text_take(&methods, separator);
        const char *method = known_method(word);

        if (!method && !means_any_method(word))
            return fail(error, "\"%.*s\" is not an HTTP method; write a route as \"GET /sku/{id}\"",
                        quoted_length(word), word.data);
        if (templates_add(templates, service, method, path, error) < 0)
            return -1;
    }
    if (extra.length)
        return fail(error,
                    "\"%.*s\" follows the path; write one route a line, and # before a comment",
                    quoted_length(extra), extra.data);
    return 1;
}

static int read_list(struct templates *templates, const char *service, struct text content,
                     const char *path, struct error *error)
{
    bool has_routes = false;

    for (size_t number = 1; content.length; number++) {
        int result = read_list_line(templates, service, text_take(&content, '\n'), error);

        if (result < 0)
            return fail(error, "%s:%zu: %s", path, number, error->message);
        has_routes |= result > 0;
    }
    return has_routes ? 0 : fail(error, "%s holds no routes", path);
}

static struct text first_word(struct text content)
{
    struct text word = {content.data, 0};

    while (content.length && !word.length) {
        struct text line = text_take(&content, '\n');

        word = take_word(&line);
    }
    return word;
}

/* A YAML file opens with a directive, a document's start, or a key. */
static bool opens_yaml(struct text word)
{
    return text_starts_with(word, "%") || text_starts_with(word, "---") ||
           (text_ends_with(word, ":") && !text_starts_with(word, "/"));
}

int route_file_read(struct templates *templates, const char *service, const char *path,
                    struct error *error)
{
    CLEANUP(buffer_free) struct buffer bytes = {0};

    if (buffer_append_file(&bytes, path, MAX_FILE_SIZE, error) < 0)
        return -1;
    if (decode(&bytes, error) < 0)
        return fail(error, "%s:%s", path, error->message);

    struct text content = buffer_text(&bytes);
    if (text_starts_with(content, BYTE_ORDER_MARK))
        content = text_skip(content, strlen(BYTE_ORDER_MARK));

    struct text opening = first_word(content);
    bool is_json = text_starts_with(opening, "{");
    if (!is_json && !opens_yaml(opening))
        return read_list(templates, service, content, path, error);

    json_auto_t *document =
        is_json ? document_from_json(content, error) : document_from_yaml(content, error);
    if (!document)
        return fail(error, "%s:%s", path, error->message);
    if (openapi_declare(templates, service, document, error) < 0)
        return fail(error, "%s: %s", path, error->message);
    return 0;
}
