/* Turns what a framer finds into records. */
#pragma once

#include "bpf/runtime/caller.h"
#include "bpf/tls/seal.h"
#include "bpf/trace_ids.h"

static __always_inline void send_on_connection(struct connection *connection, struct thread *thread,
                                               void *record, __u64 size)
{
    bool is_known = connection->is_announced || announce(connection, thread);

    if (!is_known || !send_record(record, size))
        count_trouble(connection->process, TROUBLE_BUFFER_FULL);
}

static __always_inline void send_response(struct connection *connection, struct thread *thread,
                                          __u16 status)
{
    __u32 ordinal = connection->framer.streams[RESPONSES].messages - 1;
    struct response_record record = {
        {RECORD_RESPONSE, ordinal, connection->id, connection->last_response_byte}, status};

    send_on_connection(connection, thread, &record, sizeof(record));
}

static __always_inline void note_framed(struct connection *connection)
{
    if (connection->traffic != TRAFFIC_FRAMED) {
        connection->traffic = TRAFFIC_FRAMED;
        connection->is_announced = false;
    }
}

static __always_inline void report_request(struct connection *connection, struct thread *thread)
{
    struct request_record *record = &connection->request;

    note_framed(connection);
    if (connection->held_status) {
        send_response(connection, thread, connection->held_status);
        connection->held_status = 0;
    }
    if (connection->role == ROLE_SERVER) {
        connection->is_pipelined = framer_open_requests(&connection->framer) > 1;
        begin_request(thread, connection);
        record->thread = thread->id;
        record->is_multiplexed = thread->is_multiplexed;
    } else if (connection->has_stamp) {
        record->caller = connection->stamp;
        connection->has_stamp = false;
    } else {
        find_caller(thread, connection, &record->caller);
    }
    if (follows_traces)
        trace_request(connection, thread);
    /* Its request's record tells of a full buffer. */
    if (settings.reports_traces && (connection->is_announced || announce(connection, thread)))
        send_record(&thread->context, sizeof(thread->context));
    record->record.kind = RECORD_REQUEST;
    record->record.ordinal = last_request(connection);
    record->record.subject = connection->id;
    record->process = thread->process;
    record->protocol = connection->framer.protocol;

    __u64 used = masked(record->head.used + 7, 2 * HEAD_TEXT_SIZE - 8);
    send_on_connection(connection, thread, record,
                       __builtin_offsetof(struct request_record, head.text) +
                           smaller(used, HEAD_TEXT_SIZE));
    record->record.time = thread->transfer.time;
}

static __always_inline void report_response(struct connection *connection, struct thread *thread)
{
    __u16 status = connection->framer.streams[RESPONSES].status;

    note_framed(connection);
    /*
     * Writing to a peer that has hung up succeeds. But a peer may also have half-closed, or have
     * read it all and closed already. Whether it acknowledges the bytes tells these apart.
     */
    if (connection->role == ROLE_SERVER && connection->ending != ENDING_LOCAL &&
        !connection->is_unix && framer_open_requests(&connection->framer) == 0)
        connection->held_status = status;
    else
        send_response(connection, thread, status);
}

static __always_inline void report_opaque(struct connection *connection, struct thread *thread)
{
    /* Where connect() was not seen, whoever uses the connection first stands for its opener. */
    if (connection->role == ROLE_CLIENT && connection->opener.basis == BASIS_NONE &&
        connection->framer.joined_late)
        find_caller(thread, connection, &connection->opener);
    if (connection->framer.protocol == PROTOCOL_TLS || connection->tls_state.has_late_hello)
        tls_seal(connection, thread);
    announce_traffic(connection, thread, TRAFFIC_OPAQUE);
}

/* Bytes that fit no message. Framing starts afresh with the next system call, or stops for good. */
static __always_inline void report_reject(struct connection *connection, struct thread *thread)
{
    struct framer *framer = &connection->framer;

    if (connection->traffic != TRAFFIC_FRAMED) {
        /* Neither the first bytes nor those that follow a reply can be the middle of a request. */
        if (!framer->joined_late || connection->has_had_reply) {
            report_opaque(connection, thread);
            return;
        }
    } else if (framer->protocol != PROTOCOL_UNDECIDED) {
        struct ending_record record = {
            .record = {RECORD_ENDING, 0, connection->id, thread->transfer.time},
            .ending = ENDING_OUT_OF_STEP,
        };

        count_trouble(connection->process, TROUBLE_OUT_OF_STEP);
        send_on_connection(connection, thread, &record, sizeof(record));
    }
    framer_restart(framer);
}

/* Returns whether framing can go on. */
__noinline int report_event(struct connection *connection, struct thread *thread,
                            enum framer_event event)
{
    if (!connection || !thread)
        return false;

    switch (event) {
    case FRAMER_REQUEST:
        report_request(connection, thread);
        if (http_catch_up(&connection->framer) == FRAMER_RESPONSE)
            report_response(connection, thread);
        return true;
    case FRAMER_RESPONSE:
        report_response(connection, thread);
        return true;
    case FRAMER_TUNNEL:
        report_response(connection, thread);
        announce_traffic(connection, thread, TRAFFIC_TUNNEL);
        return false;
    case FRAMER_REJECT:
        report_reject(connection, thread);
        return false;
    default:
        return true;
    }
}
