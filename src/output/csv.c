#include "output/csv.h"

#include <string.h>

#include "output/output.h"
#include "util/digits.h"

/*
 * A spreadsheet would run such a field as a formula, unless an apostrophe comes first. A name that
 * has apostrophes there already gets one more, so that a reader can always take one off.
 */
static bool looks_like_formula(const char *name)
{
    name += strspn(name, "' ");
    return *name && strchr("=+-@", *name);
}

void csv_print_field(const char *name, FILE *stream)
{
    name = name ? name : "";

    /* Some spreadsheets split at semicolons, and a line that starts with # is a comment. */
    bool needs_quotes = *name == '#' || strpbrk(name, "\",;");
    if (needs_quotes)
        putc_unlocked('"', stream);
    if (looks_like_formula(name))
        putc_unlocked('\'', stream);
    for (; *name; name++) {
        if (*name == '"')
            putc_unlocked('"', stream);
        putc_unlocked(*name, stream);
    }
    fputs_unlocked(needs_quotes ? "\"," : ",", stream);
}

static bool has_endpoints(const struct map *map)
{
    BUFFER_EACH(const struct map_edge, edge, &map->edges) {
        if (edge->caller_endpoint || edge->callee_endpoint)
            return true;
    }
    return false;
}

void print_csv(const struct map *map, FILE *stream)
{
    /* Among rows that have endpoints, two stars tell one that states services only. */
    const char *any = has_endpoints(map) ? "*" : NULL;

    fputs("caller,caller_endpoint,callee,callee_endpoint,calls\n", stream);
    for (const struct map_edge *edge = NULL; (edge = map_next_edge(map, edge));) {
        csv_print_field(edge->caller, stream);
        csv_print_field(edge->is_service_level ? any : edge->caller_endpoint, stream);
        csv_print_field(edge->callee, stream);
        csv_print_field(edge->is_service_level ? any : edge->callee_endpoint, stream);
        if (edge->tally->has_count)
            fputs_unlocked(digits_of(edge->tally->count, 1).string, stream);
        putc_unlocked('\n', stream);
    }
}
