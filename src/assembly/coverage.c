/* Writes down which processes were watched, and what could not be seen of each. */
#include "assembly/internal.h"

#include <string.h>

#include "assembly/spans.h"

static const struct {
    const char *name;
    enum shortfall_kind kind;
    const char *detail;
} reasons[REASON_COUNT] = {
    [TROUBLE_BUFFER_FULL] = {"buffer-full", SHORTFALL_LOSS,
                             "events came faster than they were read; raise --buffer-size"},
    [TROUBLE_CONNECTION_TABLE_FULL] = {"connection-table-full", SHORTFALL_LOSS,
                                       "too many connections were open; narrow the scope"},
    [TROUBLE_PROCESS_TABLE_FULL] = {"process-table-full", SHORTFALL_LOSS,
                                    "too many processes were in scope; narrow the scope"},
    [TROUBLE_NO_MEMORY] = {"no-memory", SHORTFALL_LOSS,
                           "the kernel could not make an entry to follow a thread or a connection"},
    [TROUBLE_OUT_OF_STEP] = {"out-of-step", SHORTFALL_LOSS,
                             "a connection carried bytes that were malformed or unreadable"},
    [REASON_HOOK_SKIPPED] = {"hook-skipped", SHORTFALL_LOSS,
                             "the kernel skipped a hook that was already running on that CPU"},
    [TROUBLE_GOROUTINE_TABLE_FULL] = {"goroutine-table-full", SHORTFALL_GAP,
                                      "too many connections were open to attribute calls for all"},
    [TROUBLE_IO_URING] = {"io-uring", SHORTFALL_GAP,
                          "traffic that passes through io_uring is not read"},
    [TROUBLE_MULTIPATH] = {"multipath", SHORTFALL_GAP, "traffic over Multipath TCP is not read"},
    [TROUBLE_GO_WRAPPED_CONNECTION] = {"wrapped-connection", SHORTFALL_GAP,
                                       "no socket was found under the net.Conn of an HTTP/2 "
                                       "stream, so its calls are not attributed"},
    [REASON_32_BIT] = {"32-bit", SHORTFALL_GAP, "the traffic of a 32-bit program is not read"},
    [REASON_GO_UNSUPPORTED] = {"go-unsupported", SHORTFALL_GAP},
    [REASON_UNSUPPORTED] = {"unsupported", SHORTFALL_GAP},
    [REASON_PROBE_FAILED] = {"probe-failed", SHORTFALL_GAP},
    [REASON_PROBE_LATE] = {"probe-late", SHORTFALL_GAP,
                           "calls of requests that came before its probe was placed are unknown"},
    [REASON_PROBE_CAP] = {"probe-cap", SHORTFALL_GAP,
                          "there was no room for its uprobes, so calls may be unknown and TLS "
                          "unread; raise --max-probes"},
    [REASON_EVENT_LOOP] = {"event-loop", SHORTFALL_GAP,
                           "calls ran in a timer, a worker or an event loop that no rule ties to "
                           "one request, so their endpoint is unknown"},
    [REASON_OPAQUE_INBOUND] = {"opaque-inbound", SHORTFALL_GAP,
                               "requests are not seen on connections in an unknown protocol, or in "
                               "TLS that cannot be read"},
    [REASON_OPAQUE_TLS] = {"opaque-tls", SHORTFALL_GAP,
                           "it calls in TLS that cannot be read; `callmap doctor -p PID` says why"},
    [TROUBLE_TLS_UNPLACED] =
        {"tls-unplaced", SHORTFALL_GAP,
         "some of its TLS reads or writes could not be tied to a socket, and are not counted"},
    [TROUBLE_TLS_LATE] = {"tls-late", SHORTFALL_GAP,
                          "it was using TLS when its probes were placed, so a connection's first "
                          "call or request may be missing"},
    [REASON_CUT_VALUE] = {"cut-value", SHORTFALL_GAP,
                          "a path, a Host or a statement was too long to read whole"},
    [REASON_UNKNOWN_ENDPOINT] = {"unknown-endpoint", SHORTFALL_GAP,
                                 "a call named a prepared statement or an HTTP/2 header that was "
                                 "defined before the capture, or in a lost event"},
    [REASON_UNKNOWN_STATUS] = {"unknown-status", SHORTFALL_GAP,
                               "an HTTP/2 status was defined before the capture, or in a lost "
                               "event, so errors may be short"},
    [REASON_ROUTE_OVERFLOW] = {"route-overflow", SHORTFALL_GAP,
                               "it met more endpoints than the cap; give --routes or --max-routes"},
    [REASON_PEER_OVERFLOW] = {"peer-overflow", SHORTFALL_GAP,
                              "it met too many peers out of scope; group them with --name"},
};

const char *reason_name(enum reason reason)
{
    return reasons[reason].name;
}

static void write_shortfall(struct assembler *assembler, struct process_key process,
                            const struct shortfall_tally *tally, const char *detail)
{
    struct shortfall_key key = {process, reasons[tally->reason].kind, reasons[tally->reason].name,
                                detail ? detail : reasons[tally->reason].detail};

    topology_note_shortfall(assembler->topology, &key, tally->count,
                            tally->start + assembler->wall_offset,
                            tally->end + assembler->wall_offset);
}

static void add_tally(struct process *process, struct shortfall_tally addition)
{
    process->uses_sockets = true;
    BUFFER_EACH(struct shortfall_tally, tally, &process->shortfalls) {
        if (tally->reason == addition.reason) {
            tally->count += addition.count;
            tally->start = addition.start < tally->start ? addition.start : tally->start;
            tally->end = addition.end > tally->end ? addition.end : tally->end;
            return;
        }
    }
    *BUFFER_PUSH(&process->shortfalls, struct shortfall_tally) = addition;
}

