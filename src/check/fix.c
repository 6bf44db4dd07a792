#include "check/fix.h"

#include <inttypes.h>

#include "check/wording.h"
#include "output/csv.h"
#include "output/phrases.h"
#include "source/endpoint_name.h"

struct fixed_row {
    struct edge_names names;
    const char *origin;
    const struct finding *finding;
    const struct sighting *sighting;
    bool has_calls;
    uint64_t calls;
};

/* {overflow} names nothing, so it is written as an endpoint that is not known. */
static void print_endpoint(const char *endpoint, FILE *stream)
{
    csv_print_field(endpoint && is_overflow_name(endpoint) ? NULL : endpoint, stream);
}

static void print_count(bool is_known, uint64_t count, FILE *stream)
{
    if (is_known)
        fprintf(stream, "%" PRIu64, count);
}

static void print_row(const struct fixed_row *row, FILE *stream)
{
    CLEANUP(buffer_free) struct buffer place = {0};
    const struct finding *finding = row->finding;

    csv_print_field(row->names.caller, stream);
    print_endpoint(row->names.caller_endpoint, stream);
    csv_print_field(row->names.callee, stream);
    print_endpoint(row->names.callee_endpoint, stream);
    print_count(row->has_calls, row->calls, stream);
    fprintf(stream, ",%s,%s,%s,", finding->is_service_level ? "service" : "endpoint", row->origin,
            verdict_names[finding->verdict]);
    phrase_origin(&place, finding);
    csv_print_field(buffer_string(&place), stream);
    print_count(row->sighting->calls, row->sighting->calls, stream);
    putc_unlocked('\n', stream);
}

/* Counts of another window would not add up with the declared ones. */
static void print_observed(const struct report *report, const struct finding *finding,
                           const struct observed_edge *edge, const char *origin, FILE *stream)
{
    print_row(&(struct fixed_row){edge->names, origin, finding, &edge->sighting,
                                  report->is_same_window && edge->sighting.calls,
                                  edge->sighting.calls},
              stream);
}

/* Several rows may have one correction. It keeps their callee, so all else that they covered is
 * too. */
static void print_corrections(const struct report *report, const struct finding *finding,
                              struct table *corrected, FILE *stream)
{
    const struct observed_edge *callers = true_callers_of(report, finding);
    bool is_new;

    table_insert(corrected, KEY_OF(finding->first_true_caller), 0, &is_new);
    for (size_t i = 0; is_new && i < finding->true_caller_count; i++) {
        struct observed_edge edge = {finding->names, callers[i].sighting};

        edge.names.caller_endpoint = callers[i].names.caller_endpoint;
        print_observed(report, finding, &edge, "corrected", stream);
    }
}

static bool is_corrected(const struct finding *finding)
{
    return finding->is_on_path && finding->true_caller_count;
}

/* A waiver says that the row is meant. A blank row also stands for its background calls. */
static bool is_replaced(const struct finding *finding)
{
    return is_corrected(finding) && !finding->waiver &&
           !(finding->sighting.kinds & 1U << ATTRIBUTION_BACKGROUND);
}

void print_fix(const struct report *report, FILE *stream)
{
    CLEANUP(table_free) struct table corrected = {0};

    fputs("caller,caller_endpoint,callee,callee_endpoint,calls,level,origin,verdict,declared_at,"
          "observed_calls\n",
          stream);
    BUFFER_EACH(const struct finding, finding, &report->findings) {
        if (finding->verdict == VERDICT_UNDECLARED) {
            print_observed(report, finding,
                           &(struct observed_edge){finding->names, finding->sighting}, "observed",
                           stream);
        } else if (!is_replaced(finding)) {
            /* The corrections of a row that stays take over some of its calls. */
            print_row(&(struct fixed_row){finding->names, "declared", finding, &finding->sighting,
                                          finding->has_declared_calls && !is_corrected(finding),
                                          finding->declared_calls},
                      stream);
        }
        if (is_corrected(finding))
            print_corrections(report, finding, &corrected, stream);
    }
}

void tell_of_fix(const struct report *report, const char *path)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    uint64_t kept = 0, replaced = 0, added = report->summary.verdicts[VERDICT_UNDECLARED];

    BUFFER_EACH(const struct finding, finding, &report->findings) {
        replaced += is_replaced(finding);
        kept += !is_replaced(finding) && finding->verdict != VERDICT_UNDECLARED;
        if (!is_corrected(finding))
            continue;
        buffer_truncate(&line, 0);
        phrase_origin(&line, finding);
        buffer_append_string(&line, is_replaced(finding) ? ": replaced " : ": kept ");
        phrase_edge(&line, &finding->names);
        buffer_append_string(&line,
                             is_replaced(finding) ? " by calls from " : ", and added calls from ");
        phrase_true_callers(&line, report, finding);
        tell("%s", buffer_string(&line));
    }
    tell("wrote %s: %" PRIu64 " %s kept, %" PRIu64 " replaced, %" PRIu64 " added", path, kept,
         plural(kept, "row", "rows"), replaced, added);
}
