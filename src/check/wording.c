#include "check/wording.h"

#include <inttypes.h>

#include "output/phrases.h"
#include "topology/times.h"
#include "util/digits.h"

/* A sentence names this many callers. The JSON form has them all. */
enum {
    NAMED_CALLER_LIMIT = 5
};

void phrase_edge(struct buffer *line, const struct edge_names *names)
{
    buffer_printf(line, "%s %s -> %s %s", names->caller, names->caller_endpoint ?: "-",
                  names->callee, names->callee_endpoint ?: "-");
}

void phrase_origin(struct buffer *line, const struct finding *finding)
{
    if (finding->origin.source)
        buffer_append_printable(line, text_of(finding->origin.source));
    if (finding->origin.line) {
        buffer_append_string(line, ":");
        buffer_append_string(line, digits_of(finding->origin.line, 1).string);
    }
}

void phrase_sighting(struct buffer *line, const struct sighting *sighting)
{
    if (sighting->calls || !sighting->kinds)
        phrase_count(line, sighting->calls, "call", "calls");
    else
        buffer_append_string(line, "uncounted calls");
    for (int i = 0; i < ATTRIBUTION_COUNT; i++) {
        if (!(sighting->kinds & 1U << i))
            continue;
        buffer_append_string(line, ", ");
        if (sighting->attributions[i] && sighting->attributions[i] != sighting->calls)
            buffer_printf(line, "%" PRIu64 " ", sighting->attributions[i]);
        buffer_append_string(line, attribution_names[i]);
    }
}

void phrase_true_callers(struct buffer *line, const struct report *report,
                         const struct finding *finding)
{
    const struct observed_edge *callers = true_callers_of(report, finding);
    size_t count = finding->true_caller_count;

    for (size_t i = 0; i < count && i < NAMED_CALLER_LIMIT; i++) {
        const char *joint = i + 1 == count ? " and " : ", ";

        buffer_printf(line, "%s%s (", i ? joint : "",
                      callers[i].names.caller_endpoint ?: "a background job");
        phrase_sighting(line, &callers[i].sighting);
        buffer_append_string(line, ")");
    }
    if (count > NAMED_CALLER_LIMIT)
        buffer_printf(line, " and %zu more", count - NAMED_CALLER_LIMIT);
}

static void phrase_runs(struct buffer *line, const struct finding *finding)
{
    buffer_printf(line, "%s ran", finding->names.caller_endpoint ?: finding->names.caller);
    if (finding->clear_requests) {
        buffer_append_string(line, " ");
        phrase_count(line, finding->clear_requests, "time", "times");
    }
    if (finding->clear_requests < finding->requests)
        buffer_append_string(line, " clear of loss");
}

static void phrase_wrong_caller(struct buffer *line, const struct report *report,
                                const struct finding *finding)
{
    if (finding->clear_requests >= report->settings->minimum_requests) {
        phrase_runs(line, finding);
        buffer_append_string(line, " and never made this call");
    } else {
        buffer_printf(line, "%s never made this call, though the source counts it in this window",
                      finding->names.caller_endpoint);
    }
    buffer_append_string(line, "; it came from ");
    phrase_true_callers(line, report, finding);
}

static void phrase_doubt(struct buffer *line, const struct finding *finding)
{
    const struct edge_key *key = &finding->obstacle_edge->key;

    if (finding->obstacle == OBSTACLE_OPAQUE) {
        buffer_printf(line, "%s talks to %s on a connection whose calls could not be read",
                      key->caller, key->callee);
    } else if (finding->obstacle == OBSTACLE_FAILED_CONNECT) {
        buffer_printf(line, "%s could not connect to %s, so its requests were never sent",
                      key->caller, key->callee);
    } else if (finding->obstacle == OBSTACLE_UNNAMED_PEER) {
        buffer_printf(
            line, "%s calls %s, which is out of scope; if that is %s, give --alias '%s=%s'",
            key->caller, key->callee, finding->names.callee, key->callee, finding->names.callee);
    } else if (finding->obstacle != OBSTACLE_ATTRIBUTION) {
        buffer_append_string(line, "its calls may be among those of ");
        phrase_edge(line, &(struct edge_names){key->caller, key->caller_endpoint, key->callee,
                                               key->callee_endpoint});
        buffer_append_string(line, "; record with its routes in --routes");
    } else if (key->attribution == ATTRIBUTION_DECLARED) {
        buffer_append_string(line, "OBSERVED only declares such calls too; --trust-observed takes "
                                   "its word for them");
    } else if (key->caller_endpoint) {
        buffer_printf(line, "such calls were only inferred to come from %s", key->caller_endpoint);
    } else {
        buffer_printf(line, "%s made such calls, but from which endpoint is unknown", key->caller);
    }
}

