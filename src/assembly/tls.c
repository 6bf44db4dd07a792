#include "assembly/tls.h"

#include "assembly/frames.h"

#define NEVER INT64_MAX

/* Since when the process's TLS can be read. */
static int64_t readable_since(const struct process *process)
{
    int64_t earliest = NEVER;

    if (!process)
        return NEVER;
    BUFFER_EACH(const struct probe_outcome, probe, &process->probes) {
        if (probe->opens_tls && probe->probed_at && probe->probed_at < earliest)
            earliest = probe->probed_at;
    }
    return earliest;
}

bool is_in_tls(const struct connection *connection)
{
    /* A hello that ends with the server's name is sealed only by its answer. */
    return connection->tls.state || frames_are_in_tls(connection);
}

bool tls_can_be_read(const struct connection *connection)
{
    return readable_since(connection->process) != NEVER ||
           readable_since(connection->peer) != NEVER;
}

void tls_note_announcement(struct connection *connection, const struct connection_record *record)
{
    struct tls_progress *tls = &connection->tls;
    int64_t time = (int64_t)record->record.time;

    if (record->tls && !tls->state) {
        tls->met_at = time;
        tls->read_from = NEVER;
    }
    if (record->tls == TLS_OPEN && record->traffic == TRAFFIC_FRAMED && tls->read_from == NEVER) {
        tls->read_from = time;
        if (tls->state && tls->met_at < readable_since(connection->process))
            coverage_add(connection->process, (enum reason)TROUBLE_TLS_LATE, tls->met_at);
    }
    tls->state = record->tls;
}

static bool is_unread(struct assembler *assembler, struct connection *connection, bool has_waited,
                      bool is_over)
{
    int64_t own = readable_since(connection->process);
    bool is_framed = connection->tls.read_from != NEVER;

    if (connection->traffic == TRAFFIC_OPAQUE &&
        (connection->tls.state == TLS_OPEN || !tls_can_be_read(connection)))
        return true;
    if (!is_over && (is_framed || !has_waited))
        return false;
    /* With its probes there from the start, it was a pool's spare, or ended an earlier message. */
    return own > connection->tls.met_at ||
           !(is_framed || is_known_destination(assembler, connection));
}

bool tls_is_unread(struct assembler *assembler, struct connection *connection, bool has_waited,
                   bool is_over)
{
    if (!is_unread(assembler, connection, has_waited, is_over))
        return false;
    if (connection->tls.state != TLS_OPEN)
        coverage_add(connection->process,
                     connection->role == ROLE_CLIENT ? REASON_OPAQUE_TLS : REASON_OPAQUE_INBOUND,
                     connection->changed_at);
    return true;
}
