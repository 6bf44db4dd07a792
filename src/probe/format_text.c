/* For people: a line for each event, a table of rows, and bars for a histogram. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "output/grid.h"
#include "probe/format.h"
#include "util/clock.h"

#define PID_WIDTH 8
#define COMM_WIDTH 16
#define BAR_WIDTH 40

/* Leaves at least one space. */
static void pad(struct buffer *line, size_t start, size_t width)
{
    size_t used = line->length - start;
    size_t spaces = used < width ? width - used : 1;

    memset(buffer_extend(line, spaces), ' ', spaces);
}

static const char *clock_text(struct printer *printer, int64_t time)
{
    time_t second = time / SECOND;
    struct tm fields;

    if (printer->clock.second != second) {
        strftime(printer->clock.text, sizeof(printer->clock.text), "%T",
                 localtime_r(&second, &fields));
        printer->clock.second = second;
    }
    return printer->clock.text;
}

/* Each frame starts a line. */
static void append_stack(struct buffer *line, const struct value *stack)
{
    for (struct text rest = stack->text; rest.length;) {
        buffer_append_string(line, "\n    ");
        buffer_append_printable(line, text_take(&rest, '\0'));
    }
    if (stack->is_cut)
        buffer_append_string(line, "\n    {cut}");
}

static void add_heading(struct printer *printer)
{
    struct buffer *line = &printer->lines;

    buffer_printf(line, "%-16s%-*s%-*s%s", "TIME", PID_WIDTH, "PID", COMM_WIDTH, "COMM",
                  printer->names_probes ? "PROBE  " : "");
    BUFFER_EACH(const struct syntax *, print, &printer->query->prints) {
        buffer_append_printable(line, (*print)->source);
        buffer_append_string(line, "  ");
    }
    while (line->data[line->length - 1] == ' ')
        buffer_truncate(line, line->length - 1);
    buffer_append(line, "\n", 1);
    printer->has_printed = true;
}

static void add_event(struct printer *printer, const struct trace_record *record,
                      const struct plan *plan, const struct value *values)
{
    const struct column_plan *columns = BUFFER_ITEMS(&plan->prints, const struct column_plan);
    size_t count = BUFFER_COUNT(&plan->prints, struct column_plan);
    int64_t time = (int64_t)record->time + printer->wall_offset;
    struct buffer *line = &printer->lines;

    if (!printer->has_printed)
        add_heading(printer);
    buffer_append_string(line, clock_text(printer, time));
    buffer_append(line, ".", 1);
    append_digits(line, (uint64_t)(time % SECOND / MICROSECOND), 6);
    buffer_append(line, " ", 1);

    size_t start = line->length;
    append_unsigned(line, record->pid);
    pad(line, start, PID_WIDTH);
    buffer_append_printable(line, text_of_field(record->comm, sizeof(record->comm)));

    /* The padding waits for what follows it, so that a line ends with its last value. */
    size_t width = PID_WIDTH + COMM_WIDTH;
    if (printer->names_probes) {
        pad(line, start, width);
        buffer_append_printable(line, text_of(plan->site->name));
        width = line->length - start + 2;
    }
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == VALUE_STACK)
            continue;
        pad(line, start, width);
        if (plan->shows_arguments) {
            buffer_append_printable(line, columns[i].title);
            buffer_append(line, "=", 1);
        }
        append_scalar(line, &values[i]);
        width = line->length - start + 2;
    }
    for (size_t i = 0; i < count; i++) {
        if (values[i].kind == VALUE_STACK)
            append_stack(line, &values[i]);
    }
    buffer_append(line, "\n", 1);
}

/* A tab ends each cell. */
static void spell_key(struct buffer *key, const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        (values[i].kind == VALUE_STACK ? append_stack : append_scalar)(key, &values[i]);
        buffer_append(key, "\t", 1);
    }
}

struct table_line {
    const struct query *query;
    const struct row *row; /* NULL for the heading */
};

static void make_heading(struct cell *cells, const struct query *query)
{
    cell_set(cells++, "COUNT", COLOUR_BOLD);
    if (query->sum)
        cell_set(cells, "SUM", COLOUR_BOLD);
    cells += query->sum != NULL;
    BUFFER_EACH(const struct syntax *, key, &query->keys) {
        cells->colour = COLOUR_BOLD;
        buffer_append_printable(&cells++->text, (*key)->source);
    }
}

static void make_line(struct cell *cells, const void *item)
{
    const struct table_line *line = item;

    if (!line->row) {
        make_heading(cells, line->query);
        return;
    }
    append_unsigned(&cells++->text, line->row->count);
    if (line->query->sum)
        append_signed(&cells++->text, (int64_t)line->row->sum);
    for (struct text rest = line->row->key; rest.length;) {
        struct text cell = text_take(&rest, '\t');

        buffer_append(&cells++->text, cell.data, cell.length);
    }
}

