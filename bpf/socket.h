/* Facts about a socket. Its address may be stale, so every read is a guarded one. */
#pragma once

#include "bpf/state.h"

#define TCP_FIELD(socket, field) KERNEL_FIELD(struct tcp_sock, socket, field)
#define UNIX_FIELD(socket, field) KERNEL_FIELD(struct unix_sock, socket, field)
#define SOCKET_FIELD(socket, field) KERNEL_FIELD(struct sock, socket, field)
#define FILE_FIELD(open_file, field) KERNEL_FIELD(struct file, open_file, field)
#define INODE_FIELD(open_file, field) \
    KERNEL_FIELD(struct inode, FILE_FIELD(open_file, f_inode), field)
#define SOCKET_STATE(socket) SOCKET_FIELD(socket, __sk_common.skc_state)

static __always_inline bool is_followed_kind(__u64 socket)
{
    __u16 family = SOCKET_FIELD(socket, __sk_common.skc_family);

    if (SOCKET_FIELD(socket, sk_type) != SOCK_STREAM)
        return false;
    return family == AF_UNIX || ((family == AF_INET || family == AF_INET6) &&
                                 SOCKET_FIELD(socket, sk_protocol) == IPPROTO_TCP);
}

static __always_inline struct file *file_of_descriptor(const struct task_struct *task,
                                                       __u32 descriptor)
{
    const struct fdtable *table = task->files->fdt;
    __u64 files = (__u64)table->fd;

    return descriptor < table->max_fds ? (struct file *)kernel_word(files + descriptor * 8ULL)
                                       : NULL;
}

static __always_inline __u64 file_socket_unchecked(const struct file *file)
{
    return (__u64)KERNEL_FIELD(struct socket, FILE_FIELD(file, private_data), sk);
}

static __always_inline bool is_socket(const struct file *file)
{
    return file && (INODE_FIELD(file, i_mode) & S_IFMT) == S_IFSOCK;
}

/* The TCP or Unix stream socket behind a file, or 0. */
static __always_inline __u64 socket_of_file(const struct file *file)
{
    if (!is_socket(file))
        return 0;

    __u64 socket = file_socket_unchecked(file);
    return is_followed_kind(socket) ? socket : 0;
}

static __always_inline const struct file *socket_file(__u64 socket)
{
    const struct socket *wrapper = SOCKET_FIELD(socket, sk_socket);

    return wrapper ? KERNEL_FIELD(struct socket, wrapper, file) : NULL;
}

/* 0 once the program has closed it. */
static __always_inline __u64 socket_inode(__u64 socket)
{
    const struct file *file = socket_file(socket);

    return file ? INODE_FIELD(file, i_ino) : 0;
}

/* A socket that waits to be accepted has no file either, but has not been shut down. */
static __always_inline bool has_closed(__u64 socket)
{
    return SOCKET_FIELD(socket, sk_shutdown) == (RCV_SHUTDOWN | SEND_SHUTDOWN);
}

/* The file's entry in an epoll set, or NULL. */
static __always_inline const struct epitem *file_poller(const struct file *file)
{
    const struct hlist_head *pollers = FILE_FIELD(file, f_ep);
    const struct hlist_node *first =
        pollers ? KERNEL_FIELD(struct hlist_head, pollers, first) : NULL;

    return first ? KERNEL_CONTAINER(first, struct epitem, fllink) : NULL;
}

/*
 * The role comes from the socket and never from the bytes, so that joining in the middle of a
 * response cannot swap the ends. An accepted socket is a copy of its listener.
 */
static __always_inline enum role tcp_role(__u64 socket)
{
    if (SOCKET_FIELD(socket, sk_max_ack_backlog))
        return ROLE_SERVER;

    /* A backlog may be 0. Only the end that connects counts its SYN among the bytes it sent. */
    __u32 numbers =
        TCP_FIELD(socket, snd_nxt) - TCP_FIELD(socket, snd_una) + TCP_FIELD(socket, bytes_acked);
    __u32 data = TCP_FIELD(socket, bytes_sent) - TCP_FIELD(socket, bytes_retrans);
    return numbers == data ? ROLE_SERVER : ROLE_CLIENT;
}

