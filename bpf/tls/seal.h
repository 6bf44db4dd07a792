/*
 * A connection in TLS is sealed: its socket's bytes are of no use. It opens when a probe first
 * gives its plaintext, which from then on takes their place.
 */
#pragma once

#include "bpf/connection_table.h"
#include "bpf/need.h"
#include "bpf/protocol/frame_table.h"
#include "bpf/tls/goroutine.h"

/* Sealed connections, by the fingerprint of what was read from them, or by its goroutine's id. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 2048);
    __type(key, struct go_key);
    __type(value, struct connection_reference);
} tls_reads SEC(".maps");

/* `bytes` is where the transfer starts. An open connection has found its session already. */
static __always_inline void tls_leave_clue(struct connection *connection, struct thread *thread,
                                           __u64 bytes)
{
    const struct transfer *transfer = &thread->transfer;
    struct tls_clue *clue = &thread->tls.clue;

    connection->tls_state.descriptor = transfer->descriptor;
    *clue = (struct tls_clue){0};
    if (connection->tls != TLS_SEALED || connection->tls_state.is_proven)
        return;
    *clue = (struct tls_clue){refer_to(connection), transfer->is_send};

    struct connection_reference reference = refer_to(connection);
    struct go_key key = current_goroutine(thread);
    if (!key.value && !transfer->is_send)
        key.value = tls_fingerprint(bytes, transfer->result);
    if (key.value && transfer->is_send)
        bpf_map_delete_elem(&tls_reads, &key);
    else if (key.value)
        bpf_map_update_elem(&tls_reads, &key, &reference, BPF_ANY);
}

/* For a connection that is found to be in TLS. TLS inside of TLS stays opaque. */
__noinline int tls_seal(struct connection *connection, struct thread *thread)
{
    if (!connection || !thread || connection->tls == TLS_OPEN)
        return 0;
    connection->tls = TLS_SEALED;
    tls_leave_clue(connection, thread,
                   thread->transfer.direction == REQUESTS ? connection->request_buffer : 0);
    return report_need(NEED_TLS);
}

/*
 * TLS may start after a preamble: to a SOCKS proxy, in the PROXY protocol, or by STARTTLS. Only
 * sends are looked at, since a read need not begin where a record does.
 */
static __always_inline void tls_look_for_late_hello(struct connection *connection,
                                                    struct thread *thread, __u64 bytes)
{
    enum tls_message hello = connection->role == ROLE_CLIENT ? TLS_CLIENT_HELLO : TLS_SERVER_HELLO;
    bool is_opaque = connection->traffic == TRAFFIC_OPAQUE;

    if (!thread->transfer.is_send || !(is_opaque || connection->traffic == TRAFFIC_UNCLEAR) ||
        !tls_starts_hello(user_word(bytes), hello))
        return;
    connection->tls_state.has_late_hello = true;
    if (is_opaque) {
        tls_seal(connection, thread);
        connection->is_announced = false;
    }
}

static __always_inline void tls_open(struct connection *connection, const struct thread *thread)
{
    const __u64 *probed_at = LOOKUP(&probed_images, thread->image);
    /* A sealed connection's last activity is its hello. */
    bool is_whole = connection->tls == TLS_SEALED && !connection->framer.joined_late && probed_at &&
                    *probed_at < connection->last_active;

    connection->tls = TLS_OPEN;
    framer_restart(&connection->framer);
    frames_start_over(&connection->framer, &connection->frames);
    connection->framer.joined_late = !is_whole;
    connection->was_joined_late = !is_whole;
    connection->has_had_reply = false;
    connection->traffic = TRAFFIC_NONE;
}
