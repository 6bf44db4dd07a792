/*
 * One service's observed endpoints, its declared patterns, and which of them cover which.
 * Add all endpoints, then all patterns, and then link them.
 *
 * Rows come in any order, and a lookup for each would wait for memory. So they are first filed as
 * mentions, and each service's are resolved together, while its tables are in the cache.
 */
#pragma once

#include "naming/templates.h"
#include "source/endpoint_name.h"
#include "topology/rows.h"

struct activity {
    bool has_run;
    uint64_t requests;
    uint64_t clear_requests; /* in buckets that no loss touches */
};

/* Which parts of the topology --from leads to. */
struct reach {
    bool in_part; /* some of the requests that this stands for */
    bool wholly;
};

/* A declared endpoint. Spellings that mean the same share one. */
struct pattern {
    struct endpoint_name name;
    const struct shape *shape;
    struct pattern *next; /* of the same shape */
    struct activity activity;
    /* The observed route that its requests would be counted under, with those of other paths. */
    struct pattern *stand_in;
    bool is_stand_in;
    bool is_folded; /* it holds an identifier, for which the recording has {id} */
    struct reach reach;
};

struct spelling {
    struct pattern *pattern;
};

struct endpoint {
    struct pattern **patterns; /* those that cover it, and then NULL */
    struct endpoint_name name;
    const char *title; /* its spelling, or that of the declared template that groups it */
    const struct shape *shape;
    struct activity activity;
    bool is_reached;
};

struct shape {
    const char *text;
    struct pattern *patterns, *stand_in;
    bool is_observed;
};

/* A spelling, and where to put what it stands for. */
struct mention {
    const char *spelling;
    union {
        struct endpoint **endpoint;
        struct pattern **pattern;
    };
};

struct service {
    struct arena *arena;
    struct buffer mentions;  /* struct mention */
    struct table endpoints;  /* struct endpoint, by spelling */
    struct table spellings;  /* struct spelling, by its text */
    struct table shapes;     /* struct shape, by its text */
    struct templates routes; /* the observed shapes that --routes gave */
    struct templates declared_shapes;
    bool has_declared_shapes, has_stand_ins;
    bool has_broad_patterns; /* which cover even an endpoint that is declared itself */

    struct buffer rows; /* struct row *, until they are grouped as calls */
    struct table calls; /* struct call: those that it is declared to make */
    bool has_doubts;
    bool calls_any_endpoint; /* in a row that has no callee endpoint */

    bool is_observed, is_in_scope;
    bool has_outside_callers, has_overflow, has_opaque_inbound;
    bool has_namesake_peer; /* such as stock.shop.svc:80, which may be its replicas elsewhere */
    const struct shortfall_row *loss, *gap; /* the first of each that may hide a call */
    const struct shortfall_row *late_start; /* which hides only each connection's first */
    struct activity activity;
    struct reach reach;
};

/* Its endpoints, patterns and calls will come from the arena. */
void service_start(struct service *service, struct arena *arena);
void service_free(struct service *service);

/* The spelling must outlive the service. `scratch` is any buffer. */
struct endpoint *service_endpoint(struct service *service, const char *spelling,
                                  struct buffer *scratch);
void service_resolve_endpoints(struct service *service, struct buffer *scratch);
void service_resolve_patterns(struct service *service, struct buffer *scratch);
/* New titles are kept in `strings`. */
void service_link(struct service *service, struct table *strings);

/* The item that a loop will reach in so many steps, or else this one, for prefetching. */
#define AHEAD(item, steps, buffer)                                                              \
    ((buffer)->data + (buffer)->length - (const char *)(item) > (steps) * (long)sizeof(*(item)) \
         ? (item) + (steps)                                                                     \
         : (item))

void activity_add(struct activity *into, const struct activity *from);
