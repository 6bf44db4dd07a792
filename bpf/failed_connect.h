/*
 * A connect() that fails before any SYN is sent: to a Unix socket, or for want of a route. No
 * tracepoint is near it, so it is seen only as the system call returns.
 */
#pragma once

#include "bpf/connection_table.h"
#include "bpf/runtime/caller.h"

/* Other errors are the program's own mistakes, or repeat what TCP's state has told. */
static __always_inline bool is_early_failure(int error, bool is_unix)
{
    if (error == EACCES || error == EPERM)
        return true;
    if (is_unix)
        return error == ENOENT || error == ECONNREFUSED || error == EAGAIN;
    return error == ENETUNREACH || error == EHOSTUNREACH || error == EADDRNOTAVAIL;
}

/* The socket has no peer, so the address comes from the caller's struct sockaddr. */
static __always_inline void read_destination(struct connection_record *record, __u64 address,
                                             __u32 size)
{
    __u64 start = user_word(address);
    __u64 path_length = masked(size - sizeof(__u16), 0xff);

    if (record->is_unix && path_length <= UNIX_PATH_SIZE &&
        !bpf_probe_read_user(record->path, path_length, (void *)(address + sizeof(__u16))))
        record->path_length = path_length;
    record->remote_port = bpf_ntohs(start >> 16);
    if ((__u16)start == AF_INET)
        map_ipv4(record->remote_ip, start >> 32);
    if ((__u16)start == AF_INET6)
        bpf_probe_read_user(record->remote_ip, sizeof(record->remote_ip), (void *)(address + 8));
}

__noinline int observe_connect_result(struct thread *thread, int error)
{
    if (!thread)
        return 0;

    bool was_reported = thread->has_sent_syn;
    thread->has_sent_syn = false;
    if (was_reported || !error)
        return 0;

    const struct pt_regs *registers = user_registers();
    __u64 socket = socket_of_file(
        file_of_descriptor(bpf_get_current_task_btf(), SYSCALL_ARGUMENT_1(registers)));
    bool is_unix = socket && SOCKET_FIELD(socket, __sk_common.skc_family) == AF_UNIX;
    struct connection *connection = socket && is_early_failure(error, is_unix)
                                        ? add_connection(socket, thread->process, ROLE_CLIENT)
                                        : NULL;
    if (!connection)
        return 0;
    find_caller(thread, connection, &connection->opener);
    connection->never_connected = true;
    connection->ending =
        is_unix && error != EACCES && error != EPERM ? ENDING_REFUSED : ENDING_UNREACHABLE;

    struct connection_record *record = begin_announcement(connection, thread);
    read_destination(record, SYSCALL_ARGUMENT_2(registers), SYSCALL_ARGUMENT_3(registers));
    if (!send_announcement(connection, record, sizeof(*record)))
        count_trouble(thread->process, TROUBLE_BUFFER_FULL);
    close_connection(connection, inode_at(connection, socket));
    return 0;
}
