/* Hands a caller's trace id to the server, before a request's first byte can reach it. */
#pragma once

#include "bpf/connection_table.h"
#include "bpf/syscall.h"
#include "bpf/trace_ids.h"

/* Any connection will do for a strand: all that matters is that the kernel cannot tell. */
#define SOME_STRAND ((struct caller){1, 0, BASIS_FIRST_OF_STRANDS})

/* Foretells find_caller()'s answer, which reports strands and uses stamps up. */
__noinline int foresee_caller(struct thread *thread, struct connection *outbound, __u32 descriptor,
                              __u64 buffer, struct caller *caller)
{
    if (!thread || !outbound || !caller)
        return 0;

    struct go_key key = {thread->process, buffer};
    const struct caller *stamp =
        outbound->has_stamp ? &outbound->stamp : bpf_map_lookup_elem(&go_stamps, &key);
    struct runtime_layout *layout = runtime_layout_of(thread);

    if (stamp) {
        *caller = *stamp;
    } else if (layout && layout->runtime == RUNTIME_HAPROXY) {
        *caller = haproxy_caller(&layout->haproxy, outbound, descriptor);
    } else if (layout || go_image_of(thread->image) || !nginx_caller(outbound, caller)) {
        find_running_request(thread->process, thread->image, caller);
        if (layout && caller->basis == BASIS_NONE)
            *caller = SOME_STRAND;
    }
    return 0;
}

static __always_inline bool may_begin_request(const struct connection *connection,
                                              const struct thread *thread)
{
    const struct framer *framer = &connection->framer;

    if (connection->role != ROLE_CLIENT)
        return false;
    /* OpenSSL's first plaintext is reported only after its ciphertext has left. */
    if (connection->tls == TLS_SEALED)
        return thread->tls.depth;
    return connection->traffic < TRAFFIC_OPAQUE && framer->protocol <= PROTOCOL_FASTCGI &&
           framer_open_requests(framer) == 0 && !framer->streams[REQUESTS].skip &&
           stream_is_between_messages(&framer->streams[REQUESTS]);
}

/* For a system call that is about to write to that socket. */
static __always_inline void hand_over_trace(struct thread *thread, const struct file *file,
                                            __u32 descriptor, __u64 buffer)
{
    __u64 socket = file_socket_unchecked(file);
    struct caller caller = {0};

    /* A socket that is still connecting, or whose peer has gone, has no other end to tell. */
    if (SOCKET_STATE(socket) != BPF_TCP_ESTABLISHED)
        return;

    struct connection *connection =
        meet_connection(socket, INODE_FIELD(file, i_ino), thread->process, 0, 0);
    if (!connection || !may_begin_request(connection, thread))
        return;
    foresee_caller(thread, connection, descriptor, buffer, &caller);
    pass_baton(wire_identity(socket, ROLE_CLIENT, connection->is_unix), &caller);
    connection->has_passed_baton = true;
}
