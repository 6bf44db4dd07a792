#include "query/impact.h"

#include <math.h>

#include "query/choice.h"
#include "query/flow.h"
#include "source/endpoint_name.h"
#include "topology/order.h"

/* Paths beyond the shortest are searched for within these bounds. */
#define LONGEST_PATH 32
#define TRIES_FOR_EACH 500
#define MOST_STEPS 2000000

struct upstream {
    size_t distance; /* 1 for a target, and 0 for a node that leads to none */
    const struct node *next;
    bool is_on_path;
};

struct search {
    struct impact *impact;
    struct upstream *nodes;
    struct buffer found; /* const struct node *, the nearest first */
};

static bool is_target(const struct search *search, const struct node *node)
{
    return search->nodes[node->index].distance == 1;
}

static void reach(struct search *search, const struct node *node, const struct node *next)
{
    if (search->nodes[node->index].distance)
        return;
    search->nodes[node->index] =
        (struct upstream){next ? search->nodes[next->index].distance + 1 : 1, next};
    *BUFFER_PUSH(&search->found, const struct node *) = node;
}

static void search_upstream(struct search *search)
{
    struct buffer *targets = &search->impact->targets;

    BUFFER_EACH(const struct node *const, target, targets) {
        if (node_serves(*target))
            reach(search, *target, NULL);
    }
    buffer_truncate(targets, 0);
    buffer_append(targets, search->found.data, search->found.length);
    for (size_t i = 0; i < BUFFER_COUNT(&search->found, void *); i++) {
        const struct node *node = BUFFER_ITEMS(&search->found, const struct node *)[i];

        EACH_ARC(arc, node->in)
            reach(search, arc->from, node);
    }
}

static void add_path(struct search *search, struct dependent *dependent,
                     const struct node *const *nodes, size_t count)
{
    buffer_append(&search->impact->steps, (const void *)nodes, count * sizeof(void *));
    *BUFFER_PUSH(&search->impact->steps, const struct node *) = NULL;
    dependent->path_count++;
}

static bool is_shortest(const struct search *search, const struct node *const *path, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++) {
        if (search->nodes[path[i]->index].next != path[i + 1])
            return false;
    }
    return true;
}

static void add_other_paths(struct search *search, struct dependent *dependent)
{
    const struct node *path[LONGEST_PATH + 1] = {dependent->node};
    size_t next_arcs[LONGEST_PATH + 1] = {0};
    size_t count = 1;

    search->nodes[path[0]->index].is_on_path = true;
    for (size_t tries = 0; count; tries++) {
        const struct node *node = path[count - 1];

        dependent->has_more_paths |= tries >= TRIES_FOR_EACH;
        if (next_arcs[count - 1] == node->out.count || dependent->has_more_paths) {
            search->nodes[node->index].is_on_path = false;
            count--;
            continue;
        }

        const struct node *next = node->out.items[next_arcs[count - 1]++]->to;
        struct upstream *upstream = &search->nodes[next->index];
        if (!upstream->distance || upstream->is_on_path)
            continue;
        if (count + upstream->distance > LONGEST_PATH + 1) {
            dependent->has_more_paths = true;
            continue;
        }
        path[count] = next;
        if (upstream->distance > 1) {
            upstream->is_on_path = true;
            next_arcs[count++] = 0;
        } else if (!is_shortest(search, path, count + 1)) {
            dependent->has_more_paths =
                dependent->path_count >= search->impact->settings->max_paths;
            if (!dependent->has_more_paths)
                add_path(search, dependent, path, count + 1);
        }
    }
}

static void add_paths(struct search *search, struct dependent *dependent)
{
    const struct node *path[LONGEST_PATH + 1];
    size_t count = 0;

    dependent->first_step = BUFFER_COUNT(&search->impact->steps, void *);
    dependent->has_more_paths =
        dependent->hops > LONGEST_PATH || dependent->first_step > MOST_STEPS;
    if (dependent->has_more_paths)
        return;
    for (const struct node *node = dependent->node; count <= dependent->hops;
         node = search->nodes[node->index].next)
        path[count++] = node;
    add_path(search, dependent, path, count);
    if (dependent->hops)
        add_other_paths(search, dependent);
}

static double share_of_arc(const struct arc *arc)
{
    return arc->from->kind == NODE_OUTSIDE || !(arc->to->arrivals > 0)
               ? 0
               : arc->calls / arc->to->arrivals;
}

