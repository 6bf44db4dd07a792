/*
 * Enters connections in their table, and removes them. TCP's end has a tracepoint. A Unix socket's
 * has none, so its entry stays until a sweep, or until the next socket at its address is met.
 *
 * The kernel reuses both a socket's address and an entry's memory at once, and removes by address.
 * So whoever would remove an entry must first claim it, or might remove its successor.
 */
#pragma once

#include "bpf/connection.h"

/* An entry's `inode` is 0 while it is being made. These two are no file's either. */
#define INODE_CLAIMED (~0ULL)
#define INODE_GONE (~1ULL)

/* About a millisecond's worth. A sweep, which cannot be preempted, keeps a claim for far less. */
#define MAX_LOOKS_AT_CLAIM 65536

/* A Unix socket has no sequence numbers to tell whether it is new. Once this is set, it is. */
bool are_old_sockets_met;

static __always_inline void forget_go_key(void *map, struct go_key key, __u64 id)
{
    const struct connection_reference *reference =
        key.value ? bpf_map_lookup_elem(map, &key) : NULL;

    if (reference && reference->id == id)
        bpf_map_delete_elem(map, &key);
}

static __always_inline void forget_go_keys(struct connection *connection)
{
    forget_go_key(&go_handlers, connection->go_handler, connection->id);
    forget_go_key(&go_addresses, connection->go_local_address, connection->id);
    if (connection->has_go_marks) {
        __u64 id = connection->id;

        bpf_map_delete_elem(&go_marks, &id);
        connection->has_go_marks = false;
    }
}

static __always_inline void forget_keys(struct connection *connection)
{
    forget_go_keys(connection);
    forget_go_key(&tls_sessions, connection->tls_state.session, connection->id);
}

/* Its inode, if the entry is a finished one for that address; or 0. */
static __always_inline __u64 inode_at(const struct connection *connection, __u64 socket)
{
    __u64 inode = connection->inode;

    barrier();
    return connection->socket == socket ? inode : 0;
}

static __always_inline bool claim(struct connection *connection, __u64 inode)
{
    return inode && inode != INODE_CLAIMED &&
           __sync_val_compare_and_swap(&connection->inode, inode, INODE_CLAIMED) == inode;
}

/* For a socket that is gone. If that cannot be reported yet, it is left for the sweep. */
static __always_inline void close_connection(struct connection *connection, __u64 inode)
{
    if (!claim(connection, inode))
        return;

    __u64 socket = connection->socket;

    forget_keys(connection);
    /* Older kernels refuse a removal that has interrupted another change to the map. */
    if (!end_connection(connection, connection->id) || bpf_map_delete_elem(&connections, &socket))
        connection->inode = inode;
}

/* For a claimed entry. An ending that cannot be reported yet waits for the sweep, under its id. */
static __always_inline void set_aside(struct connection *connection)
{
    __u64 key = connection->id;

    forget_keys(connection);
    if (end_connection(connection, key))
        return;
    bpf_map_update_elem(&connections, &key, connection, BPF_NOEXIST);

    struct connection *copy = bpf_map_lookup_elem(&connections, &key);
    __u32 ticket = __sync_lock_test_and_set(&connection->ending_ticket, 0);

    if (!copy) {
        count_trouble(connection->process, TROUBLE_BUFFER_FULL);
        return;
    }
    copy->ending_ticket = ticket;
    copy->socket = key;
    barrier();
    copy->inode = INODE_GONE;
}

struct vacating {
    __u64 socket;
    bool is_fresh_start; /* so that even this socket's own entry must go */
    bool is_done;
};

static long try_to_vacate(__u64 index, struct vacating *vacating)
{
    __u64 socket = vacating->socket;
    struct connection *earlier = bpf_map_lookup_elem(&connections, &socket);
    __u64 inode = earlier ? inode_at(earlier, socket) : 0;

    if (earlier && inode && (vacating->is_fresh_start || inode != socket_inode(socket))) {
        if (!claim(earlier, inode))
            return 0;
        set_aside(earlier);
        if (bpf_map_delete_elem(&connections, &socket)) {
            earlier->inode = inode;
            return 0;
        }
    }
    vacating->is_done = true;
    return 1;
}

/*
 * Two CPUs that meet a socket at once come to share its entry. Each fills it in alike, and `inode`,
 * which tells the hooks that it is ready, comes last.
 */
static __always_inline struct connection *enter_connection(__u64 socket, __u64 process,
                                                           enum role role, bool is_fresh_start)
{
    static const struct connection blank;
    struct vacating vacating = {socket, is_fresh_start};

    bpf_loop(MAX_LOOKS_AT_CLAIM, try_to_vacate, &vacating, 0);

