#include <inttypes.h>

#include "output/grid.h"
#include "output/output.h"
#include "output/parts.h"
#include "output/phrases.h"
#include "topology/times.h"
#include "util/digits.h"

/* The count and its noun, the errors and theirs, and two percentiles with their names. */
#define FIGURE_COLUMNS                                   \
    {3, true}, {1}, {3, true}, {1}, {3}, {1, true}, {3}, \
    {                                                    \
        1, true                                          \
    }

static struct cell *add_count(struct cell *cells, uint64_t count, const char *one, const char *many,
                              enum colour colour)
{
    cell_set(&cells[0], digits_of(count, 1).string, colour);
    cell_set(&cells[1], plural(count, one, many), colour);
    return cells + 2;
}

static struct cell *add_no_count(struct cell *cells, const char *noun)
{
    cell_set(&cells[0], "n/a", COLOUR_DIM);
    cell_set(&cells[1], noun, COLOUR_DIM);
    return cells + 2;
}

static struct cell *add_percentile(struct cell *cells, const struct histogram *latency,
                                   const char *name, unsigned percent)
{
    cell_set(&cells[0], name, COLOUR_DIM);
    if (latency->count)
        phrase_duration(&cells[1].text, histogram_percentile(latency, percent));
    else
        cell_set(&cells[1], "n/a", COLOUR_DIM);
    return cells + 2;
}

static struct cell *add_figures(struct cell *cells, const struct tally *tally, const char *one,
                                const char *many)
{
    uint64_t errors = tally_errors(tally);

    cells = tally->has_count ? add_count(cells, tally->count, one, many, COLOUR_NONE)
                             : add_no_count(cells, many);
    cells = tally->has_errors
                ? add_count(cells, errors, "error", "errors", errors ? COLOUR_RED : COLOUR_NONE)
                : add_no_count(cells, "errors");
    cells = add_percentile(cells, &tally->latency, "p50", 50);
    return add_percentile(cells, &tally->latency, "p99", 99);
}

static void add_outcome_range(struct buffer *text, const struct tally *tally, const char *title,
                              int first, int end)
{
    bool is_first = true;

    for (int outcome = first; outcome < end; outcome++) {
        if (!tally->outcomes[outcome])
            continue;
        if (is_first)
            buffer_printf(text, "%s%s:", text->length ? "; " : "", title);
        buffer_printf(text, "%s %s %" PRIu64, is_first ? "" : ",", outcome_names[outcome],
                      tally->outcomes[outcome]);
        is_first = false;
    }
}

/* "errors: 5xx 3, refused 1; other: 4xx 2" */
static void add_outcomes(struct cell *cell, const struct tally *tally)
{
    add_outcome_range(&cell->text, tally, "errors", OUTCOME_FIRST_ERROR, OUTCOME_COUNT);
    cell->colour = cell->text.length ? COLOUR_RED : COLOUR_DIM;
    add_outcome_range(&cell->text, tally, "other", OUTCOME_OK + 1, OUTCOME_FIRST_ERROR);
}

static struct cell *add_end(struct cell *cells, const char *service, const char *endpoint)
{
    cell_set(&cells[0], service, COLOUR_BOLD);
    cell_set(&cells[1], endpoint ? endpoint : "-", endpoint ? COLOUR_NONE : COLOUR_DIM);
    return cells + 2;
}

static void make_edge_row(struct cell *cells, const void *item)
{
    const struct map_edge *edge = item;

    cells = add_end(cells, edge->caller, edge->caller_endpoint);
    cell_set(cells++, "->", COLOUR_DIM);
    cells = add_end(cells, edge->callee, edge->is_opaque ? "(opaque TLS)" : edge->callee_endpoint);
    cells = add_figures(cells, edge->tally, "call", "calls");
    phrase_attribution(&cells[0].text, edge);
    cells[0].colour = map_edge_is_certain(edge) ? COLOUR_NONE : COLOUR_YELLOW;
    add_outcomes(&cells[1], edge->tally);
}

static void print_edges(const struct map *map, FILE *stream)
{
    static const struct column columns[] = {{0}, {2}, {2}, {2}, {2}, FIGURE_COLUMNS, {3}, {3}};
    static const struct grid grid = {columns, COUNT_OF(columns), make_edge_row,
                                     sizeof(struct map_edge)};

    if (map->edges.length)
        grid_print(&grid, &map->edges, stream);
    else
        fprintf(stream, "%s\n", reason_for_no_edges(map));
}

static void make_endpoint_row(struct cell *cells, const void *item)
{
    const struct endpoint_row *row = ((const struct map_endpoint *)item)->row;

    cells = add_end(cells, row->service, row->endpoint);
    add_outcomes(add_figures(cells, &row->tally, "request", "requests"), &row->tally);
}

