#include "check/waivers.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "source/columns.h"
#include "source/csv_rows.h"
#include "source/endpoint_name.h"
#include "source/values.h"
#include "topology/times.h"
#include "util/clock.h"

#define ANYTHING "*"
#define DAY (SECOND * 24 * 3600)

struct waiver {
    struct edge_names names; /* globs; a NULL endpoint matches only a blank one */
    unsigned verdicts;       /* a bit for each */
    const char *reason;
    int64_t expiry;
    uint64_t line;
    bool is_used;
};

struct layout {
    const struct input *input;
    struct columns columns;
    int verdict, reason, until;
};

void waivers_free(struct waivers *waivers)
{
    buffer_free(&waivers->list);
    table_free(&waivers->strings);
}

static bool is_header(const struct text *cells, size_t count, void *context)
{
    struct layout *layout = context;

    layout->verdict = csv_find_heading(cells, count, "verdict finding");
    layout->reason = csv_find_heading(cells, count, "reason comment");
    layout->until = csv_find_heading(cells, count, "until expires");
    return columns_find(&layout->columns, cells, count, HEADINGS_OF_TABLE, layout->input);
}

/* NULL for an empty cell. */
static const char *keep(struct waivers *waivers, struct text cell)
{
    CLEANUP(buffer_free) struct buffer name = {0};

    append_name(&name, cell);
    return name.length ? table_intern(&waivers->strings, buffer_text(&name)) : NULL;
}

static const char *keep_endpoint(struct waivers *waivers, const struct csv_rows *rows, int column,
                                 int method_column)
{
    CLEANUP(buffer_free) struct buffer name = {0};

    if (column == NO_COLUMN)
        return ANYTHING;
    append_endpoint(&name, csv_cell(rows, method_column), csv_cell(rows, column));
    return keep(waivers, buffer_text(&name));
}

/* A date alone holds to the end of that day. */
static int parse_expiry(const char *until, int64_t *expiry, struct error *error)
{
    size_t date_length = strlen("2026-01-05");

    if (strlen(until) < date_length || until[4] != '-' ||
        time_parse(until, (struct span){0}, expiry, error))
        return fail(error, "'until' takes a date such as 2026-01-05, not '%.80s'", until);
    if (strlen(until) == date_length && *expiry < INT64_MAX - DAY)
        *expiry += DAY;
    return 0;
}

static int read_waiver(struct waivers *waivers, const struct csv_rows *rows,
                       const struct layout *layout)
{
    const int *of = layout->columns.of;
    const char *verdicts = keep(waivers, csv_cell(rows, layout->verdict));
    const char *until = keep(waivers, csv_cell(rows, layout->until));
    struct error error;
    struct waiver waiver = {
        .names = {keep(waivers, csv_cell(rows, of[PART_CALLER])),
                  keep_endpoint(waivers, rows, of[PART_CALLER_ENDPOINT], of[PART_CALLER_METHOD]),
                  keep(waivers, csv_cell(rows, of[PART_CALLEE])),
                  keep_endpoint(waivers, rows, of[PART_CALLEE_ENDPOINT], of[PART_CALLEE_METHOD])},
        .reason = keep(waivers, csv_cell(rows, layout->reason)) ?: "no reason is given",
        .expiry = INT64_MAX,
        .line = rows->line,
    };

    if (!waiver.names.caller || !waiver.names.callee)
        return stream_reject_line(rows->stream, rows->line,
                                  "a waiver needs a caller and a callee; * stands for any");
    if (!verdicts || strcmp(verdicts, ANYTHING) == 0)
        waiver.verdicts = ~0U;
    if ((!waiver.verdicts && verdicts_parse(verdicts, &waiver.verdicts, &error)) ||
        (until && parse_expiry(until, &waiver.expiry, &error)))
        return stream_reject_line(rows->stream, rows->line, "%s", error.message);
    *BUFFER_PUSH(&waivers->list, struct waiver) = waiver;
    return 0;
}

static int read_rows(struct waivers *waivers, struct stream *stream)
{
    CLEANUP(csv_rows_close) struct csv_rows rows = {0};
    struct layout layout = {stream->input};
    struct error error;

    if (!csv_rows_open(&rows, stream, is_header, &layout))
        return stream_reject_line(stream, 1,
                                  "a waiver file starts with a header, such as verdict,caller,"
                                  "caller_endpoint,callee,callee_endpoint,reason,until");
    if (columns_check(&layout.columns, BUFFER_ITEMS(&rows.cells, struct text), &error))
        return stream_reject_line(stream, rows.line, "%s", error.message);
    while (csv_rows_next(&rows)) {
        if (!csv_row_is_empty(&rows) && read_waiver(waivers, &rows, &layout))
            return -1;
    }
    return stream->has_failed ? -1 : 0;
}

int waivers_read(struct waivers *waivers, const char *path, struct error *error)
{
    CLEANUP(input_close) struct input input = {0};

    waivers->path = path;
    if (input_open(&input, path, error))
        return -1;
    if (input.url)
        return fail(error, "--waivers takes a file, not a URL");

    CLEANUP(stream_close) struct stream stream = {0};
    return stream_open(&stream, &input, error) ?: read_rows(waivers, &stream);
}

static bool matches_glob(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

static bool matches_endpoint(const char *glob, const char *spelling)
{
    if (!glob || !spelling)
        return glob ? strcmp(glob, ANYTHING) == 0 : !spelling;
    if (matches_glob(glob, spelling))
        return true;

    CLEANUP(buffer_free) struct buffer wanted_shape = {0}, shape = {0};
    struct endpoint_name wanted = endpoint_name_parse(glob), name = endpoint_name_parse(spelling);
    shape_of(&wanted_shape, wanted.path);
    shape_of(&shape, name.path);
    return methods_agree(wanted.method, name.method) &&
           (shape_covers(wanted_shape.data, shape.data) ||
            (wanted.path.length && name.path.length &&
             matches_glob(wanted.path.data, name.path.data)));
}

static bool matches(const struct waiver *waiver, const struct finding *finding)
{
    const struct edge_names *globs = &waiver->names, *names = &finding->names;

    return (waiver->verdicts & 1U << finding->verdict) &&
           matches_glob(globs->caller, names->caller) &&
           matches_glob(globs->callee, names->callee) &&
           matches_endpoint(globs->caller_endpoint, names->caller_endpoint) &&
           matches_endpoint(globs->callee_endpoint, names->callee_endpoint);
}

void waivers_apply(struct waivers *waivers, struct report *report, int64_t now)
{
    BUFFER_EACH(struct finding, finding, &report->findings) {
        if (!(report->settings->failing & 1U << finding->verdict))
            continue;
        BUFFER_EACH(struct waiver, waiver, &waivers->list) {
            if (now >= waiver->expiry || !matches(waiver, finding))
                continue;
            waiver->is_used = true;
            finding->waiver = finding->waiver ?: waiver->reason;
        }
    }
    BUFFER_EACH(const struct waiver, waiver, &waivers->list) {
        if (now >= waiver->expiry)
            tell("%s:%" PRIu64 ": this waiver has expired", waivers->path, waiver->line);
        else if (!waiver->is_used && !report->settings->entries.length)
            tell("%s:%" PRIu64 ": this waiver matches no failure", waivers->path, waiver->line);
    }
}
