/* The programs that user space runs itself: to switch the hooks on, to adopt, and to sweep. */
#pragma once

#include "bpf/process.h"
#include "bpf/runtime/go_goroutines.h"
#include "bpf/transfer.h"

/* No process is in scope before this, so none is seen by some hooks and not by others. */
SEC("raw_tp")
int switch_on(void *nothing)
{
    meet_observer(bpf_get_current_task_btf());
    return 0;
}

/* Tells user space to drain the buffer, and to adopt again. */
bool is_adoption_unfinished;

static __always_inline bool descends_from_scope_pid(const struct task_struct *task)
{
    for (int depth = 0; depth < 2 * MAX_DEPTH && task->pid; depth++, task = task->real_parent) {
        __u32 pid = visible_pid(task);

        if (bpf_map_lookup_elem(&scope_pids, &pid))
            return true;
    }
    return false;
}

/* Takes in the processes that were running before the hooks were. */
SEC("iter/task")
int adopt_process(struct bpf_iter__task *iterator)
{
    struct task_struct *task = iterator->task;

    if (!task || !task->mm)
        return 0;

    struct scoped_process *process = process_in_scope(task);
    if (!process && task->pid == task->tgid && (__u32)task->tgid != observer.tgid &&
        descends_from_scope_pid(task))
        process = admit_process(task, NULL, ORIGIN_ADOPTED);
    if (process && !process->is_described && !describe_process(task, process))
        is_adoption_unfinished = true;
    return 0;
}

/* Takes in their listeners, and the connections that may hold a request already. */
SEC("iter/task_file")
int adopt_socket(struct bpf_iter__task_file *iterator)
{
    const struct task_struct *task = iterator->task;
    const struct file *file = iterator->file;
    struct scoped_process *process = task && file ? find_process(task) : NULL;
    __u64 socket = process ? socket_of_file(file) : 0;
    struct thread *scratch = socket ? thread_of(bpf_get_current_task_btf()) : NULL;

    if (!process || !scratch)
        return 0;
    if (file_poller(file))
        report_needs(process, task->tgid, 1 << NEED_SOCKETS | 1 << NEED_EVENT_LOOP);

    struct connection *connection = bpf_map_lookup_elem(&connections, &socket);
    if (!connection)
        connection = adopt_connection(socket, process->id);
    if (!connection || connection->is_announced ||
        (connection->role != ROLE_LISTENER && connection->traffic != TRAFFIC_AWAITED))
        return 0;
    scratch->is_process_described = process->is_described;
    if (!announce(connection, scratch))
        is_adoption_unfinished = true;
    return 0;
}

struct sweep {
    __u64 idle_since;
    __u64 is_thorough; /* or else it is for Unix sockets alone */
};

static long sweep_connection(void *map, const __u64 *socket, struct connection *connection,
                             const struct sweep *sweep)
{
    if (!sweep->is_thorough && !connection->is_unix)
        return 0;

    __u64 inode = inode_at(connection, *socket);
    /* TCP may go on sending after close(), and then tells of its end itself. */
    if (connection->last_active < sweep->idle_since && !is_still_open(connection) &&
        (connection->is_unix || *socket == connection->id ||
         SOCKET_STATE(*socket) == BPF_TCP_CLOSE || socket_inode(*socket) ||
         connection->last_active + 60000000000ULL < sweep->idle_since))
        close_connection(connection, inode);
    return 0;
}

/* Ends the connections that have closed unreported, among those idle since the given time. */
SEC("raw_tp")
int sweep(const __u64 *arguments)
{
    struct sweep wanted = {arguments[0], arguments[1]};

    sweep_count++;
    bpf_for_each_map_elem(&connections, sweep_connection, &wanted, 0);
    if (wanted.is_thorough) {
        bpf_for_each_map_elem(&go_goroutines, go_sweep_goroutine, NULL, 0);
        bpf_for_each_map_elem(&tls_go_writes, tls_sweep_go_write, &wanted.idle_since, 0);
    }
    return 0;
}
