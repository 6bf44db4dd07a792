/* What the kernel remembers of processes, threads and connections. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/page_cache/state.h"
#include "bpf/protocol/frame.h"
#include "bpf/protocol/framer.h"
#include "bpf/records.h"

#define MAX_PROCESSES 32768
#define MAX_CONNECTIONS 131072

/* A socket's address finds its connection; the id tells it from a later one at that address. */
struct connection_reference {
    __u64 socket;
    __u64 id;
};

/* A goroutine's id or a Go object's address, which mean something within one process only. */
struct go_key {
    __u64 process;
    __u64 value;
};

#include "bpf/tls/state.h"

/* Hooks run with cold caches, so what every transfer touches comes first, and lies together. */
struct connection {
    __u64 socket;
    __u64 id;
    __u64 inode; /* of the socket's file, which tells that the address has been reused */
    __u64 process;
    __u64 last_active;
    __u32 positions[2];   /* the TCP sequence number that each direction should have next */
    __u32 response_start; /* that of the current response's first byte */
    __u32 ending_ticket;  /* which whoever reports its ending takes, leaving 0 */
    __u16 held_status;    /* of a response that was written to a peer that may have left */
    __u8 role;
    __u8 traffic;
    __u8 tls;
    __u8 ending;
    __u8 runtime; /* whose strands are followed through its transfers, or 0 */
    bool is_unix;
    bool is_connecting; /* it has no positions yet */
    bool is_announced;  /* as it is now */
    bool is_pipelined;  /* its last request came while another was open */
    bool has_stamp;
    bool has_go_marks;
    bool is_multiplexed; /* the goroutine that reads it has held two requests at once */
    __u64 last_response_byte;
    __u64 request_buffer; /* where the current request's first byte was written from */
    __u64 go_reader;     /* the g that read its last request; on a client, its errand's goroutine */
    struct caller stamp; /* of the next request, left by the probe in Go's client */
    struct framer framer;
    struct request_record request; /* the head is gathered in place, and sent from here */

    struct caller opener;
    __u32 calling_thread; /* the only one that has made a request's HTTP/2 call here, or -1 */
    struct go_key go_handler, go_local_address;
    bool was_announced;
    bool has_had_reply; /* before its protocol was known */
    bool was_noticed;
    bool was_undelivered;
    bool was_aborted;
    bool never_connected;
    bool was_joined_late;  /* so its ordinals may differ from the other end's */
    bool has_passed_baton; /* for its next request */
    struct frames frames;
    struct tls_connection tls_state;
};

/* The bytes that one system call moved, and how far they have been framed. */
struct transfer {
    __u64 socket, inode;
    __s64 result;  /* as the system call gives it */
    __u64 left;    /* bytes not yet framed */
    __u64 unseen;  /* of those, how many come first and cannot be read */
    __u64 address; /* the rest of the current buffer */
    __u64 length;
    __u64 vectors;      /* the struct iovec after it */
    __u64 messages;     /* in a batch: the next struct mmsghdr */
    __u64 message_left; /* and the bytes of this one that have not been reached */
    __u64 time;
    __u32 descriptor;
    __u8 direction;
    bool is_send;
    bool is_readable;
    bool does_not_wait;
};

struct thread {
    /* Its process's ids, which spare the hot hooks a look-up. 0 until then, and after an exec. */
    __u64 process, image;
    __u32 id;

    /* The request that it read last, or that its parent was serving. */
    struct connection_reference serving;
    __u32 ordinal;
    __u8 basis;
    bool is_multiplexed; /* it has held two requests at once, so it is not thread-per-request */

    __u8 runtime;              /* set where all of its transfers matter to its strands */
    bool is_process_described; /* or else user space could not place its connections */
    bool awaits_ciphertext;    /* of a write whose session has no socket yet */
    bool has_sent_syn;         /* in its current connect() */

    /* Where sendmmsg() or recvmmsg() stands: the tracepoints fire once a message. */
    __u64 batch;
    __u32 batch_index;

    __u64 answered_at; /* for logs: when it last wrote to its client, until it next waits */

    struct cache_call cache;

    /* Scratch space. Programs can be preempted, so a per-CPU map would not be private. */
    struct transfer transfer;
    struct window window;
    struct connection_record announcement;
    struct frames_record frames;
    struct context_record context;
    struct cache_charge charge;

    struct tls_thread tls;
};

#define GO_MAX_PROCESSORS 256

/* Where the issuing of goroutine ids stood when a connection's last request was read. */
struct go_marks {
    __u64 first_unissued;
    __u32 requests;
    __u32 processor_count;
    __u16 next_ids[GO_MAX_PROCESSORS];
    __u8 ids_left[GO_MAX_PROCESSORS];
};

const volatile struct capture_settings settings;

/* Elements are allocated on demand: a small capture then costs little, and a large one fits. */
#define HASH_MAP(name, key_type, value_type, capacity) \
    struct {                                           \
        __uint(type, BPF_MAP_TYPE_HASH);               \
        __uint(map_flags, BPF_F_NO_PREALLOC);          \
        __uint(max_entries, capacity);                 \
        __type(key, key_type);                         \
        __type(value, value_type);                     \
    } name SEC(".maps")

/* Filled by user space. */
HASH_MAP(scope_pids, __u32, __u8, 4096);
HASH_MAP(scope_cgroups, __u64, __u8, 4096);
HASH_MAP(scope_places, struct cgroup_place, __u8, 1024);
HASH_MAP(go_images, __u64, struct go_image, 4096);

HASH_MAP(processes, __u32, struct scoped_process, MAX_PROCESSES);
HASH_MAP(connections, __u64, struct connection, MAX_CONNECTIONS);
HASH_MAP(troubles, struct trouble_key, __u64, 4096);

/* Inbound connections by the id of the goroutine that reads them, and by their net.Addr. */
HASH_MAP(go_handlers, struct go_key, struct connection_reference, MAX_CONNECTIONS / 2);
HASH_MAP(go_addresses, struct go_key, struct connection_reference, MAX_CONNECTIONS / 2);
HASH_MAP(tls_sessions, struct go_key, struct connection_reference, MAX_CONNECTIONS);
HASH_MAP(go_marks, __u64, struct go_marks, MAX_CONNECTIONS / 2); /* by connection id */

/* Stamps for connections whose socket is out of reach, by the buffer that they are written from. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct go_key);
    __type(value, struct caller);
} go_stamps SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

/* Linux 6.1 takes a map's key from the stack, and not from a global function's argument. */
#define LOOKUP(map, key)                         \
    ({                                           \
        __auto_type key_on_stack = (key);        \
        bpf_map_lookup_elem(map, &key_on_stack); \
    })

__u64 last_id;

static __always_inline __u64 new_id(void)
{
    return __sync_fetch_and_add(&last_id, 1) + 1;
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}
