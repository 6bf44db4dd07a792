/*
 * Finds the socket of a session. Mostly the session holds its descriptor. Where the program moves
 * the ciphertext through OpenSSL's memory, as asyncio does, its bytes are compared with the
 * sockets'. Where it has a transport of its own, as Node.js, curl and HAProxy do, the order of the
 * thread's calls tells. A session's socket is then the one that
 *
 *     1. it reads or writes during a call, or else
 *     2. the thread read just before that call, since an event loop passes on what it has read, or
 *     3. the thread writes just after it, if that is a record of the right length.
 *
 * Once plaintext has passed, a connection is its session's for good.
 */
#pragma once

#include "bpf/runtime/thread.h"
#include "bpf/tls/seal.h"

/* The most that a record adds to its plaintext: an IV, a MAC and padding. The least is a tag. */
#define TLS_MOST_OVERHEAD 96
#define TLS_LEAST_OVERHEAD 16

static __always_inline struct connection *tls_connection_of(__u64 process, __u64 session)
{
    struct go_key key = {process, session};
    const struct connection_reference *reference = bpf_map_lookup_elem(&tls_sessions, &key);
    struct connection *connection = reference ? follow(reference) : NULL;

    return connection && connection->tls_state.session.value == session && is_still_open(connection)
               ? connection
               : NULL;
}

static __always_inline void tls_bind(struct connection *connection, __u64 process, __u64 session)
{
    struct connection_reference reference = refer_to(connection);
    struct go_key key = {process, session};

    forget_go_key(&tls_sessions, connection->tls_state.session, connection->id);
    connection->tls_state.session = key;
    if (bpf_map_update_elem(&tls_sessions, &key, &reference, BPF_ANY))
        count_trouble(process, TROUBLE_NO_MEMORY);
}

static __always_inline struct connection *tls_take_fingerprint(__u64 process, __u64 fingerprint)
{
    struct go_key key = {process, fingerprint};
    const struct connection_reference *reference = bpf_map_lookup_elem(&tls_reads, &key);
    struct connection *connection = reference ? follow(reference) : NULL;

    return connection && !connection->tls_state.is_proven ? connection : NULL;
}

/* Uses up the thread's clue, by the first rule if it `is_from_within`, and else by the second. */
static __always_inline void tls_follow_clue(struct thread *thread, __u64 session,
                                            bool is_from_within)
{
    struct connection_reference *clue = &thread->tls.clue.connection;
    struct connection *hinted = clue->id ? follow(clue) : NULL;

    clue->id = 0;
    if (!hinted || hinted->tls != TLS_SEALED || hinted->tls_state.is_proven)
        return;

    const struct connection *known = tls_connection_of(thread->process, session);
    if (is_from_within || !known || known->tls != TLS_OPEN)
        tls_bind(hinted, thread->process, session);
}

/* Makes the thread's plaintext its transfer. Returns whether it is to be framed. */
__noinline int tls_load_transfer(struct connection *connection, struct thread *thread)
{
    if (!connection || !thread || connection->traffic == TRAFFIC_TUNNEL)
        return false;

    const struct plaintext *plaintext = &thread->tls.plaintext;
    __u64 socket = connection->socket;

    if (connection->tls != TLS_OPEN)
        tls_open(connection, thread);
    thread->transfer = (struct transfer){
        .socket = socket,
        .inode = connection->inode,
        .result = plaintext->length,
        .address = plaintext->address,
        .length = plaintext->length,
        .message_left = plaintext->length,
        .time = plaintext->time,
        .descriptor = connection->tls_state.descriptor,
        .is_send = plaintext->is_send,
        .is_readable = plaintext->address != 0,
    };
    if (!plaintext->is_send)
        thread->transfer.time = connection->is_unix ? bpf_ktime_get_ns() : tcp_time(socket);
    /* Near enough to tell whether a client has acknowledged any of a response. */
    if (!connection->is_unix && connection->role == ROLE_SERVER)
        connection->positions[RESPONSES] =
            tcp_position(socket, true) + (plaintext->is_unsent ? plaintext->length : 0);
    return true;
}

