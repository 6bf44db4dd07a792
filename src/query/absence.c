#include "query/absence.h"

#include <math.h>
#include <string.h>

#include "source/endpoint_name.h"

/* Of an edge's own calls. Fewer that are unplaced cannot make a change of the size that is shown.
 */
#define TOLERATED_SHARE 0.05

enum fact {
    FACT_LEARNT,       /* by caller */
    FACT_LOSS,         /* by service, or "" for any */
    FACT_GAP,          /* the same */
    FACT_TALKS,        /* by caller and callee */
    FACT_UNREAD,       /* the same, where either endpoint overflowed or the callee's was not read */
    FACT_CALLS,        /* by caller, callee and its endpoint */
    FACT_UNPLACED,     /* the same, where the caller's endpoint is unknown */
    FACT_CALLS_ABROAD, /* by caller, its endpoint and the callee's, for a callee out of scope that
                          the other side lacks */
    FACT_CALLS_HERE,   /* the same, for one in scope */
};

static struct text key_of(struct witness *witness, enum fact fact, const char *const names[3])
{
    buffer_truncate(&witness->key, 0);
    *BUFFER_PUSH(&witness->key, char) = (char)fact;
    for (size_t i = 0; i < 3 && names[i]; i++)
        buffer_append(&witness->key, names[i], strlen(names[i]) + 1);
    return buffer_text(&witness->key);
}

static void note(struct witness *witness, enum fact fact, const char *const names[3], double count)
{
    double *sum = table_insert(&witness->facts, key_of(witness, fact, names), sizeof(*sum), NULL);

    *sum += isnan(count) ? 1 : count;
}

/* Its count, or 0. */
static double recall(struct witness *witness, enum fact fact, const char *const names[3])
{
    const double *sum = table_find(&witness->facts, key_of(witness, fact, names));

    return sum ? *sum : 0;
}

#define NAMES(...) ((const char *const[3]){__VA_ARGS__})

static bool is_unread(const struct node *node)
{
    return node->kind == NODE_CONNECTION || (node->endpoint && is_overflow_name(node->endpoint));
}

static void note_arc(struct witness *witness, const struct arc *arc)
{
    const struct node *from = arc->from, *to = arc->to;

    note(witness, FACT_TALKS, NAMES(from->service, to->service), 1);
    note(witness, FACT_CALLS, NAMES(from->service, to->service, to->endpoint), 1);
    if (is_unread(from) || is_unread(to))
        note(witness, FACT_UNREAD, NAMES(from->service, to->service), 1);
    if (from->kind == NODE_UNKNOWN)
        note(witness, FACT_UNPLACED, NAMES(from->service, to->service, to->endpoint), arc->calls);
    if (graph_has_service(witness->other, to->service))
        return;
    note(witness,
         graph_has_in_scope(witness->graph, to->service) ? FACT_CALLS_HERE : FACT_CALLS_ABROAD,
         NAMES(from->service, from->endpoint ?: "", to->endpoint), 1);
}

/* Only the callers that are asked about are read, since most edges are on both sides. */
static void learn_of(struct witness *witness, const char *service)
{
    if (recall(witness, FACT_LEARNT, NAMES(service)) > 0)
        return;
    note(witness, FACT_LEARNT, NAMES(service), 1);
    EACH_NODE_OF(node, witness->graph, service) {
        EACH_ARC(arc, node->out)
            note_arc(witness, arc);
    }
}

void witness_prepare(struct witness *witness, const struct graph *graph, const struct graph *other)
{
    const struct coverage *coverage = &graph->map.coverage;

    *witness = (struct witness){graph, other};
    BUFFER_EACH(const struct shortfall, loss, &coverage->losses)
        note(witness, FACT_LOSS, NAMES(loss->service ?: ""), fmax((double)loss->count, 1));
    BUFFER_EACH(const struct covered_service, service, &coverage->services) {
        BUFFER_EACH(const struct shortfall, gap, &service->gaps) {
            if (gap_hides_calls(gap->reason))
                note(witness, FACT_GAP, NAMES(service->service ?: ""), 1);
        }
    }
}

void witness_free(struct witness *witness)
{
    table_free(&witness->facts);
    buffer_free(&witness->key);
}

/* That of the service that would have counted the call. */
static double shortfall_of(struct witness *witness, enum fact fact, const struct arc *arc)
{
    const struct node *counter = arc->from->kind == NODE_OUTSIDE ? arc->to : arc->from;

    return recall(witness, fact, NAMES("")) + recall(witness, fact, NAMES(counter->service));
}

/* The same calls may be there under other names. */
static const char *doubt_names(struct witness *witness, const struct arc *arc)
{
    const struct node *from = arc->from, *to = arc->to;
    const char *const *pair = NAMES(from->service, to->service);
    const char *const *call = NAMES(from->service, to->service, to->endpoint);
    const char *const *endpoints = NAMES(from->service, from->endpoint ?: "", to->endpoint);

    learn_of(witness, from->service);
    if (recall(witness, from->kind == NODE_UNKNOWN ? FACT_CALLS : FACT_UNPLACED, call) > 0)
        return "both sides have the call, and one does not know which endpoint made it";
    if (recall(witness, is_unread(from) || is_unread(to) ? FACT_TALKS : FACT_UNREAD, pair) > 0)
        return "the two services talk on both sides, and on one an endpoint was not read";
    if (recall(witness, FACT_CALLS_ABROAD, endpoints) > 0 &&
        (!graph_has_in_scope(witness->other, to->service) ||
         !graph_has_in_scope(witness->graph, to->service)))
        return "the other side has such calls to a peer out of scope, which may be the same one";
    if (recall(witness, FACT_CALLS_HERE, endpoints) > 0 &&
        !graph_has_in_scope(witness->other, to->service))
        return "the other side has such calls to a service in scope, which may be the same one";
    return NULL;
}

/* A caller that one side did not observe is a client out of scope there. */
static bool may_have_crossed_scope(const struct graph *graph, const struct graph *other,
                                   const struct arc *arc)
{
    const struct node *twin = *graph_place_of(graph, arc->to);

    if (!twin || node_compare(twin, arc->to) != 0)
        return false;
    if (arc->from->kind != NODE_OUTSIDE)
        return twin->outside_requests > 0 && !graph_has_in_scope(graph, arc->from->service);
    EACH_ARC(call, twin->in) {
        if (!graph_has_in_scope(other, call->from->service))
            return true;
    }
    return false;
}

const char *witness_doubts_absence(struct witness *witness, const struct arc *arc,
                                   double tolerated_loss)
{
    if (!witness->graph->map.has_capture)
        return NULL;
    if (shortfall_of(witness, FACT_LOSS, arc) > tolerated_loss)
        return "the other side lost events";
    if (shortfall_of(witness, FACT_GAP, arc) > 0)
        return "the other side could not read all of that service's traffic";
    if (may_have_crossed_scope(witness->graph, witness->other, arc))
        return "one side did not observe a caller that the other did, which may be the same one";
    return arc->from->kind == NODE_OUTSIDE ? NULL : doubt_names(witness, arc);
}

bool witness_doubts_count(struct witness *witness, const struct arc *arc)
{
    const char *const *call = NAMES(arc->from->service, arc->to->service, arc->to->endpoint);

    learn_of(witness, call[0]);
    return shortfall_of(witness, FACT_LOSS, arc) + recall(witness, FACT_UNPLACED, call) >
           TOLERATED_SHARE * arc->calls;
}
