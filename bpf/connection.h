/* What user space is told of a connection: that it is there, and how it ended. */
#pragma once

#include "bpf/report.h"
#include "bpf/socket.h"

static __always_inline bool is_still_open(const struct connection *connection)
{
    return socket_inode(connection->socket) == connection->inode;
}

static __always_inline struct connection *follow(const struct connection_reference *reference)
{
    struct connection *connection = LOOKUP(&connections, reference->socket);

    return connection && connection->id == reference->id ? connection : NULL;
}

static __always_inline struct connection_reference refer_to(const struct connection *connection)
{
    return (struct connection_reference){connection->socket, connection->id};
}

/* The connection behind one of the current process's descriptors, if it has been met. */
static __always_inline struct connection *connection_of_descriptor(__u32 descriptor)
{
    const struct file *file = file_of_descriptor(bpf_get_current_task_btf(), descriptor);
    __u64 socket = file ? file_socket_unchecked(file) : 0;
    struct connection *connection = bpf_map_lookup_elem(&connections, &socket);

    return connection && connection->inode == INODE_FIELD(file, i_ino) ? connection : NULL;
}

/* Whether a server is still answering the request with this ordinal, or an earlier one. */
static __always_inline bool is_answering(const struct connection *connection, __u32 ordinal)
{
    const struct stream *responses = &connection->framer.streams[RESPONSES];

    if ((__s32)(ordinal - responses->messages) < 0 || !is_still_open(connection))
        return false;
    return !stream_runs_until_close(responses) ||
           !(SOCKET_FIELD(connection->socket, sk_shutdown) & SEND_SHUTDOWN);
}

static __always_inline void note_ending(struct connection *connection, enum ending ending)
{
    if (connection->ending == ENDING_LOCAL)
        connection->ending = ending;
}

static __always_inline enum ending ending_of_error(int error)
{
    switch (error) {
    case ECONNREFUSED:
        return ENDING_REFUSED;
    case ECONNRESET:
    case EPIPE:
        return ENDING_PEER_RESET;
    case ETIMEDOUT:
        return ENDING_TIMED_OUT;
    default:
        return ENDING_UNREACHABLE;
    }
}

/* Fills in all but the addresses. */
static __always_inline struct connection_record *
begin_announcement(const struct connection *connection, struct thread *thread)
{
    struct connection_record *record = &thread->announcement;

    __builtin_memset(record, 0, __builtin_offsetof(struct connection_record, path));
    record->record = (struct record){RECORD_CONNECTION, 0, connection->id, bpf_ktime_get_ns()};
    record->process = connection->process;
    record->opener = connection->opener;
    record->network_namespace = KERNEL_FIELD(
        struct net, SOCKET_FIELD(connection->socket, __sk_common.skc_net.net), ns.inum);
    record->role = connection->role;
    record->traffic = connection->traffic;
    record->is_unix = connection->is_unix;
    record->tls = connection->tls;
    /* Plaintext is reported long after its ciphertext has reached the other end. */
    if (connection->tls == TLS_OPEN)
        record->record.time = connection->last_active;
    return record;
}

static __always_inline bool send_announcement(struct connection *connection,
                                              struct connection_record *record, __u64 size)
{
    connection->is_announced = send_record(record, size);
    connection->was_announced |= connection->is_announced;
    return connection->is_announced;
}

/* Fails only when the buffer is full. Whatever needs the announcement then tries again. */
__noinline int announce(struct connection *connection, struct thread *thread)
{
    if (!connection || !thread || !thread->is_process_described)
        return false;

    struct connection_record *record = begin_announcement(connection, thread);
    __u64 socket = connection->socket;

    if (connection->is_unix) {
        describe_unix(record, socket);
        return send_announcement(connection, record, sizeof(*record));
    }
    describe_tcp(record, socket);
    if (!connection->is_connecting && connection->role != ROLE_LISTENER) {
        __u32 origins[2];

        tcp_origins(socket, connection->role, origins);
        record->pair[0] = (__u64)origins[REQUESTS] << 32 | origins[RESPONSES];
    }
    return send_announcement(connection, record,
                             __builtin_offsetof(struct connection_record, path));
}

static __always_inline void announce_traffic(struct connection *connection, struct thread *thread,
                                             enum traffic traffic)
{
    connection->traffic = traffic;
    if (!announce(connection, thread))
        count_trouble(connection->process, TROUBLE_BUFFER_FULL);
}

static __always_inline __u32 ending_ticket_of(__u64 id)
{
    return id | 1U << 31;
}

/*
 * Reports the ending once, unless the entry is no longer that id's. Fails only when the buffer is
 * full, and may then be tried again.
 */
__noinline int end_connection(struct connection *connection, __u64 id)
{
    __u32 ticket = ending_ticket_of(id);

    if (!connection || !connection->was_announced || connection->ending_ticket != ticket)
        return true;

    /* The ticket is taken last, so that whoever finds it gone can rely on the report. */
    struct ending_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
    if (!record)
        return false;

    const struct framer *framer = &connection->framer;
    __u16 held = connection->held_status;

    *record = (struct ending_record){
        .record = {RECORD_ENDING, framer->streams[RESPONSES].messages - !!held, id,
                   bpf_ktime_get_ns()},
        .last_response_byte = connection->last_response_byte,
        .status = held ? held : framer_status_so_far(framer),
        .ending = connection->ending,
        .was_noticed = connection->was_noticed,
        .is_whole = held || stream_runs_until_close(&framer->streams[RESPONSES]),
        .was_undelivered = connection->was_undelivered,
        .never_connected = connection->never_connected,
        .was_aborted = connection->was_aborted,
    };
    if (__sync_val_compare_and_swap(&connection->ending_ticket, ticket, 0) == ticket)
        bpf_ringbuf_submit(record, wakeup_for(&record->record));
    else
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
    return true;
}