/* Of the window's worth that names a call. */
__noinline __u64 tls_checksum(struct plaintext *plaintext, struct window *window)
{
    __u64 sum = 0;

    if (!plaintext || !window)
        return 0;
    __builtin_memset(window->bytes, 0, WINDOW_SIZE);
    bpf_probe_read_user(window->bytes,
                        masked(smaller(plaintext->length, WINDOW_SIZE) - 1, WINDOW_SIZE - 1) + 1,
                        (void *)plaintext->address);
    for (int at = 0; at < WINDOW_SIZE; at += 8)
        sum = (sum + load_word(&window->bytes[at])) * 0x9e3779b97f4a7c15;
    return sum;
}

/*
 * For plaintext whose session has no socket. A read is lost, and so is a write whose ciphertext has
 * not come by the next such write.
 */
static __always_inline void tls_await_ciphertext(struct thread *thread, __u64 fingerprint)
{
    struct tls_thread *tls = &thread->tls;

    if (!tls->plaintext.is_send || thread->awaits_ciphertext)
        count_trouble(thread->process, TROUBLE_TLS_UNPLACED);
    if (!tls->plaintext.is_send)
        return;
    tls->awaited.checksum = tls_checksum(&tls->plaintext, &thread->window);
    tls->awaited.plaintext = tls->plaintext;
    tls->awaited.plaintext.is_unsent = false;
    tls->awaited.is_go = false;
    tls->awaited.fingerprint = fingerprint;
    thread->awaits_ciphertext = true;
}

/* Go splits a write into records of any size, and its goroutine is proof enough. */
static __always_inline bool tls_is_awaited_ciphertext(const struct thread *thread, __u64 bytes)
{
    const struct tls_awaited *awaited = &thread->tls.awaited;

    if (awaited->fingerprint)
        return awaited->fingerprint == tls_fingerprint(bytes, thread->transfer.result);

    __u64 header = user_word(bytes);
    __u64 overhead =
        tls_record_length(header) - smaller(awaited->plaintext.length, TLS_LONGEST_PLAINTEXT);

    if ((__u8)header != TLS_APPLICATION_DATA || !tls_record_length(header))
        return false;
    return awaited->is_go || (overhead >= TLS_LEAST_OVERHEAD && overhead <= TLS_MOST_OVERHEAD);
}

/* Returns whether the transfer is the awaited ciphertext, and its plaintext is still there. */
static __always_inline bool tls_meet_awaited(struct connection *connection, struct thread *thread,
                                             __u64 bytes)
{
    struct tls_thread *tls = &thread->tls;
    bool is_met = thread->transfer.is_send && connection->tls != TLS_OPEN &&
                  tls_is_awaited_ciphertext(thread, bytes);

    /* Only a fingerprint can wait for its turn. */
    if (!is_met && tls->awaited.fingerprint)
        return false;
    thread->awaits_ciphertext = false;
    if (is_met) {
        tls->plaintext = tls->awaited.plaintext;
        tls_bind(connection, thread->process, tls->plaintext.session);
        connection->tls_state.descriptor = thread->transfer.descriptor;
        if (tls_checksum(&tls->plaintext, &thread->window) == tls->awaited.checksum)
            return true;
    }
    count_trouble(thread->process, TROUBLE_TLS_UNPLACED);
    return false;
}

/* One that is not framed may be in TLS too, from before the capture or after a preamble. */
static __always_inline bool tls_may_matter(const struct connection *connection,
                                           const struct thread *thread)
{
    return connection->tls | thread->awaits_ciphertext | (connection->traffic != TRAFFIC_FRAMED);
}

/* Returns whether there are bytes to frame: it may have put plaintext in place of the socket's. */
__noinline int tls_admit_transfer(struct connection *connection, struct thread *thread)
{
    if (!connection || !thread || thread->tls.is_feeding)
        return true;

    const struct transfer *transfer = &thread->transfer;

    if (transfer->is_send && connection->tls != TLS_OPEN && !thread->awaits_ciphertext)
        tls_resume_go_write(thread);

    __u64 bytes = transfer->length ? transfer->address : user_word(transfer->vectors);
    if (thread->awaits_ciphertext && tls_meet_awaited(connection, thread, bytes))
        return tls_load_transfer(connection, thread);
    if (!connection->tls) {
        tls_look_for_late_hello(connection, thread, bytes);
        return true;
    }
    tls_leave_clue(connection, thread, bytes);
    /* A sealed one goes on as any that is opaque. */
    return connection->tls == TLS_SEALED;
}