/* An accepted socket shares its listener's address, and a client seldom has one. */
static __always_inline enum role unix_role(__u64 socket)
{
    const struct sock *peer = UNIX_FIELD(socket, peer);
    const struct unix_address *address = UNIX_FIELD(socket, addr);

    if (!address)
        return ROLE_CLIENT;
    if (!UNIX_FIELD(peer, addr))
        return ROLE_SERVER;
    return KERNEL_FIELD(struct unix_address, address, refcnt.refs.counter) > 1 ? ROLE_SERVER
                                                                               : ROLE_CLIENT;
}

/* The sequence number of each direction's first byte. Both ends agree on them, even across NAT. */
static __always_inline void tcp_origins(__u64 socket, enum role role, __u32 origins[2])
{
    __u32 sent = 0;
    __u32 received = 0;

    /* The socket is not locked, so each pair of counters is read until it has stood still. */
    for (int attempt = 0; attempt < 4; attempt++) {
        __u32 next_sent = TCP_FIELD(socket, snd_una) - TCP_FIELD(socket, bytes_acked);
        __u32 next_received = TCP_FIELD(socket, rcv_nxt) - TCP_FIELD(socket, bytes_received);

        if (next_sent == sent && next_received == received)
            break;
        sent = next_sent;
        received = next_received;
    }
    origins[REQUESTS] = role == ROLE_CLIENT ? sent + 1 : received;
    origins[RESPONSES] = role == ROLE_CLIENT ? received : sent;
}

/* The sequence number after the last byte that the program has written or read. */
static __always_inline __u32 tcp_position(__u64 socket, bool is_send)
{
    return is_send ? TCP_FIELD(socket, write_seq) : TCP_FIELD(socket, copied_seq);
}

/* When its last packet came or went. The stack has just read the clock, so a hook need not. */
static __always_inline __u64 tcp_time(__u64 socket)
{
    return TCP_FIELD(socket, tcp_mstamp) * 1000;
}

/* Whether it is an accepted socket whose last bytes came in. */
static __always_inline bool tcp_may_hold_request(__u64 socket)
{
    if (tcp_role(socket) != ROLE_SERVER)
        return false;
    if (!TCP_FIELD(socket, bytes_sent))
        return TCP_FIELD(socket, bytes_received) > 0;
    /* These count jiffies. Within one, either may have come last, which matters if it was just now.
     */
    __u32 received = TCP_FIELD(socket, inet_conn.icsk_ack.lrcvtime);
    __s32 order = (__s32)(received - TCP_FIELD(socket, lsndtime));
    return order > 0 || (order == 0 && (__u32)bpf_jiffies64() - received < 16);
}

static __always_inline void map_ipv4(__u8 ip[16], __be32 ipv4)
{
    store_word(ip, 0);
    store_word(ip + 8, (__u64)ipv4 << 32 | 0xffff0000);
}

static __always_inline void describe_tcp(struct connection_record *record, __u64 socket)
{
    const struct sock *sock = (const struct sock *)socket;

    record->local_port = SOCKET_FIELD(socket, __sk_common.skc_num);
    record->remote_port = bpf_ntohs(SOCKET_FIELD(socket, __sk_common.skc_dport));
    if (SOCKET_FIELD(socket, __sk_common.skc_family) == AF_INET) {
        map_ipv4(record->local_ip, SOCKET_FIELD(socket, __sk_common.skc_rcv_saddr));
        map_ipv4(record->remote_ip, SOCKET_FIELD(socket, __sk_common.skc_daddr));
    } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        bpf_core_read(record->local_ip, 16, &sock->__sk_common.skc_v6_rcv_saddr);
        bpf_core_read(record->remote_ip, 16, &sock->__sk_common.skc_v6_daddr);
    }
}

/* Each end pins the other, so no two live connections have the same two addresses. */
static __always_inline void describe_unix(struct connection_record *record, __u64 socket)
{
    __u64 peer = (__u64)UNIX_FIELD(socket, peer);
    __u64 accepted = record->role == ROLE_CLIENT ? peer : socket;
    const struct unix_address *address = UNIX_FIELD(accepted, addr);
    const char *name = (const char *)address + bpf_core_field_offset(struct unix_address, name);
    __u64 length = BPF_CORE_READ(address, len) - sizeof(__u16);

    record->pair[0] = record->role == ROLE_CLIENT ? socket : peer;
    record->pair[1] = accepted;
    if (length > UNIX_PATH_SIZE)
        length = 0;
    record->path_length = length;
    bpf_probe_read_kernel(record->path, length, name + sizeof(__u16));
}
