/*
 * OpenSSL, and the libraries that have its interface. A call's arguments are noted at its entry,
 * and its bytes are taken at its return. Calls nest where a handshake calls back into the program.
 */
#pragma once

#include "bpf/runtime/go_client.h"
#include "bpf/tls/bio.h"
#include "bpf/tls/session.h"
#include "bpf/tls/sites.h"

static __always_inline struct tls_call *openssl_call_at(struct tls_thread *tls, __u32 depth)
{
    return &tls->calls[masked(depth, TLS_MOST_NESTED_CALLS - 1)];
}

/* Looks for the socket of a session that is being called, and returns the kind of its BIOs. */
__noinline int openssl_find_socket(struct thread *thread, __u64 session)
{
    if (!thread)
        return BIO_OTHER;

    struct tls_transport *transport = &thread->tls.transport;
    struct connection *connection = NULL;

    bio_find(transport, session);
    if (transport->kind == BIO_SOCKET) {
        __u32 descriptor = bio_descriptor(transport->reading);

        connection = go_connection_of(descriptor, thread->process);
        if (connection)
            connection->tls_state.descriptor = descriptor;
    } else if (transport->kind == BIO_IN_MEMORY) {
        connection = tls_take_fingerprint(thread->process, bio_fingerprint(transport->reading));
    } else if (!thread->tls.clue.is_send) {
        tls_follow_clue(thread, session, false);
    }
    if (connection) {
        tls_bind(connection, thread->process, session);
        connection->tls_state.is_proven = true;
    }
    return transport->kind;
}

static __always_inline void openssl_push_call(struct tls_thread *tls, enum tls_site site,
                                              const struct pt_regs *registers)
{
    __u64 fourth = C_ARGUMENT_4(registers);
    __u64 fifth = C_ARGUMENT_5(registers);

    /* A call that the stack no longer holds has left by a way that has no probe. */
    for (int i = 0; i < TLS_MOST_NESTED_CALLS && tls->depth; i++)
        tls->depth -=
            openssl_call_at(tls, tls->depth - 1)->stack_pointer <= STACK_POINTER(registers);
    if (tls->depth >= TLS_MOST_NESTED_CALLS)
        tls->depth = 0;

    const struct tls_call *outer = tls->depth ? openssl_call_at(tls, tls->depth - 1) : NULL;
    struct tls_call *call = openssl_call_at(tls, tls->depth++);

    *call = (struct tls_call){
        .session = C_ARGUMENT_1(registers),
        .buffer = C_ARGUMENT_2(registers),
        .count_address = site == TLS_SSL_WRITE_EX2 ? fifth : fourth,
        .stack_pointer = STACK_POINTER(registers),
        .time = bpf_ktime_get_ns(),
        .site = site,
    };
    call->is_repeat = outer && outer->site != site && outer->session == call->session &&
                      outer->buffer == call->buffer;
}

__noinline int openssl_enter(struct thread *thread, enum tls_site site)
{
    if (!thread)
        return 0;

    const struct pt_regs *registers = user_registers();
    __u64 session = C_ARGUMENT_1(registers);
    const struct connection *known = tls_connection_of(thread->process, session);

    /* A new session may take a freed one's address before that one's socket is closed. */
    if (!known || known->tls != TLS_OPEN || site == TLS_SSL_DO_HANDSHAKE)
        openssl_find_socket(thread, session);
    thread->tls.clue.connection.id = 0;
    if (site != TLS_SSL_DO_HANDSHAKE)
        openssl_push_call(&thread->tls, site, registers);
    return 0;
}

static __always_inline __s64 openssl_count(const struct tls_call *call, __u64 result)
{
    if (call->site == TLS_SSL_READ || call->site == TLS_SSL_WRITE)
        return (__s32)result;
    if (call->site == TLS_SSL_SENDFILE)
        return (__s64)result;
    return (__s32)result > 0 ? (__s64)user_word(call->count_address) : 0;
}

/* A thread that was waiting in a read when the probes were placed has not shown its buffer. */
static __always_inline void openssl_note_unseen_call(struct thread *thread, enum tls_site site)
{
    const struct connection *connection = follow(&thread->tls.clue.connection);

    if (site <= TLS_SSL_READ_EX && (__s32)C_RESULT(user_registers()) > 0 && connection &&
        connection->role == ROLE_SERVER)
        count_trouble(thread->process, TROUBLE_TLS_LATE);
    thread->tls.clue.connection.id = 0;
}

/* Returns whether the thread's transfer now holds plaintext. */
__noinline int openssl_return(struct thread *thread, enum tls_site site)
{
    if (!thread)
        return false;

    struct tls_thread *tls = &thread->tls;
    const struct tls_call *call = openssl_call_at(tls, tls->depth - 1);

    if (!tls->depth || call->site != site) {
        openssl_note_unseen_call(thread, site);
        return false;
    }
    tls->depth--;
    if (call->is_repeat)
        return false;
    tls_follow_clue(thread, call->session, true);

    __s64 count = openssl_count(call, C_RESULT(user_registers()));
    if (count <= 0)
        return false;
    tls->plaintext = (struct plaintext){call->session, site == TLS_SSL_SENDFILE ? 0 : call->buffer,
                                        count, call->time, site >= TLS_SSL_WRITE};

    struct connection *connection = tls_connection_of(thread->process, call->session);
    if (connection)
        return tls_load_transfer(connection, thread);

    bool is_in_memory = openssl_find_socket(thread, call->session) == BIO_IN_MEMORY;
    tls_await_ciphertext(thread, is_in_memory ? bio_fingerprint(tls->transport.writing) : 0);
    return false;
}