static void print_table(const struct printer *printer, const struct buffer *rows)
{
    const struct query *query = printer->query;
    size_t number_count = 1 + (query->sum != NULL);
    struct column columns[GRID_COLUMN_LIMIT];
    struct grid grid = {columns, number_count + BUFFER_COUNT(&query->keys, struct syntax *),
                        make_line, sizeof(struct table_line)};
    CLEANUP(buffer_free) struct buffer lines = {0};

    for (size_t i = 0; i < grid.column_count; i++)
        columns[i] = (struct column){i ? 2 : 0, i < number_count};
    *BUFFER_PUSH(&lines, struct table_line) = (struct table_line){query};
    BUFFER_EACH(const struct row *, row, rows)
        *BUFFER_PUSH(&lines, struct table_line) = (struct table_line){query, *row};
    grid_print(&grid, &lines, printer->stream);
}

struct bound {
    char text[16];
};

static struct bound spell_bound(unsigned bucket, bool is_time)
{
    static const char *const time_units[] = {"ns", "us", "ms", "s"};
    static const char *const size_units[] = {"", "K", "M", "G", "T", "P", "E"};
    size_t unit_count = is_time ? COUNT_OF(time_units) : COUNT_OF(size_units);
    double base = is_time ? 1000 : 1024, amount = bucket == TRACE_BUCKET_ZERO ? 0 : 1;
    struct bound bound;
    size_t unit = 0;

    for (unsigned i = TRACE_BUCKET_ONE; i < bucket; i++)
        amount *= 2;
    for (; amount >= base && unit + 1 < unit_count; unit++)
        amount /= base;
    snprintf(bound.text, sizeof(bound.text), "%.3g%s", amount,
             (is_time ? time_units : size_units)[unit]);
    return bound;
}

static void print_histogram(const struct printer *printer, const uint64_t *buckets)
{
    bool is_time = text_is(printer->query->histogram->source, "duration");
    unsigned first = TRACE_BUCKET_COUNT, last = 0;
    uint64_t highest = 1;
    char bar[BAR_WIDTH];

    for (unsigned i = 0; i < TRACE_BUCKET_COUNT; i++) {
        first = buckets[i] && i < first ? i : first;
        last = buckets[i] ? i : last;
        highest = buckets[i] > highest ? buckets[i] : highest;
    }
    memset(bar, '#', sizeof(bar));
    for (unsigned i = first; i <= last; i++) {
        int length = (int)((buckets[i] * BAR_WIDTH + highest - 1) / highest);
        AUTO_FREE char *range = i == TRACE_BUCKET_NEGATIVE ? string_copy("below 0")
                                : i <= TRACE_BUCKET_ONE
                                    ? string_copy(spell_bound(i, is_time).text)
                                    : string_format("[%s, %s)", spell_bound(i, is_time).text,
                                                    spell_bound(i + 1, is_time).text);

        fprintf(printer->stream, "  %-18s %10" PRIu64 "%s%.*s\n", range, buckets[i],
                length ? " " : "", length, bar);
    }
}

static void print_block(const struct printer *printer, const struct row *row)
{
    CLEANUP(buffer_free) struct buffer stacks = {0};

    fprintf(printer->stream, "count %" PRIu64, row->count);
    if (printer->query->sum)
        fprintf(printer->stream, "  sum %" PRId64, (int64_t)row->sum);
    for (struct text rest = row->key; rest.length;) {
        struct text cell = text_take(&rest, '\t');

        if (text_starts_with(cell, "\n"))
            buffer_printf(&stacks, "%s%.*s", stacks.length ? "\n    --" : "", SPELLED(cell));
        else if (cell.length)
            fprintf(printer->stream, "  %.*s", SPELLED(cell));
    }
    fprintf(printer->stream, "%s\n", buffer_string(&stacks));
    if (row->buckets)
        print_histogram(printer, row->buckets);
}

static bool fits_table(const struct query *query, const struct buffer *rows)
{
    BUFFER_EACH(const struct row *, row, rows) {
        if (strchr((*row)->key.data, '\n'))
            return false;
    }
    return !query->histogram &&
           BUFFER_COUNT(&query->keys, struct syntax *) + 2 <= GRID_COLUMN_LIMIT;
}

static void print_rows(struct printer *printer, const struct buffer *rows, int64_t time)
{
    const char *separator = "";

    if (printer->has_printed)
        fputc('\n', printer->stream);
    printer->has_printed = false;
    if (time)
        fprintf(printer->stream, "%s\n", clock_text(printer, time));
    if (rows->length && fits_table(printer->query, rows)) {
        print_table(printer, rows);
    } else {
        BUFFER_EACH(const struct row *, row, rows) {
            fputs(separator, printer->stream);
            print_block(printer, *row);
            separator = "\n";
        }
    }
    if (time)
        fputc('\n', printer->stream);
}

const struct trace_format trace_text_format = {"text", add_event, spell_key, print_rows};