static int compare_dependents(const void *left, const void *right)
{
    const struct dependent *a = left, *b = right;

    return COMPARE_NUMBERS(b->share, a->share) ?: COMPARE_NUMBERS(a->node->index, b->node->index);
}

/* Follows the targets' calls upstream, dividing each node's among its callers by their counts. */
static void find_dependents(struct search *search)
{
    struct impact *impact = search->impact;
    CLEANUP(flow_free) struct flow flow = {.runs_upstream = true, share_of_arc};
    bool has_counts = true;

    flow_init(&flow, impact->graph);
    BUFFER_EACH(const struct node *const, node, &search->found)
        has_counts &= !node_serves(*node) || !isnan((*node)->arrivals);
    BUFFER_EACH(const struct node *const, target, &impact->targets) {
        double calls = (*target)->arrivals;

        EACH_ARC(arc, (*target)->in)
            calls -= is_target(search, arc->from) ? arc->calls : 0;
        impact->calls += calls;
        flow.amounts[(*target)->index] = has_counts ? calls : 0;
    }
    flow_spread(&flow, impact->graph);

    double whole = has_counts && impact->calls > 0 ? impact->calls : NAN;
    impact->unknown_share = 0 / whole;
    BUFFER_EACH(const struct node *const, found, &search->found) {
        const struct node *node = *found;
        double own = !node_serves(node)   ? 1
                     : node->arrivals > 0 ? node->outside_requests / node->arrivals
                                          : 0;
        struct dependent dependent = {node, fmin(flow.amounts[node->index] * own, whole) / whole,
                                      search->nodes[node->index].distance - 1};

        if (node->kind == NODE_UNKNOWN)
            impact->unknown_share += dependent.share;
        if (node->is_entry || node->kind == NODE_BACKGROUND || node->kind == NODE_UNKNOWN)
            *BUFFER_PUSH(&impact->dependents, struct dependent) = dependent;
    }
    sort_items(&impact->dependents, sizeof(struct dependent), compare_dependents);
}

static int compare_callers(const void *left, const void *right)
{
    const struct arc *a = *(struct arc *const *)left, *b = *(struct arc *const *)right;

    return COMPARE_NUMBERS(isnan(b->calls) ? 0 : b->calls, isnan(a->calls) ? 0 : a->calls)
               ?: COMPARE_NUMBERS(a, b);
}

static void find_callers(struct search *search)
{
    struct impact *impact = search->impact;
    CLEANUP(table_free) struct table services = {0};

    BUFFER_EACH(const struct node *const, target, &impact->targets)
        table_intern(&services, text_of((*target)->service));
    EACH_NODE(node, impact->graph) {
        bool is_unread = !node->endpoint || is_overflow_name(node->endpoint);
        bool is_wanted = is_target(search, node);

        if (!is_wanted && !(is_unread && table_find(&services, text_of(node->service))))
            continue;
        EACH_ARC(arc, node->in) {
            if (!is_target(search, arc->from))
                *BUFFER_PUSH(is_wanted ? &impact->callers : &impact->doubtful, struct arc *) = arc;
        }
    }
    sort_items(&impact->callers, sizeof(void *), compare_callers);
    sort_items(&impact->doubtful, sizeof(void *), compare_callers);
}

int impact_find(struct impact *impact, struct error *error)
{
    const struct graph *graph = impact->graph;

    BUFFER_EACH(const char *const, name, &impact->settings->targets) {
        size_t first = BUFFER_COUNT(&impact->targets, void *);

        if (graph_choose(graph, *name, &impact->targets, error))
            return -1;
        /* A service's nodes that serve come first. */
        if (!node_serves(BUFFER_ITEMS(&impact->targets, struct node *)[first]))
            return fail(error, "%s only makes calls in the sources, and serves no requests", *name);
    }

    AUTO_FREE struct upstream *nodes = allocate((graph->node_count + 1) * sizeof(*nodes));
    struct search search = {impact, nodes};
    search_upstream(&search);
    find_dependents(&search);
    find_callers(&search);
    BUFFER_EACH(struct dependent, dependent, &impact->dependents)
        add_paths(&search, dependent);
    buffer_free(&search.found);
    return 0;
}

void impact_free(struct impact *impact)
{
    buffer_free(&impact->targets);
    buffer_free(&impact->dependents);
    buffer_free(&impact->steps);
    buffer_free(&impact->callers);
    buffer_free(&impact->doubtful);
}