static void print_lone_endpoints(const struct map *map, FILE *stream)
{
    static const struct column columns[] = {{2}, {2}, FIGURE_COLUMNS, {3}};
    static const struct grid grid = {columns, COUNT_OF(columns), make_endpoint_row,
                                     sizeof(struct map_endpoint)};
    CLEANUP(buffer_free) struct buffer lone = {0};

    BUFFER_EACH(const struct map_endpoint, endpoint, &map->endpoints) {
        if (!endpoint->is_on_edge)
            *BUFFER_PUSH(&lone, struct map_endpoint) = *endpoint;
    }
    if (lone.length) {
        fputs("\nEndpoints on no edge:\n", stream);
        grid_print(&grid, &lone, stream);
    }
}

/* An agent has a row for each time that it was started. */
static void print_captures(const struct buffer *hosts, FILE *stream)
{
    CLEANUP(table_free) struct table agents = {0};
    size_t recordings = 0;

    BUFFER_EACH(const struct host_row, host, hosts) {
        if (host->agent)
            table_intern(&agents, text_of(host->agent));
        else
            recordings++;
    }
    if (recordings + agents.count == 1) {
        fprintf(stream, ", on %s", BUFFER_ITEMS(hosts, struct host_row)->name);
        return;
    }
    if (recordings)
        fprintf(stream, ", from %zu recording%s", recordings, recordings == 1 ? "" : "s");
    if (agents.count)
        fprintf(stream, "%s %zu agent%s", recordings ? " and" : ", from", agents.count,
                agents.count == 1 ? "" : "s");
}

void print_window(const struct map *map, FILE *stream)
{
    CLEANUP(buffer_free) struct buffer length = {0};

    phrase_duration(&length, map->window.end - map->window.start);
    if (span_is_known(map->window))
        fprintf(stream, "\nWindow: %s (%s)", span_in_local_time(map->window).string, length.data);
    else
        fputs("\nWindow: none", stream);
    print_captures(&map->hosts, stream);
    fputc('\n', stream);
    BUFFER_EACH(const struct host_row, host, &map->hosts) {
        if (host->state != CAPTURE_COMPLETE)
            fprintf(stream, "  The recording from %s %s.\n", host->name,
                    capture_state_phrase(host->state));
    }
}

/* A service has one line for each gap, and one even if it has none. */
struct coverage_line {
    const struct covered_service *service; /* NULL after its first line */
    const struct shortfall *gap;
};

static void make_coverage_row(struct cell *cells, const void *item)
{
    const struct coverage_line *line = item;
    const struct covered_service *service = line->service;

    if (service) {
        cell_set(&cells[0], service_or_any(service->service), COLOUR_BOLD);
        cell_set(&cells[1], service->runtime ? service->runtime : "-", COLOUR_NONE);
        if (service->processes)
            add_count(&cells[2], service->processes, "process", "processes", COLOUR_NONE);
    }
    cell_set(&cells[4], line->gap ? "gap: " : "no gaps", line->gap ? COLOUR_YELLOW : COLOUR_NONE);
    if (line->gap)
        phrase_shortfall(&cells[4].text, line->gap);
}

static void print_coverage(const struct coverage *coverage, FILE *stream)
{
    static const struct column columns[] = {{2}, {2}, {2, true}, {1}, {2}};
    static const struct grid grid = {columns, COUNT_OF(columns), make_coverage_row,
                                     sizeof(struct coverage_line)};
    CLEANUP(buffer_free) struct buffer lines = {0};

    BUFFER_EACH(const struct covered_service, service, &coverage->services) {
        const struct shortfall *gaps = BUFFER_ITEMS(&service->gaps, struct shortfall);

        *BUFFER_PUSH(&lines, struct coverage_line) = (struct coverage_line){service, gaps};
        for (size_t i = 1; i < BUFFER_COUNT(&service->gaps, struct shortfall); i++)
            BUFFER_PUSH(&lines, struct coverage_line)->gap = &gaps[i];
    }
    fputs(lines.length ? "Coverage:\n" : "Coverage: no processes\n", stream);
    grid_print(&grid, &lines, stream);
}

static void make_loss_row(struct cell *cells, const void *item)
{
    const struct shortfall *loss = item;

    cell_set(&cells[0], service_or_any(loss->service), COLOUR_BOLD);
    phrase_shortfall(&cells[1].text, loss);
    cells[1].colour = COLOUR_RED;
}

void print_loss(const struct coverage *coverage, FILE *stream)
{
    static const struct column columns[] = {{2}, {2}};
    static const struct grid grid = {columns, COUNT_OF(columns), make_loss_row,
                                     sizeof(struct shortfall)};

    if (coverage->losses.length)
        fprintf(stream, "Lost: %" PRIu64 " %s, so counts may be short\n", coverage->lost,
                plural(coverage->lost, "event", "events"));
    else
        fputs("Lost: nothing\n", stream);
    grid_print(&grid, &coverage->losses, stream);
}

void print_table(const struct map *map, FILE *stream)
{
    print_edges(map, stream);
    print_lone_endpoints(map, stream);
    if (map->has_capture || span_is_known(map->window))
        print_window(map, stream);
    if (map->has_capture) {
        print_coverage(&map->coverage, stream);
        print_loss(&map->coverage, stream);
    }
}
