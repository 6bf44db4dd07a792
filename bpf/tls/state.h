/* What a connection and a thread remember of TLS. A session is the library's own object for one. */
#pragma once

#include "bpf/kernel.h"

#define TLS_MOST_NESTED_CALLS 4

struct tls_connection {
    struct go_key session;
    __u64 go_net_fd; /* which a search of the stack would not find */
    __u32 descriptor;
    bool is_proven;      /* to be that session's, by more than the order of calls */
    bool has_late_hello; /* after bytes in no known protocol */
};

/* Bytes that a session has decrypted, or is given to encrypt. */
struct plaintext {
    __u64 session;
    __u64 address; /* 0 if they come from a file */
    __u64 length;
    __u64 time; /* at which a write began */
    bool is_send;
    bool is_unsent; /* their ciphertext is yet to be written */
};

/* A socket call that moved ciphertext. */
struct tls_clue {
    struct connection_reference connection; /* its id is 0 for none */
    bool is_send;
};

/* A call into OpenSSL that has not returned. */
struct tls_call {
    __u64 session, buffer, count_address;
    __u64 stack_pointer, time;
    __u32 site;
    bool is_repeat; /* of the call around it, under another of the library's names */
};

/* A session's BIOs, each by the address of its method. */
struct tls_transport {
    __u64 session, reading, writing;
    __u32 kind;
};

/* A write whose session has no socket yet. */
struct tls_awaited {
    struct plaintext plaintext;
    __u64 checksum;    /* of its start, since the program is free to reuse the buffer */
    __u64 fingerprint; /* that its ciphertext will have; 0 where it is not known */
    bool is_go;
};

struct tls_thread {
    struct plaintext plaintext;
    bool is_feeding; /* the transfer is a probe's */
    __u32 depth;
    struct tls_clue clue;
    struct tls_call calls[TLS_MOST_NESTED_CALLS];
    struct tls_transport transport;
    struct tls_awaited awaited;
};

/* A word that is random both in a hello and in an encrypted record, or 0 if they are too short. */
static __always_inline __u64 tls_fingerprint(__u64 address, __u64 length)
{
    const __u64 after_header_and_nonce = 13;

    return length >= after_header_and_nonce + 8 ? user_word(address + after_header_and_nonce) : 0;
}
