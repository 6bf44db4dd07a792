#include "query/spellings.h"

#include <string.h>

#include "source/endpoint_name.h"

struct choice {
    const char *spelling;
    bool is_observed;
};

struct spellings {
    struct table choices; /* struct choice, by service, method and shape */
    struct table known;   /* struct choice *, by service and spelling; NULL for no template */
    struct buffer key, shape;
};

static const struct choice *offer(struct spellings *spellings, const char *service,
                                  const char *spelling, bool is_observed)
{
    bool is_new;

    if (!spelling || !strpbrk(spelling, "{:<["))
        return NULL;
    buffer_truncate(&spellings->key, 0);
    buffer_append(&spellings->key, service, strlen(service) + 1);
    buffer_append_string(&spellings->key, spelling);

    struct choice **known = (struct choice **)table_insert(
        &spellings->known, buffer_text(&spellings->key), sizeof(void *), &is_new);
    if (is_new) {
        struct endpoint_name name = endpoint_name_parse(spelling);

        shape_of(&spellings->shape, name.path);
        buffer_truncate(&spellings->key, strlen(service) + 1);
        buffer_append(&spellings->key, name.method.data, name.method.length);
        buffer_printf(&spellings->key, " %s", buffer_string(&spellings->shape));
        if (shape_has_parameters(buffer_string(&spellings->shape)))
            *known = table_insert(&spellings->choices, buffer_text(&spellings->key),
                                  sizeof(struct choice), NULL);
    }

    /* The choice does not depend on the order of the rows. */
    struct choice *choice = *known;
    if (choice && (!choice->spelling || is_observed > choice->is_observed ||
                   (is_observed == choice->is_observed && strcmp(spelling, choice->spelling) < 0)))
        *choice =
            (struct choice){table_key((const void *)known).data + strlen(service) + 1, is_observed};
    return choice;
}

static const char *chosen(struct spellings *spellings, const char *service, const char *spelling)
{
    const struct choice *choice = offer(spellings, service, spelling, false);

    return choice && strcmp(choice->spelling, spelling) != 0 ? choice->spelling : spelling;
}

static void respell(struct spellings *spellings, struct topology *topology)
{
    TABLE_EACH(struct edge_row, row, &topology->edges) {
        struct edge_key key = row->key;

        key.caller_endpoint = chosen(spellings, key.caller, key.caller_endpoint);
        key.callee_endpoint = chosen(spellings, key.callee, key.callee_endpoint);
        if (key.caller_endpoint == row->key.caller_endpoint &&
            key.callee_endpoint == row->key.callee_endpoint)
            continue;
        tally_merge(&topology_edge(topology, &key)->tally, &row->tally);
        tally_free(&row->tally);
        table_remove(&topology->edges, row);
    }
    TABLE_EACH(struct endpoint_row, row, &topology->endpoints) {
        const char *endpoint = chosen(spellings, row->service, row->endpoint);

        if (endpoint == row->endpoint)
            continue;
        tally_merge(&topology_endpoint(topology, row->service, endpoint)->tally, &row->tally);
        tally_free(&row->tally);
        table_remove(&topology->endpoints, row);
    }
}

static bool has_declared_rows(const struct topology *topology)
{
    TABLE_EACH(const struct edge_row, row, &topology->edges) {
        if (row->key.attribution == ATTRIBUTION_DECLARED)
            return true;
    }
    return false;
}

void unify_spellings(struct topology *const *topologies, size_t count)
{
    struct spellings spellings = {0};
    bool is_needed = false;

    for (size_t i = 0; i < count; i++)
        is_needed |= has_declared_rows(topologies[i]);
    for (size_t i = 0; is_needed && i < count; i++) {
        TABLE_EACH(const struct edge_row, row, &topologies[i]->edges) {
            bool is_observed = row->key.attribution != ATTRIBUTION_DECLARED;

            offer(&spellings, row->key.caller, row->key.caller_endpoint, is_observed);
            offer(&spellings, row->key.callee, row->key.callee_endpoint, is_observed);
        }
        TABLE_EACH(const struct endpoint_row, row, &topologies[i]->endpoints)
            offer(&spellings, row->service, row->endpoint, false);
    }
    for (size_t i = 0; spellings.known.count > spellings.choices.count && i < count; i++)
        respell(&spellings, topologies[i]);
    table_free(&spellings.choices);
    table_free(&spellings.known);
    buffer_free(&spellings.key);
    buffer_free(&spellings.shape);
}
