#include "source/alias.h"

#include <string.h>

static bool is_printable(struct text text)
{
    CLEANUP(buffer_free) struct buffer printable = {0};

    buffer_append_printable(&printable, text);
    return printable.length == text.length;
}

int aliases_parse(const struct buffer *words, struct table *aliases, struct error *error)
{
    BUFFER_EACH(const char *const, word, words) {
        /* The old name may be a stranger's, and hold any character. */
        const char *sign = strrchr(*word, '=');

        if (!sign || sign == *word || !sign[1] || !is_printable(text_of(*word)))
            return fail(error, "--alias takes two printable names, as OLD=NEW, not '%s'", *word);

        struct text old = {*word, (size_t)(sign - *word)};
        const char **name = (const char **)table_insert(aliases, old, sizeof(*name), NULL);
        if (*name && strcmp(*name, sign + 1) != 0)
            return fail(error, "--alias renames '%.*s' to both '%s' and '%s'", (int)old.length,
                        old.data, *name, sign + 1);
        *name = sign + 1;
    }
    return 0;
}

static void tell_of_unused(const struct table *aliases, const struct topology *topology)
{
    CLEANUP(table_free) struct table services = {0};

    TABLE_EACH(const struct edge_row, row, &topology->edges) {
        table_intern(&services, text_of(row->key.caller));
        table_intern(&services, text_of(row->key.callee));
    }
    TABLE_EACH(const struct endpoint_row, row, &topology->endpoints)
        table_intern(&services, text_of(row->service));
    TABLE_EACH(const struct process_row, row, &topology->processes)
        table_intern(&services, text_of(row->key.service));
    TABLE_EACH(const void, alias, aliases) {
        if (!table_find(&services, table_key(alias)))
            tell("--alias: no service is named '%s'", table_key(alias).data);
    }
}

struct topology *aliases_apply(const struct table *aliases, struct topology *topology)
{
    if (!aliases->count)
        return topology;

    struct topology *renamed = topology_new();
    tell_of_unused(aliases, topology);
    topology_merge(renamed, topology, aliases);
    topology_free(topology);
    return renamed;
}
