#include "source/endpoint_name.h"

#include <string.h>
#include <strings.h>

#include "naming/identifiers.h"
#include "naming/templates.h"
#include "source/values.h"

/* In a template, this is fixed text. It matches only a parameter of the other side's shape. */
#define ESCAPED_PARAMETER "%7b%7d"

/* Takes the scheme and the host from a URL. */
static struct text path_of(struct text target)
{
    if (!text_starts_with(target, "http://") && !text_starts_with(target, "https://"))
        return target;

    const char *path = strchr(strchr(target.data, '/') + 2, '/');
    return path ? text_skip(target, (size_t)(path - target.data)) : text_of("/");
}

struct endpoint_name endpoint_name_parse(const char *spelling)
{
    struct text whole = text_trim(text_of(spelling));

    /* Older SDKs name a span HTTP GET /sku, and some gateways GET:/sku. */
    if (text_starts_with(whole, "HTTP "))
        whole = text_trim(text_skip(whole, strlen("HTTP ")));

    struct text word = {whole.data, strcspn(whole.data, " :/")};
    struct text rest = text_skip(whole, word.length);
    bool is_apart = text_starts_with(rest, " ") || text_starts_with(rest, ":/");
    struct text path = is_apart ? text_trim(text_skip(rest, 1)) : rest;

    if (is_apart && (text_is_in_any_case(word, "*") || text_is_in_any_case(word, "ANY") ||
                     text_is_in_any_case(word, "ALL")))
        return (struct endpoint_name){.path = path_of(path)};
    if (((is_apart || !rest.length) && known_method(word)) ||
        (text_starts_with(rest, " ") && text_starts_with(path, "/")))
        return (struct endpoint_name){word, path_of(path)};
    return (struct endpoint_name){.path = path_of(whole)};
}

bool methods_agree(struct text left, struct text right)
{
    return !left.length || !right.length ||
           (left.length == right.length && strncasecmp(left.data, right.data, left.length) == 0);
}

bool is_overflow_name(const char *spelling)
{
    return strcmp(spelling, "{overflow}") == 0 || strcmp(spelling, "{other}") == 0 ||
           strcmp(spelling, "{cut}") == 0 || text_ends_with(text_of(spelling), " {cut}");
}

/* Unlike tolower(), this does not depend on the locale. */
static void lower_case(struct buffer *buffer)
{
    BUFFER_EACH(char, byte, buffer) {
        if (*byte >= 'A' && *byte <= 'Z')
            *byte += 'a' - 'A';
    }
}

/* Spells a compiled template again, so that its fixed text stays fixed. */
static void append_shape(struct buffer *shape, const char *compiled)
{
    static const char marks[] = {ANY_TEXT, ANY_NUMBER, ANY_REST, '{', '}', '<', '>',
                                 '*',      '%',        '?',      '#', ';', ':', '\0'};

    for (;; compiled++) {
        size_t length = strcspn(compiled, marks);

        buffer_append(shape, compiled, length);
        compiled += length;
        if (!*compiled)
            return;
        if (*compiled == ANY_TEXT || *compiled == ANY_NUMBER)
            buffer_append_string(shape, "{}");
        else if (*compiled == ANY_REST)
            buffer_append_string(shape, "*");
        else if (*compiled == ':' && compiled[-1] != '/')
            buffer_append_string(shape, ":");
        else
            buffer_printf(shape, "%%%02x", *compiled);
    }
}

/* A name that is no template, such as /a{b, is compared as it stands. */
static void shape_in_own_case(struct buffer *shape, struct text path)
{
    CLEANUP(buffer_free) struct buffer rooted = {0}, compiled = {0};
    struct error ignored;

    if (!text_starts_with(path, "/")) {
        buffer_append_string(&rooted, path.length ? "/" : "/*");
        buffer_append(&rooted, path.data, path.length);
        path = buffer_text(&rooted);
    }
    buffer_truncate(shape, 0);
    if (template_compile(path, &compiled, &ignored) == 0)
        append_shape(shape, buffer_string(&compiled));
    else
        buffer_append(shape, path.data, path.length);
    if (shape->length > 1 && text_ends_with(buffer_text(shape), "/"))
        buffer_truncate(shape, shape->length - 1);
}

void shape_of(struct buffer *shape, struct text path)
{
    shape_in_own_case(shape, path);
    lower_case(shape);
}

static void append_replaced(struct buffer *buffer, const char *string, const char *old,
                            const char *new)
{
    for (const char *found; (found = strstr(string, old)); string = found + strlen(old)) {
        buffer_append(buffer, string, (size_t)(found - string));
        buffer_append_string(buffer, new);
    }
    buffer_append_string(buffer, string);
}

bool folded_shape_of(struct buffer *shape, struct text path)
{
    CLEANUP(buffer_free) struct buffer folded = {0};

    shape_in_own_case(shape, path);
    append_path_template(&folded, buffer_text(shape));
    buffer_truncate(shape, 0);
    append_replaced(shape, buffer_string(&folded), "{id}", ESCAPED_PARAMETER);
    lower_case(shape);
    return shape->length != folded.length;
}

void recorded_shape_of(struct buffer *shape, struct text path)
{
    CLEANUP(buffer_free) struct buffer request = {0}, recorded = {0};

    shape_in_own_case(shape, path);
    append_replaced(&request, buffer_string(shape), "{}", "0");
    append_path_template(&recorded, buffer_text(&request));
    shape_of(shape, buffer_text(&recorded));
}

bool shape_is_wildcard(const char *shape)
{
    return text_ends_with(text_of(shape), "/*");
}

bool shape_has_parameters(const char *shape)
{
    return strstr(shape, "{}") || shape_is_wildcard(shape);
}

bool shape_covers(const char *template, const char *path)
{
    CLEANUP(templates_free) struct templates templates = {0};
    struct error ignored;

    return strcmp(template, path) == 0 ||
           (templates_add(&templates, NULL, NULL, text_of(template), &ignored) == 0 &&
            templates_match(&templates, "", text_of(""), text_of(path)));
}

void service_key_of(struct buffer *key, struct text name)
{
    name = text_trim(name);
    buffer_truncate(key, 0);
    buffer_append(key, name.data, name.length);
    lower_case(key);
}
