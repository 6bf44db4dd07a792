/*
 * Feeds the bytes that a system call moved to the connection's framer. They are still in the
 * caller's buffers, and are copied a window at a time. Bodies are counted off, and never read.
 */
#pragma once

#include "bpf/connection_table.h"
#include "bpf/frames.h"
#include "bpf/messages.h"
#include "bpf/syscall.h"
#include "bpf/tls/session.h"

/* Bounds the time that one system call can spend here, to about a millisecond. */
#define MAX_STEPS 65536

struct feeding {
    struct thread *thread;
    struct connection *connection;
};

static __always_inline enum framer_event pass_unseen(struct stream *stream,
                                                     struct transfer *transfer, __u64 count)
{
    if (!stream->skip)
        return FRAMER_REJECT;
    count = smaller(count, stream->skip);
    transfer->left -= count;
    transfer->unseen -= smaller(count, transfer->unseen);
    return framer_pass(stream, transfer->direction, count);
}

/* One step, while the window is empty. */
static __always_inline enum framer_event advance(struct stream *stream, struct transfer *transfer,
                                                 struct window *window)
{
    if (transfer->unseen)
        return pass_unseen(stream, transfer, transfer->unseen);
    if (stream->skip >= transfer->left)
        return pass_unseen(stream, transfer, transfer->left);
    if (!transfer->length)
        return next_buffer(transfer) ? FRAMER_NOTHING : FRAMER_REJECT;

    __u64 count = smaller(transfer->length, transfer->left);
    __u64 address = transfer->address;

    count = smaller(count, stream->skip ? stream->skip : WINDOW_SIZE);
    transfer->address += count;
    transfer->length -= count;
    if (stream->skip)
        return pass_unseen(stream, transfer, count);
    transfer->left -= count;
    window->at = 0;
    window->end = count;
    if (bpf_probe_read_user(window->bytes, masked(count - 1, WINDOW_SIZE - 1) + 1, (void *)address))
        return FRAMER_REJECT;
    return FRAMER_NOTHING;
}

/* Global, so that the verifier checks it once. */
__noinline int take_step(struct connection *connection, struct thread *thread)
{
    if (!connection || !thread)
        return FRAMER_REJECT;

    struct framer *framer = &connection->framer;
    enum direction direction = thread->transfer.direction;

    if (!window_left(&thread->window)) {
        enum framer_event event =
            advance(framer_stream(framer, direction), &thread->transfer, &thread->window);

        if (event != FRAMER_NOTHING || !window_left(&thread->window))
            return event;
    }
    return framer_step(framer, &connection->request.head, &thread->window, direction);
}

static __always_inline bool is_fed(const struct thread *thread)
{
    return !thread->transfer.left && !window_left(&thread->window);
}

/* Returns whether that was the last step. */
static __always_inline bool feed_once(struct connection *connection, struct thread *thread,
                                      bool must_stop)
{
    enum framer_event event = take_step(connection, thread);

    if (event == FRAMER_NOTHING && must_stop)
        event = FRAMER_REJECT;
    return (event != FRAMER_NOTHING && !report_event(connection, thread, event)) || is_fed(thread);
}

static long feed_step(__u64 index, struct feeding *feeding)
{
    return feed_once(feeding->connection, feeding->thread, index == MAX_STEPS - 1);
}

static __always_inline void feed(struct connection *connection, struct thread *thread)
{
    struct feeding feeding = {thread, connection};

    /* One step is enough for most messages, and is spared the loop's call. */
    if (!feed_once(connection, thread, false))
        bpf_loop(MAX_STEPS, feed_step, &feeding, 0);
}

/*
 * TCP's sequence numbers reveal bytes that no hook reported, such as those spliced in. Returns
 * false for a send that was already under way when the connection was joined.
 */
static __always_inline bool account_for_gap(struct connection *connection,
                                            struct transfer *transfer)
{
    __u32 *expected = &connection->positions[masked(transfer->direction, 1)];
    __u32 start = tcp_position(connection->socket, transfer->is_send) - transfer->left;
    __s32 gap = (__s32)(start - *expected);

    if (gap < 0 && -(__s64)gap >= (__s64)transfer->left)
        return false;
    /* A FIN takes a sequence number too. */
    if (gap > 1 || (gap == 1 && SOCKET_STATE(connection->socket) == BPF_TCP_ESTABLISHED)) {
        transfer->unseen += gap;
        transfer->left += gap;
    }
    *expected += transfer->left;
    return true;
}

/* A send is reported after its delivery, so another thread may be the first to read the answer. */
static __always_inline bool is_request_on_its_way(const struct connection *connection)
{
    if (connection->role != ROLE_CLIENT || connection->tls)
        return false;
    if (connection->is_unix)
        return connection->has_stamp || !connection->framer.joined_late;
    return (__s32)(tcp_position(connection->socket, true) - connection->positions[REQUESTS]) > 1;
}