static void phrase_hidden(struct buffer *line, const struct finding *finding)
{
    const struct shortfall_row *row = finding->obstacle_shortfall;

    buffer_printf(line, "calls of %s may have been %s: ", finding->names.caller,
                  finding->obstacle == OBSTACLE_LOSS ? "lost" : "missed");
    phrase_shortfall(line, &(struct shortfall){.reason = row->key.reason,
                                               .detail = row->key.detail,
                                               .count = row->count});
    if (finding->obstacle == OBSTACLE_LOSS && span_is_known(row->seen))
        buffer_printf(line, " (%s)", span_in_local_time(row->seen).string);
}

static void phrase_obstacle(struct buffer *line, const struct finding *finding)
{
    const char *caller = finding->names.caller;

    if (finding->obstacle_edge)
        phrase_doubt(line, finding);
    else if (finding->obstacle_shortfall)
        phrase_hidden(line, finding);
    else if (finding->obstacle == OBSTACLE_OUT_OF_SCOPE)
        buffer_printf(line, "%s was out of scope, or was observed under another name", caller);
    else if (finding->obstacle == OBSTACLE_OPAQUE_INBOUND)
        buffer_printf(line, "%s takes connections whose requests could not be read", caller);
    else
        buffer_printf(line, "its requests may be counted under %s of %s; record with --routes",
                      finding->obstacle == OBSTACLE_ROUTE_OVERFLOW ? "the overflow"
                                                                   : "a broader route",
                      caller);
}

void phrase_reason(struct buffer *line, const struct report *report, const struct finding *finding)
{
    switch (finding->verdict) {
    case VERDICT_CONFIRMED:
        if (!finding->sighting.kinds)
            buffer_append_string(line, "other rows declare all of these calls");
        break;
    case VERDICT_MISSING_CALLER:
        buffer_append_string(line, "the call came from ");
        phrase_true_callers(line, report, finding);
        break;
    case VERDICT_UNVERIFIABLE:
        phrase_obstacle(line, finding);
        break;
    case VERDICT_WRONG_CALLER:
        phrase_wrong_caller(line, report, finding);
        break;
    case VERDICT_NOT_SEEN:
        phrase_runs(line, finding);
        buffer_append_string(line, " and did not make this call");
        break;
    case VERDICT_UNEXERCISED:
        buffer_printf(line, "%s never ran",
                      finding->names.caller_endpoint ?: finding->names.caller);
        break;
    default:
        break;
    }
}

static void phrase_lack_of_evidence(struct buffer *line, const struct report *report)
{
    const struct summary *summary = &report->summary;

    buffer_append_string(line, "Not enough evidence: ");
    if (!summary->declared) {
        buffer_append_string(line, "there is no declared edge to check");
    } else if (!summary->checked) {
        buffer_append_string(line, report->has_observed_calls ? "no declared edge could be checked"
                                                              : "no calls were observed");
    } else {
        phrase_share(line, share_of(summary->checked, summary->declared));
        buffer_printf(line, " of the declared edges could be checked, and --min-checked is %g%%",
                      report->settings->minimum_checked * 100);
    }
}

void phrase_result(struct buffer *line, const struct report *report)
{
    const struct summary *summary = &report->summary;

    if (report->result == RESULT_NO_EVIDENCE) {
        phrase_lack_of_evidence(line, report);
    } else if (report->result == RESULT_FAILED) {
        buffer_append_string(line, "Failed: ");
        phrase_count(line, summary->failures, "finding", "findings");
    } else {
        buffer_append_string(line, "Passed");
    }
    if (summary->waived)
        buffer_printf(line, " (%" PRIu64 " waived)", summary->waived);
}
