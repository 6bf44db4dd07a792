/*
 * The hooks of a capture. Each checks the scope before it reads anything, and hands over to the
 * header that knows its subject. docs/architecture.md tells how they fit together.
 */
#include "bpf/kernel.h"

#include "bpf/failed_connect.h"
#include "bpf/logs/hook.h"
#include "bpf/page_cache/hooks.h"
#include "bpf/process.h"
#include "bpf/runtime/go_probes.h"
#include "bpf/runtime/probes.h"
#include "bpf/share_trace_id.h"
#include "bpf/syscall.h"
#include "bpf/tls/probe.h"
#include "bpf/trace_handover.h"
#include "bpf/transfer.h"
#include "bpf/upkeep.h"

/* A tracepoint's context is the array of its arguments. */
#define ARGUMENT(type, index) ((type)arguments[index])

/* The kernel keeps its helpers that read memory for programs under this licence. */
char program_license[] SEC("license") = "GPL";

static __always_inline void note_unread_traffic(struct thread *thread, enum trouble trouble)
{
    introduce_process(thread);
    count_trouble(thread->process, trouble);
}

/* Processes. */

SEC("tp_btf/sched_process_fork")
int on_fork(const __u64 *arguments)
{
    struct task_struct *parent = ARGUMENT(struct task_struct *, 0);
    struct task_struct *child = ARGUMENT(struct task_struct *, 1);
    struct scoped_process *process = process_in_scope(parent);

    if (process)
        pass_on_request(parent, child, process);
    if (child->tgid == parent->tgid)
        return 0;
    if (observer.tgid && (__u32)parent->tgid == observer.tgid) {
        struct scoped_process *command = admit_process(child, NULL, ORIGIN_FORK);

        if (command)
            command->is_of_command = true;
    } else if (process) {
        pass_on_needs(parent, child, process, admit_process(child, process, ORIGIN_FORK));
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(const __u64 *arguments)
{
    struct task_struct *task = ARGUMENT(struct task_struct *, 0);
    struct scoped_process *process = process_in_scope(task);

    if (!process)
        return 0;

    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (thread)
        thread->process = 0;
    report_exit(process);
    process->id = new_id();
    process->image = process->id;
    process->origin = ORIGIN_EXEC;
    process->is_described = false;
    process->needs = 0;
    read_declared_name(process, task, ARGUMENT(struct linux_binprm *, 2));
    describe_process(task, process);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(const __u64 *arguments)
{
    struct task_struct *task = ARGUMENT(struct task_struct *, 0);
    const struct scoped_process *process = find_process(task);

    if (process && task->signal->live.counter == 0) {
        report_exit(process);
        forget_process(task->tgid);
    }
    return 0;
}

/* systemd removes a unit's cgroup when it stops, and makes a new one when it starts again. */
SEC("tp_btf/cgroup_mkdir")
int on_new_cgroup(const __u64 *arguments)
{
    const struct cgroup *cgroup = ARGUMENT(struct cgroup *, 0);
    struct cgroup_place place = {cgroup->self.parent->cgroup->kn->id};
    __u64 id = cgroup->kn->id;
    __u8 present = 1;

    bpf_probe_read_kernel_str(place.name, sizeof(place.name), cgroup->kn->name);
    if (cgroup->root->hierarchy_id == 0 && bpf_map_lookup_elem(&scope_places, &place))
        bpf_map_update_elem(&scope_cgroups, &id, &present, BPF_ANY);
    return 0;
}

/* Makes it the socket of the thread's transfer, if it is of a kind that is followed. */
static __always_inline bool take_socket(struct thread *thread, __u64 socket,
                                        const struct file *file)
{
    if (UNLIKELY(!is_followed_kind(socket))) {
        if (SOCKET_FIELD(socket, sk_protocol) == IPPROTO_MPTCP)
            note_unread_traffic(thread, TROUBLE_MULTIPATH);
        return false;
    }
    introduce_process(thread);
    thread->transfer.socket = socket;
    thread->transfer.inode = INODE_FIELD(file, i_ino);
    return true;
}

/* Bytes, on kernels that have the socket tracepoints. */

/* A call that would block ends its batch. Until there is one, such calls are dropped at once. */
bool are_batches_in_use;

static __always_inline __u64 next_in_batch(struct thread *thread, const struct pt_regs *registers,
                                           long result)
{
    __u64 batch = SYSCALL_ARGUMENT_2(registers);
    __u32 index = thread->batch == batch ? thread->batch_index : 0;
    bool is_last = result <= 0 || index + 1 >= (__u32)SYSCALL_ARGUMENT_3(registers);

    are_batches_in_use = true;
    thread->batch = is_last ? 0 : batch;
    thread->batch_index = index + 1;
    return batch + (__u64)index * MMSGHDR_SIZE;
}

/* One program for sock_send_length and sock_recv_length: two would take twice the cache. */
SEC("raw_tp")
int on_socket_bytes(const __u64 *arguments)
{
    long result = ARGUMENT(int, 1);

    if (!is_worth_observing(result) && !are_batches_in_use)
        return 0;

    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_in_scope(task);
    if (!thread || is_32_bit(task) || leaves_stream_alone(ARGUMENT(__u32, 2)))
        return 0;

    /* io_uring and NFS get here under some other call, whose buffer is none of ours. */
    const struct pt_regs *registers = (struct pt_regs *)bpf_task_pt_regs(task);
    struct socket_call call = decode_call(registers);
    const struct file *file = socket_file(arguments[0]);
    if (call.buffers == BUFFERS_NONE || !file ||
        file_of_descriptor(task, call.descriptor) != file ||
        !take_socket(thread, arguments[0], file))
        return 0;

    __u64 buffers = call.buffers == BUFFERS_BATCH ? next_in_batch(thread, registers, result)
                                                  : SYSCALL_ARGUMENT_2(registers);
    if (!is_worth_observing(result))
        return 0;
    locate_bytes(&thread->transfer, call, buffers, result);
    observe_transfer(thread);
    return 0;
}

static __always_inline int on_connect_result(long result)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = is_32_bit(task) ? NULL : thread_in_scope(task);

    if (!thread)
        return 0;
    introduce_process(thread);
    observe_connect_result(thread, -result);
    return 0;
}

/* Beside the socket tracepoints, where the kernel allows it. */
SEC("fexit/" CONNECT_FUNCTION)
int on_connect_exit(const __u64 *arguments)
{
    return on_connect_result(ARGUMENT(long, 1));
}

/* Bytes, on older kernels: this runs after every system call of every process. */

SEC("tp_btf/sys_exit")
int on_syscall_exit(const __u64 *arguments)
{
    const struct pt_regs *registers = ARGUMENT(struct pt_regs *, 0);
    long result = ARGUMENT(long, 1);

    if (SYSCALL_NUMBER(registers) == SYS_CONNECT)
        return on_connect_result(result);
    if (!is_worth_observing(result))
        return 0;

    struct socket_call call = decode_call(registers);
    if (call.buffers == BUFFERS_NONE || leaves_stream_alone(call.flags))
        return 0;

    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = is_32_bit(task) ? NULL : thread_in_scope(task);
    if (!thread)
        return 0;

    const struct file *file = file_of_descriptor(task, call.descriptor);
    if (!is_socket(file) || !take_socket(thread, file_socket_unchecked(file), file))
        return 0;

    __u64 buffers = SYSCALL_ARGUMENT_2(registers);
    locate_bytes(&thread->transfer, call, buffers, result);
    if (call.buffers == BUFFERS_BATCH && result > 0)
        gather_batch(&thread->transfer, buffers, result);
    observe_transfer(thread);
    return 0;
}

/* Only where trace ids are carried, since it runs before every system call of every process. */
SEC("?tp_btf/sys_enter")
int on_syscall_entry(const __u64 *arguments)
{
    const struct pt_regs *registers = ARGUMENT(struct pt_regs *, 0);
    struct socket_call call = decode_call(registers);

    if (!call.is_send)
        return 0;

    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = is_32_bit(task) ? NULL : thread_in_scope(task);
    const struct file *file = thread ? file_of_descriptor(task, call.descriptor) : NULL;
    if (thread && socket_of_file(file)) {
        introduce_process(thread);
        hand_over_trace(thread, file, call.descriptor, SYSCALL_ARGUMENT_2(registers));
    }
    return 0;
}

/* Its sockets are not covered, which must not pass for silence. User space picks the tracepoint. */
SEC("raw_tp")
int on_io_uring(const __u64 *arguments)
{
    const __u64 socket_operations = 1 << 9 | 1 << 10 | 1 << 13 | 1 << 16 | 1 << 26 | 1 << 27;
    struct thread *thread = thread_in_scope(bpf_get_current_task_btf());

    if (!thread)
        return 0;

    const struct io_kiocb *request = ARGUMENT(struct io_kiocb *, 0);
    __u8 operation = BPF_CORE_READ(request, opcode);
    if (operation < 64 && (socket_operations >> operation & 1))
        note_unread_traffic(thread, TROUBLE_IO_URING);
    return 0;
}

/* Connections. */

/* connect() and listen() get here in the caller's own context. */
static __always_inline void on_open(const struct sock *socket, enum role role)
{
    struct thread *thread = thread_in_scope(bpf_get_current_task_btf());

    if (!thread || !socket->sk_socket->file)
        return;
    introduce_process(thread);

    struct connection *connection = add_connection((__u64)socket, thread->process, role);
    if (!connection)
        return;
    if (role == ROLE_CLIENT) {
        thread->has_sent_syn = true;
        connection->is_connecting = true;
        find_caller(thread, connection, &connection->opener);
    } else if (socket->sk_socket->file->f_flags & O_NONBLOCK) {
        report_need(NEED_EVENT_LOOP);
    }
    announce_traffic(connection, thread, TRAFFIC_NONE);
}

SEC("tp_btf/inet_sock_set_state")
int on_tcp_state(const __u64 *arguments)
{
    const struct sock *socket = ARGUMENT(struct sock *, 0);
    int before = ARGUMENT(int, 1);
    int after = ARGUMENT(int, 2);
    __u64 key = (__u64)socket;

    if (socket->sk_protocol != IPPROTO_TCP)
        return 0;
    if (before == BPF_TCP_CLOSE && (after == BPF_TCP_SYN_SENT || after == BPF_TCP_LISTEN)) {
        on_open(socket, after == BPF_TCP_LISTEN ? ROLE_LISTENER : ROLE_CLIENT);
        return 0;
    }
    if (after != BPF_TCP_CLOSE_WAIT && after != BPF_TCP_CLOSE)
        return 0;

    struct connection *connection = bpf_map_lookup_elem(&connections, &key);
    if (!connection)
        return 0;
    if (before == BPF_TCP_SYN_SENT) {
        /* With no error, the caller gave up waiting, unless it never even got a port. */
        int unanswered = socket->__sk_common.skc_num ? ETIMEDOUT : EADDRNOTAVAIL;

        note_ending(connection, ending_of_error(socket->sk_err ? socket->sk_err : unanswered));
        connection->never_connected = true;
        close_connection(connection, inode_at(connection, key));
    } else if (after == BPF_TCP_CLOSE_WAIT) {
        note_ending(connection, ENDING_PEER_CLOSED);
    } else if (before == BPF_TCP_ESTABLISHED && socket->sk_err) {
        note_ending(connection, ending_of_error(socket->sk_err));
    } else if (before == BPF_TCP_ESTABLISHED) {
        connection->was_aborted = true;
    }
    return 0;
}

SEC("tp_btf/tcp_destroy_sock")
int on_tcp_destroy(const __u64 *arguments)
{
    __u64 socket = arguments[0];
    struct connection *connection = bpf_map_lookup_elem(&connections, &socket);

    if (!connection)
        return 0;
    connection->never_connected = connection->is_connecting && !TCP_FIELD(socket, bytes_acked);
    connection->was_undelivered =
        (__s32)(TCP_FIELD(socket, snd_una) - connection->response_start) <= 0;
    close_connection(connection, inode_at(connection, socket));
    return 0;
}

SEC("uprobe.s")
int on_go_round_trip(const struct pt_regs *registers)
{
    const struct scoped_process *process = find_process(bpf_get_current_task_btf());
    struct go_image *image = process ? go_image_of(process->image) : NULL;

    if (image)
        go_stamp_connection(image, process->id, registers);
    return 0;
}