    long failure = vacating.is_done
                       ? bpf_map_update_elem(&connections, &vacating.socket, &blank, BPF_NOEXIST)
                       : -EBUSY;
    struct connection *connection =
        failure && failure != -EEXIST ? NULL : bpf_map_lookup_elem(&connections, &vacating.socket);

    if (!connection) {
        count_trouble(process,
                      failure == -E2BIG ? TROUBLE_CONNECTION_TABLE_FULL : TROUBLE_NO_MEMORY);
        return NULL;
    }
    __sync_val_compare_and_swap(&connection->id, 0, new_id());
    if (!connection->inode)
        connection->ending_ticket = ending_ticket_of(connection->id);
    connection->socket = socket;
    connection->process = process;
    connection->last_active = bpf_ktime_get_ns();
    connection->role = role;
    connection->is_unix = SOCKET_FIELD(socket, __sk_common.skc_family) == AF_UNIX;
    barrier();
    connection->inode = socket_inode(socket) ?: INODE_GONE;
    return connection;
}

/* For a socket that begins to connect or to listen, which it may have tried before. */
static __always_inline struct connection *add_connection(__u64 socket, __u64 process,
                                                         enum role role)
{
    return enter_connection(socket, process, role, true);
}

/*
 * An earlier socket at the address of a Unix client's peer must not be taken for its other end.
 * This makes no claim: the server is just then coming to that entry, and must not have to wait.
 */
static __always_inline void end_predecessor(__u64 peer)
{
    struct connection *earlier = bpf_map_lookup_elem(&connections, &peer);

    if (!earlier)
        return;

    __u64 id = earlier->id;
    barrier();

    __u64 inode = inode_at(earlier, peer);
    if (inode && inode != socket_inode(peer) && !has_closed(peer))
        end_connection(earlier, id);
}

/*
 * Starts to follow an established socket. `sent` and `received` are the bytes that the current
 * system call has just moved, and which are yet to be framed.
 */
__noinline int join_connection(__u64 socket, __u64 process, __u32 sent, __u32 received)
{
    bool is_unix = SOCKET_FIELD(socket, __sk_common.skc_family) == AF_UNIX;
    enum role role = is_unix ? unix_role(socket) : tcp_role(socket);
    struct connection *connection = enter_connection(socket, process, role, false);

    if (!connection)
        return false;
    if (is_unix) {
        connection->framer.joined_late = !are_old_sockets_met;
        connection->was_joined_late = connection->framer.joined_late;
        if (role == ROLE_CLIENT)
            end_predecessor((__u64)UNIX_FIELD(socket, peer));
        return true;
    }

    __u32 origins[2];
    __u32 written = tcp_position(socket, true) - sent;
    __u32 read = tcp_position(socket, false) - received;

    tcp_origins(socket, role, origins);
    connection->positions[REQUESTS] = role == ROLE_CLIENT ? written : read;
    connection->positions[RESPONSES] = role == ROLE_CLIENT ? read : written;
    /* A FIN takes a sequence number too. */
    __u32 slack = SOCKET_STATE(socket) != BPF_TCP_ESTABLISHED;
    connection->framer.joined_late = connection->positions[REQUESTS] - origins[REQUESTS] > slack ||
                                     connection->positions[RESPONSES] - origins[RESPONSES] > slack;
    return true;
}

/* Called at the first use of a socket whose connect() was seen. */
static __always_inline void complete_connecting(struct connection *connection)
{
    tcp_origins(connection->socket, ROLE_CLIENT, connection->positions);
    connection->is_connecting = false;
}

static __always_inline struct connection *meet_connection(__u64 socket, __u64 inode, __u64 process,
                                                          __u32 sent, __u32 received)
{
    struct connection *connection = bpf_map_lookup_elem(&connections, &socket);

    if (connection && connection->inode == inode)
        return connection;
    if (!join_connection(socket, process, sent, received))
        return NULL;
    return bpf_map_lookup_elem(&connections, &socket);
}

/* Follows a socket from before the capture, if its first bytes would not tell all that is needed.
 */
static __always_inline struct connection *adopt_connection(__u64 socket, __u64 process)
{
    bool is_unix = SOCKET_FIELD(socket, __sk_common.skc_family) == AF_UNIX;

    if (SOCKET_STATE(socket) == BPF_TCP_LISTEN)
        return add_connection(socket, process, ROLE_LISTENER);
    if (SOCKET_STATE(socket) != BPF_TCP_ESTABLISHED || (!is_unix && !tcp_may_hold_request(socket)))
        return NULL;

    struct connection *connection = meet_connection(socket, socket_inode(socket), process, 0, 0);
    if (connection && connection->role == ROLE_SERVER && connection->traffic == TRAFFIC_NONE)
        connection->traffic = TRAFFIC_AWAITED;
    return connection;
}
