/*
 * Go's crypto/tls. Read() and Write() each make one call that is given the plaintext, so a probe on
 * that call instruction sees it all, and nothing has to wait for a return.
 */
#pragma once

#include "bpf/runtime/go_client.h"
#include "bpf/tls/session.h"
#include "bpf/tls/sites.h"

struct go_bytes_reader {
    __u64 bytes, length, capacity, position;
};

/* This and the next are global, so that the verifier does not multiply their paths. */
__noinline int go_locate_plaintext(const struct go_layout *layout, enum tls_site site,
                                   struct plaintext *plaintext)
{
    struct go_bytes_reader input = {0};
    __u64 words[8];

    if (!layout || !plaintext)
        return 0;
    go_read_arguments(layout, user_registers(), true, words, 8);
    if (site == TLS_GO_WRITE_RECORD) {
        *plaintext =
            (struct plaintext){words[0], words[2], words[3], bpf_ktime_get_ns(), true, true};
        return 0;
    }
    *plaintext = (struct plaintext){go_saved_receiver(), words[1], words[2]};
    if (site == TLS_GO_READ_INPUT) {
        go_copy(&input, sizeof(input), words[0]);
        plaintext->address = input.bytes + input.position;
        plaintext->length = smaller(input.length - input.position, words[2]);
    }
    return 0;
}

__noinline __s64 go_tls_descriptor(const struct go_layout *layout, __u64 conn, __u64 *net_fd)
{
    return layout && net_fd ? go_conn_descriptor(layout, conn, net_fd) : -1;
}

/* A goroutine's read is a clue for its next probe alone. */
static __always_inline struct connection_reference go_take_last_read(const struct go_image *image,
                                                                     __u64 process)
{
    struct go_key goroutine = {process, current_goroutine_id(image)};
    const struct connection_reference *found = bpf_map_lookup_elem(&tls_reads, &goroutine);
    struct connection_reference read = {0};

    if (found) {
        read = *found;
        bpf_map_delete_elem(&tls_reads, &goroutine);
    }
    return read;
}

/* A tls.Conn starts with its net.Conn, whose socket is in reach unless a strange type wraps it. */
static __always_inline struct connection *go_tls_connection(const struct go_image *image,
                                                            struct thread *thread)
{
    struct tls_thread *tls = &thread->tls;
    __u64 net_fd = 0;
    __s64 descriptor = go_tls_descriptor(&image->layout, tls->plaintext.session, &net_fd);

    tls->clue.connection = go_take_last_read(image, thread->process);
    if (descriptor < 0) {
        if (!tls->plaintext.is_send)
            tls_follow_clue(thread, tls->plaintext.session, false);
        return tls_connection_of(thread->process, tls->plaintext.session);
    }

    struct connection *connection = go_connection_of(descriptor, thread->process);
    if (connection) {
        connection->tls_state.descriptor = descriptor;
        connection->tls_state.go_net_fd = net_fd;
    }
    return connection;
}

/* Returns whether the thread's transfer now holds plaintext. */
__noinline int go_take_plaintext(struct thread *thread, enum tls_site site)
{
    const struct go_image *image = thread ? go_image_of(thread->image) : NULL;

    if (!thread || !image)
        return false;
    go_locate_plaintext(&image->layout, site, &thread->tls.plaintext);
    if (!thread->tls.plaintext.length)
        return false;

    struct connection *connection = go_tls_connection(image, thread);
    if (connection)
        return tls_load_transfer(connection, thread);
    tls_await_ciphertext(thread, 0);
    if (thread->tls.plaintext.is_send)
        tls_park_go_write(image, thread);
    return false;
}
