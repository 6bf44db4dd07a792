/* Which part of a topology to show. All zeroes passes everything. */
#pragma once

#include "topology/rows.h"

/* A row must pass each test that is set, and passes a list of globs by matching any of them. */
struct filter {
    struct buffer services, callers, callees, endpoints; /* const char * */
    unsigned attributions;                               /* a bit for each that passes */
    bool errors_only;
    uint64_t minimum_count;
};

bool filter_passes_edge(const struct filter *filter, const struct edge_key *key);
bool filter_passes_figures(const struct filter *filter, const struct tally *tally);
/* False where the filter asks about calls, which an endpoint alone cannot answer. */
bool filter_passes_endpoint(const struct filter *filter, const struct endpoint_row *row);
