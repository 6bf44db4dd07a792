#include "query/choice.h"

#include <string.h>

#include "source/endpoint_name.h"
#include "util/nearest.h"

#define SUGGESTIONS 3

enum closeness {
    SAME_SPELLING,
    SAME_TEMPLATE,
    COVERED_BY_NAME,
    COVERING_NAME,
    CLOSENESS_COUNT,
};

/* The longest service's name that starts the text, since a name may hold spaces. */
static const char *find_service(const struct graph *graph, struct text name)
{
    for (size_t length = name.length; length > 0; length--) {
        if (length < name.length && name.data[length] != ' ')
            continue;

        AUTO_FREE char *service = string_format("%.*s", (int)length, name.data);
        EACH_NODE_OF(node, graph, service)
            return node->service;
    }
    return NULL;
}

static bool is_meant(const struct node *node, const char *wanted, enum closeness closeness)
{
    CLEANUP(buffer_free) struct buffer shape = {0}, wanted_shape = {0};

    if (closeness == SAME_SPELLING)
        return strcmp(node->endpoint, wanted) == 0;

    struct endpoint_name name = endpoint_name_parse(node->endpoint);
    struct endpoint_name wanted_name = endpoint_name_parse(wanted);
    if (!methods_agree(name.method, wanted_name.method))
        return false;
    shape_of(&shape, name.path);
    shape_of(&wanted_shape, wanted_name.path);
    if (closeness == SAME_TEMPLATE)
        return strcmp(buffer_string(&shape), buffer_string(&wanted_shape)) == 0;
    if (closeness == COVERED_BY_NAME)
        return shape_covers(buffer_string(&wanted_shape), buffer_string(&shape));
    /* Only an id is sure to be one. "/sku/lst" is more likely a slip than a request for
     * "/sku/{id}". */
    return folded_shape_of(&wanted_shape, wanted_name.path) &&
           shape_covers(buffer_string(&shape), buffer_string(&wanted_shape));
}

static bool choose_endpoints(const struct graph *graph, const char *service, const char *wanted,
                             struct buffer *nodes)
{
    size_t before = nodes->length;

    for (enum closeness closeness = 0; closeness < CLOSENESS_COUNT && nodes->length == before;
         closeness++) {
        EACH_NODE_OF(node, graph, service) {
            if (!*wanted || (node->endpoint && is_meant(node, wanted, closeness)))
                *BUFFER_PUSH(nodes, struct node *) = node;
        }
    }
    return nodes->length > before;
}

static void spell(struct buffer *name, const struct node *node, bool with_endpoint)
{
    buffer_truncate(name, 0);
    buffer_printf(name, "'%s%s%s'", node->service, with_endpoint ? " " : "",
                  with_endpoint ? node->endpoint : "");
}

/* Where no name is near, the busiest of the service's, or else of all, show how they are spelled.
 */
static bool suggest_one(const struct graph *graph, const char *quoted, const char *service,
                        struct buffer *list)
{
    CLEANUP(buffer_free) struct buffer name = {0};
    struct nearest nearest = {quoted};
    const struct node *busiest = NULL;
    bool with_endpoint = strchr(quoted, ' ') || strchr(quoted, '/');

    EACH_NODE(node, graph) {
        spell(&name, node, with_endpoint && node->endpoint);
        if (!node_serves(node) || (node->kind == NODE_CONNECTION && with_endpoint) ||
            strstr(buffer_string(list), name.data))
            continue;
        nearest_offer(&nearest, name.data);
        if ((!service || strcmp(node->service, service) == 0) &&
            (!busiest || node->requests > busiest->requests))
            busiest = node;
    }
    if (!nearest.name[0] && busiest)
        spell(&name, busiest, with_endpoint && busiest->endpoint);
    if (nearest.name[0] || busiest)
        buffer_printf(list, "%s%s", list->length ? ", " : "",
                      nearest.name[0] ? nearest.name : name.data);
    return nearest.name[0] || busiest;
}

int graph_choose(const struct graph *graph, const char *name, struct buffer *nodes,
                 struct error *error)
{
    struct text whole = text_trim(text_of(name));
    const char *service = find_service(graph, whole);
    struct text rest = text_trim(text_skip(whole, service ? strlen(service) : 0));
    AUTO_FREE char *endpoint = string_format("%.*s", (int)rest.length, rest.data);

    if (service && choose_endpoints(graph, service, endpoint, nodes))
        return 0;

    AUTO_FREE char *quoted = string_format("'%.*s'", (int)whole.length, whole.data);
    CLEANUP(buffer_free) struct buffer list = {0};
    for (int i = 0; i < SUGGESTIONS && suggest_one(graph, quoted, service, &list); i++)
        ;
    if (!list.length)
        return fail(error, "the sources hold no endpoints, so nothing is known of %s", quoted);
    return fail(error, "%s was not seen in the sources; the nearest names are %s", quoted,
                list.data);
}
