#include "topology/filter.h"

#include <fnmatch.h>
#include <string.h>

/* A name matches itself, though it may look like a glob, as [::1]:80 does. */
static bool matches(const struct buffer *globs, const char *name)
{
    if (!globs->length)
        return true;
    BUFFER_EACH(const char *const, glob, globs) {
        if (name && (strcmp(*glob, name) == 0 || fnmatch(*glob, name, 0) == 0))
            return true;
    }
    return false;
}

/* The method may be left out. */
static bool matches_endpoint(const struct buffer *globs, const char *endpoint)
{
    if (matches(globs, endpoint))
        return true;

    const char *space = endpoint ? strchr(endpoint, ' ') : NULL;
    return space && matches(globs, space + 1);
}

bool filter_passes_edge(const struct filter *filter, const struct edge_key *key)
{
    return (!filter->attributions || filter->attributions & 1U << key->attribution) &&
           matches(&filter->callers, key->caller) && matches(&filter->callees, key->callee) &&
           (matches(&filter->services, key->caller) || matches(&filter->services, key->callee)) &&
           (matches_endpoint(&filter->endpoints, key->caller_endpoint) ||
            matches_endpoint(&filter->endpoints, key->callee_endpoint));
}

bool filter_passes_figures(const struct filter *filter, const struct tally *tally)
{
    return tally->count >= filter->minimum_count && (!filter->errors_only || tally_errors(tally));
}

bool filter_passes_endpoint(const struct filter *filter, const struct endpoint_row *row)
{
    return !filter->attributions && !filter->callers.length && !filter->callees.length &&
           matches(&filter->services, row->service) &&
           matches_endpoint(&filter->endpoints, row->endpoint) &&
           filter_passes_figures(filter, &row->tally);
}
