/*
 * The probe in net/http's client. It may sleep, so it can read constants on pages that the program
 * has not touched yet. net/http builds each request's context as
 *
 *     cancelCtx (the request) -> cancelCtx (the connection) -> valueCtx ("local-addr": net.Addr)
 *
 * and cancels the first when the handler returns. Whatever is derived from it leads back there.
 */
#pragma once

#include "bpf/runtime/go.h"

struct go_context_walk {
    struct go_image *image;
    struct go_interface next;
    __u64 request, connection; /* the two contexts before `next`, where they are cancelCtx */
    __u64 local_address;
    __u32 strangers; /* contexts of other types, in a row */
};

static __always_inline bool go_copy(void *into, __u32 size, __u64 address)
{
    return address && bpf_copy_from_user(into, size, (const void *)address) == 0;
}

/* The key points to a struct that holds its name. */
static __always_inline bool go_is_local_address_key(struct go_image *image, __u64 key)
{
    __u64 string[2];
    __u64 name[2] = {0};

    if (image->local_address_key)
        return key == image->local_address_key;
    return go_copy(string, sizeof(string), key) && string[1] == sizeof("local-addr") - 1 &&
           go_copy(name, sizeof("local-addr") - 1, string[0]) && name[0] == WORD("local-ad") &&
           name[1] == WORD("dr");
}

static long go_step_to_parent(__u64 index, struct go_context_walk *walk)
{
    const struct go_layout *layout = &walk->image->layout;
    __u64 context = walk->next.data;
    __u64 method;

    if (!walk->next.type || !go_copy(&method, 8, walk->next.type + GO_ITAB_VALUE_METHOD) || !method)
        return 1;

    if (method == layout->value_method[GO_CONTEXT_VALUE]) {
        struct {
            struct go_interface parent, key, value;
        } pair;

        if (!go_copy(&pair, sizeof(pair), context))
            return 1;
        if (walk->request && go_is_local_address_key(walk->image, pair.key.data)) {
            walk->image->local_address_key = pair.key.data;
            walk->local_address = pair.value.data;
            return 1;
        }
        *walk = (struct go_context_walk){walk->image, pair.parent};
        return 0;
    }

    bool is_cancel = method == layout->value_method[GO_CONTEXT_CANCEL];
    bool is_timer = method == layout->value_method[GO_CONTEXT_TIMER];
    if (is_timer && layout->timer_points_to_cancel)
        go_copy(&context, 8, context);
    walk->request = is_cancel ? walk->connection : 0;
    walk->connection = is_cancel ? context : 0;
    /* Other types nearly always embed their parent first. If not, the walk ends in nothing. */
    walk->strangers = is_cancel || is_timer ? 0 : walk->strangers + 1;
    return walk->strangers > 4 || !go_copy(&walk->next, sizeof(walk->next), context);
}

static __always_inline struct caller go_context_caller(struct go_image *image, __u64 process,
                                                       __u64 transport_request)
{
    __u64 zero = opaque_zero;
    struct go_context_walk walk = {image, {0}, zero, zero, zero, zero};
    __u64 request;
    __u64 cancelled;

    if (!go_copy(&request, 8, transport_request) ||
        !go_copy(&walk.next, sizeof(walk.next), request + image->layout.request_context))
        return caller_without_request(BASIS_NONE);
    bpf_loop(GO_CONTEXT_DEPTH, go_step_to_parent, &walk, 0);
    if (!walk.local_address)
        return caller_without_request(BASIS_NONE);

    const struct connection *inbound = go_inbound(&go_addresses, process, walk.local_address);
    if (!inbound || inbound->traffic != TRAFFIC_FRAMED || inbound->framer.joined_late ||
        !is_still_open(inbound))
        return caller_without_request(BASIS_UNCLEAR);

    /* The handler may outlive its last byte, but no later request is read until it returns. */
    struct caller caller = {inbound->id, last_request(inbound), BASIS_GO_CONTEXT};
    if (inbound->is_pipelined)
        caller = caller_serving(inbound, BASIS_GO_CONTEXT);
    /* Checked last: if the context is still live now, it was when the ordinal was taken. */
    if (!go_copy(&cancelled, 8, walk.request + image->layout.cancel_context_err) || cancelled)
        return caller_without_request(BASIS_UNCLEAR);
    return caller;
}

/* A net.Conn is a struct that starts with its *netFD, or a wrapper that starts with a net.Conn. */
static __always_inline __s64 go_conn_descriptor(const struct go_layout *layout, __u64 interface)
{
    struct go_interface conn;

    if (!go_copy(&conn, sizeof(conn), interface))
        return -1;
    for (int depth = 0; depth < 4; depth++) {
        __u64 object = conn.data;

        if (!go_copy(&conn, sizeof(conn), object))
            return -1;
        if (!go_is_near(conn.type, object))
            continue;

        struct go_net_fd net_fd;
        __s64 descriptor = go_copy(&net_fd, sizeof(net_fd), conn.type)
                               ? go_net_fd_descriptor(layout, &net_fd)
                               : -1;
        if (descriptor >= 0)
            return descriptor;
        /* Or a wrapper that starts with a *net.TCPConn. */
        conn.data = conn.type;
    }
    return -1;
}

/* Any other wrapper still hands the socket the bytes of persistConn's own bufio.Writer. */
static __always_inline void go_stamp_buffer(__u64 process, __u64 conn, const struct caller *caller)
{
    const __u64 writer_after_conn = 32; /* past tlsState and br */
    const __u64 buffer_in_writer = 16;  /* past err */
    struct go_key buffer = {process};
    __u64 writer;

    if (go_copy(&writer, 8, conn + writer_after_conn) &&
        go_copy(&buffer.value, 8, writer + buffer_in_writer))
        bpf_map_update_elem(&go_stamps, &buffer, caller, BPF_ANY);
}

static __always_inline void go_stamp_connection(struct go_image *image, __u64 process)
{
    const struct go_layout *layout = &image->layout;
    __u64 arguments[2];

    go_read_arguments(layout, arguments);

    struct caller caller = go_context_caller(image, process, arguments[1]);
    if (!caller.connection) {
        struct caller by_goroutine;

        go_goroutine_caller(image, process, false, &by_goroutine);
        /* Whoever carries a finished request's context is at work on that one, or on its own. */
        if (caller.basis == BASIS_NONE || by_goroutine.basis == BASIS_GOROUTINE)
            caller = by_goroutine;
    }

    __u64 conn = arguments[0] + layout->persist_conn_conn;
    __s64 descriptor = go_conn_descriptor(layout, conn);
    if (descriptor < 0) {
        go_stamp_buffer(process, conn, &caller);
        return;
    }

    struct connection *outbound = connection_of_descriptor(descriptor);
    if (!outbound) {
        __u64 socket = socket_of_file(file_of_descriptor(bpf_get_current_task_btf(), descriptor));

        if (socket && join_connection(socket, process, 0, 0))
            outbound = bpf_map_lookup_elem(&connections, &socket);
    }
    if (outbound) {
        outbound->stamp = caller;
        outbound->has_stamp = true;
    }
}
