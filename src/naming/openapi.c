#include "naming/openapi.h"

#include <string.h>

#include "naming/document.h"

/* Aliases let a small file multiply its paths by its servers. */
#define MAX_STEPS 500000
#define MAX_URL_LENGTH 2048

struct reader {
    struct templates *templates;
    const char *service;
    const char *base_path; /* OpenAPI 2 */
    size_t route_count;
    size_t steps;
    struct error *error;
};

static int step(struct reader *reader)
{
    if (++reader->steps > MAX_STEPS)
        return fail(reader->error, "it has more than %d operations and servers", MAX_STEPS);
    return 0;
}

/* Appends the server's URL, with the defaults of its {variables}. */
static void append_url(struct buffer *url, const json_t *server)
{
    struct text rest = text_of_field(document_string(server, "url"), MAX_URL_LENGTH);

    while (rest.length && url->length < MAX_URL_LENGTH) {
        struct text fixed = text_take(&rest, '{');
        struct text name = text_take(&rest, '}');
        const json_t *variable =
            json_object_getn(json_object_get(server, "variables"), name.data, name.length);
        const char *value = json_string_value(json_object_get(variable, "default"));

        buffer_append(url, fixed.data, fixed.length);
        if (value)
            buffer_printf(url, "%.*s", MAX_URL_LENGTH, value);
        else if (name.length)
            buffer_printf(url, "{%.*s}", (int)name.length, name.data);
    }
}

/* Besides full URLs, files have "/v1", "v1", "//host/v1", "host.example/v1" and "{server}/v1". */
static const char *path_of_url(const char *url)
{
    const char *slashes = strstr(url, "//");

    if (slashes && slashes == strchr(url, '/'))
        return strchrnul(slashes + 2, '/');
    return strcspn(url, ".:{") < strcspn(url, "/") ? strchrnul(url, '/') : url;
}

static int declare(struct reader *reader, const char *method, const char *prefix, const char *path)
{
    CLEANUP(buffer_free) struct buffer template = {0};

    if (*prefix && *prefix != '/')
        buffer_append_string(&template, "/");
    buffer_append_string(&template, prefix);
    while (text_ends_with(buffer_text(&template), "/"))
        buffer_truncate(&template, template.length - 1);
    size_t prefix_length = template.length;
    buffer_append_string(&template, path);

    reader->route_count++;
    if (step(reader) < 0 || templates_add(reader->templates, reader->service, method,
                                          buffer_text(&template), reader->error) < 0)
        return -1;
    /* Frameworks serve the path "/" of the prefix /v1 at /v1 too. */
    if (!prefix_length || strcmp(path, "/") != 0)
        return 0;
    return templates_add(reader->templates, reader->service, method,
                         (struct text){template.data, prefix_length}, reader->error);
}

static int declare_on_servers(struct reader *reader, const char *method, const char *path,
                              const json_t *servers)
{
    if (!json_array_size(servers))
        return declare(reader, method, reader->base_path, path);
    for (size_t i = 0; i < json_array_size(servers); i++) {
        CLEANUP(buffer_free) struct buffer url = {0};

        append_url(&url, json_array_get(servers, i));
        if (declare(reader, method, path_of_url(buffer_string(&url)), path) < 0)
            return -1;
    }
    return 0;
}

static const json_t *servers_of(const json_t *object, const json_t *inherited)
{
    const json_t *own = json_object_get(object, "servers");

    return json_array_size(own) ? own : inherited;
}

static int declare_path(struct reader *reader, const char *path, json_t *item,
                        const json_t *servers)
{
    size_t count_before = reader->route_count;
    const char *key;
    json_t *operation;

    if (path[0] != '/')
        return fail(reader->error, "the path \"%.100s\" must start with a slash", path);
    servers = servers_of(item, servers);
    json_object_foreach(item, key, operation) {
        const char *method = known_method(text_of_field(key, 16));

        if (step(reader) < 0 || (method && declare_on_servers(reader, method, path,
                                                              servers_of(operation, servers)) < 0))
            return -1;
    }
    /* Its operations are elsewhere, behind a $ref or an extension. */
    return reader->route_count == count_before ? declare_on_servers(reader, NULL, path, servers)
                                               : 0;
}

int openapi_declare(struct templates *templates, const char *service, json_t *document,
                    struct error *error)
{
    struct reader reader = {
        .templates = templates,
        .service = service,
        .base_path = document_string(document, "basePath"),
        .error = error,
    };
    json_t *paths = json_object_get(document, "paths");
    const char *path;
    json_t *item;

    if (!json_object_get(document, "openapi") && !json_object_get(document, "swagger"))
        return fail(error, "it has no \"openapi\" or \"swagger\" key; give an OpenAPI document, or "
                           "a list with lines such as \"GET /sku/{id}\"");
    if (json_object_get(paths, "$ref"))
        return fail(error, "its \"paths\" are in another file; bundle the document into one");
    json_object_foreach(paths, path, item) {
        if (!text_starts_with(text_of(path), "x-") &&
            declare_path(&reader, path, item, servers_of(document, NULL)) < 0)
            return -1;
    }
    return reader.route_count ? 0 : fail(error, "it has no routes under \"paths\"");
}