void coverage_add(struct process *process, enum reason reason, int64_t time)
{
    add_tally(process, (struct shortfall_tally){reason, 1, time, time});
}

void assembler_add_trouble(struct assembler *assembler, uint64_t process_id, enum reason reason,
                           uint64_t count, int64_t now)
{
    struct process *process = process_find(assembler, process_id);
    struct shortfall_tally tally = {reason, count, assembler->taken_at, now};

    if (reason == (enum reason)TROUBLE_LOG_LOST) {
        spans_drop_lines(assembler->spans, count);
        return;
    }
    if (reasons[reason].kind == SHORTFALL_LOSS)
        assembler->totals.lost += count;
    if (!process) {
        write_shortfall(assembler, (struct process_key){0}, &tally, NULL);
        return;
    }
    if (reason == (enum reason)TROUBLE_IO_URING || reason == (enum reason)TROUBLE_MULTIPATH)
        process->hides_requests = true;
    add_tally(process, tally);
}

/* An outcome takes the place of the one which said that there was no room. */
static struct probe_outcome *place_of_outcome(struct process *process,
                                              const struct probe_outcome *outcome)
{
    BUFFER_EACH(struct probe_outcome, old, &process->probes) {
        if (old->reason == REASON_PROBE_CAP && strcmp(old->inspector, outcome->inspector) == 0 &&
            outcome->reason != REASON_UNSUPPORTED)
            return old;
    }
    return BUFFER_PUSH(&process->probes, struct probe_outcome);
}

static void follow_cap(struct process *process, const struct probe_outcome *old,
                       const struct probe_outcome *new)
{
    int64_t *until = new->opens_tls ? &process->tls_capped_until : &process->capped_until;
    struct shortfall_tally last = {REASON_PROBE_CAP, 0, process->noted_at ?: process->first_seen,
                                   new->probed_at};

    if (new->reason == REASON_PROBE_CAP) {
        *until = INT64_MAX;
    } else if (old->reason == REASON_PROBE_CAP && new->probed_at) {
        *until = new->probed_at;
        if (process->uses_sockets && last.start < last.end)
            add_tally(process, last);
    }
}

void assembler_add_probe_outcome(struct assembler *assembler, const struct probe_outcome *outcome)
{
    struct process *process = process_find(assembler, outcome->process);

    if (!process)
        return;

    struct probe_outcome *place = place_of_outcome(process, outcome);
    follow_cap(process, place, outcome);
    *place = *outcome;
    process->is_go |= strcmp(outcome->inspector, "go") == 0;
    if (outcome->runtime[0])
        memcpy(process->runtime, outcome->runtime, sizeof(process->runtime));
}

int64_t coverage_probed_at(const struct process *process, const char *inspector)
{
    BUFFER_EACH(const struct probe_outcome, outcome, &process->probes) {
        if (outcome->probed_at && strcmp(outcome->inspector, inspector) == 0)
            return outcome->probed_at;
    }
    return 0;
}

/* The gaps that come of what a process is, and that last as long as it does. */
static void write_standing_gaps(struct assembler *assembler, const struct process *process,
                                struct process_key key, int64_t start, int64_t end)
{
    if (process->is_32_bit)
        write_shortfall(assembler, key, &(struct shortfall_tally){REASON_32_BIT, 0, start, end},
                        NULL);
    BUFFER_EACH(const struct probe_outcome, probe, &process->probes) {
        struct shortfall_tally failed = {probe->reason, 0, start, end};
        struct shortfall_tally late = {REASON_PROBE_LATE, 0, process->first_request,
                                       probe->probed_at};

        if (!probe->probed_at)
            write_shortfall(assembler, key, &failed, *probe->detail ? probe->detail : NULL);
        else if (probe->finds_callers && late.start && late.start < late.end &&
                 start <= late.end + SECOND)
            write_shortfall(assembler, key, &late, NULL);
    }
}

static void write_process(struct assembler *assembler, const struct process *process,
                          const struct process_key *key, int64_t start, int64_t end)
{
    CLEANUP(buffer_free) struct buffer executable = {0};
    CLEANUP(buffer_free) struct buffer cgroup = {0};

    buffer_append_printable(&executable, text_of(process->executable));
    buffer_append_printable(&cgroup, text_of(process->cgroup));

    struct process_details details = {buffer_string(&executable), buffer_string(&cgroup),
                                      process->runtime, start + assembler->wall_offset,
                                      end + assembler->wall_offset};
    topology_note_process(assembler->topology, key, &details);
}

void coverage_write(struct assembler *assembler, struct process *process, int64_t now)
{
    int64_t start = process->noted_at ? process->noted_at : process->first_seen;
    int64_t end = process->exited_at ? process->exited_at : now;

    if (!process->uses_sockets || (start >= end && !process->shortfalls.length))
        return;
    if (!process->noted_at)
        process->is_folded = process->exited_at && end - start < SECOND;

    struct process_key key = {process_service(assembler, process)};
    if (!process->is_folded) {
        key.pid = process->pid;
        key.started = process->started;
    }
    write_process(assembler, process, &key, start, end);
    write_standing_gaps(assembler, process, key, start, end);
    BUFFER_EACH(const struct shortfall_tally, tally, &process->shortfalls) {
        /* Go's calls before its probe was placed have a reason of their own. */
        if (tally->reason != REASON_EVENT_LOOP || !process->is_go)
            write_shortfall(assembler, key, tally, NULL);
    }
    buffer_truncate(&process->shortfalls, 0);
    process->noted_at = end;
}