/* A reply to nothing that was seen: it can only hint at the protocol. */
static __always_inline void note_stray_reply(struct connection *connection, struct thread *thread)
{
    connection->has_had_reply = true;
    if (connection->traffic == TRAFFIC_FRAMED)
        return;
    if (window_left(&thread->window) && framer_looks_like_response(window_peek(&thread->window)))
        announce_traffic(connection, thread, TRAFFIC_FRAMED);
    else if (!connection->framer.joined_late)
        report_opaque(connection, thread);
}

static __always_inline void observe_bytes(struct connection *connection, struct thread *thread)
{
    struct transfer *transfer = &thread->transfer;
    struct framer *framer = &connection->framer;

    transfer->direction =
        transfer->is_send == (connection->role == ROLE_CLIENT) ? REQUESTS : RESPONSES;
    transfer->left = transfer->result;
    transfer->unseen = transfer->is_readable ? 0 : transfer->left;
    if (!connection->tls)
        transfer->time = connection->is_unix ? bpf_ktime_get_ns() : tcp_time(connection->socket);
    connection->last_active = transfer->time;
    connection->process = thread->process;
    if (connection->is_connecting)
        complete_connecting(connection);
    if (!(connection->is_unix | connection->tls) && !account_for_gap(connection, transfer))
        return;

    const struct stream *stream = framer_stream(framer, transfer->direction);
    if (transfer->direction == RESPONSES) {
        connection->last_response_byte = transfer->time;
        if (stream_is_between_messages(stream))
            connection->response_start = connection->positions[RESPONSES] - transfer->left;
    } else if (stream->skip || stream_is_between_messages(stream)) {
        connection->request.record.time = transfer->time;
        connection->request_buffer = transfer->address;
    }

    thread->window.at = 0;
    thread->window.end = 0;
    if (!UNLIKELY(may_be_frames(framer, stream)) || !follow_frames(connection, thread)) {
        if (transfer->direction == RESPONSES && framer->protocol == PROTOCOL_UNDECIDED &&
            !is_request_on_its_way(connection))
            note_stray_reply(connection, thread);
        else
            feed(connection, thread);
    }
    if (connection->traffic < TRAFFIC_UNCLEAR)
        announce_traffic(connection, thread, TRAFFIC_UNCLEAR);
}

/* The end of the stream, or an error. */
static __always_inline void observe_ending(const struct transfer *transfer)
{
    struct connection *connection = LOOKUP(&connections, transfer->socket);

    if (!connection || connection->inode != transfer->inode)
        return;
    /* A call that asks for no bytes gets none too. */
    if (!transfer->result &&
        (transfer->is_send || !(SOCKET_FIELD(transfer->socket, sk_shutdown) & RCV_SHUTDOWN)))
        return;
    note_ending(connection,
                transfer->result ? ending_of_error(-transfer->result) : ENDING_PEER_CLOSED);
    if (connection->role == ROLE_SERVER) {
        /* A client may half-close and still read, and its request's handler runs on regardless. */
        connection->was_noticed |= transfer->is_send;
    } else if (!transfer->is_send) {
        connection->was_noticed = true;
        end_connection(connection, connection->id);
    }
}

static __always_inline bool is_worth_observing(long result)
{
    return result >= 0 || result == -ECONNRESET || result == -EPIPE || result == -ETIMEDOUT ||
           result == -EHOSTUNREACH;
}

/* Observes the thread's `transfer`. */
__noinline int observe_transfer(struct thread *thread)
{
    if (!thread)
        return 0;

    const struct transfer *transfer = &thread->transfer;
    if (transfer->result <= 0) {
        observe_ending(transfer);
        return 0;
    }

    struct connection *connection = meet_connection(
        transfer->socket, transfer->inode, thread->process,
        transfer->is_send ? transfer->result : 0, transfer->is_send ? 0 : transfer->result);
    if (!connection)
        thread_begin_unseen_request(thread);
    if (!connection || !connection->ending_ticket)
        return 0;
    if (UNLIKELY(tls_may_matter(connection, thread)) && !tls_admit_transfer(connection, thread))
        return 0;
    if (UNLIKELY(connection->runtime | thread->runtime))
        follow_strands(thread, connection);
    if (connection->traffic < TRAFFIC_OPAQUE)
        observe_bytes(connection, thread);
    else if (!connection->is_announced)
        announce(connection, thread);
    if (connection->role == ROLE_SERVER && !transfer->is_send &&
        (connection->framer.joined_late || connection->traffic >= TRAFFIC_OPAQUE))
        thread_begin_unseen_request(thread);
    return 0;
}
