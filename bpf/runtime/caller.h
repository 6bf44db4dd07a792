/* Which request is running right now: each runtime's rule, in the order of trying them. */
#pragma once

#include "bpf/runtime/go.h"
#include "bpf/runtime/nginx.h"
#include "bpf/runtime/thread.h"

static __always_inline void begin_request(struct thread *thread, struct connection *inbound)
{
    struct go_image *image = go_image_of(thread->image);

    if (image)
        go_begin_request(image, inbound, thread->transfer.descriptor);
    else
        thread_begin_request(thread, inbound);
}

/* Finds the request on whose behalf the current thread uses an outbound connection. */
__noinline int find_caller(struct thread *thread, struct connection *outbound,
                           struct caller *caller)
{
    if (!thread || !outbound || !caller)
        return 0;

    struct go_image *image = go_image_of(thread->image);
    if (image) {
        if (!go_goroutine_caller(image, thread->process, outbound->is_connecting, caller))
            go_take_buffer_stamp(outbound, caller);
    } else if (!nginx_caller(outbound, caller)) {
        *caller = thread_caller(thread);
    }
    return 0;
}

/* Ties a new thread or process to the request that its parent is serving. */
static __always_inline void pass_on_request(struct task_struct *parent, struct task_struct *child,
                                            const struct scoped_process *process)
{
    struct go_image *image = go_image_of(process->image);
    const struct thread *thread = bpf_task_storage_get(&threads, parent, NULL, 0);
    const struct connection *inbound = NULL;
    struct caller caller = {0};

    if (image && child->tgid != parent->tgid) {
        inbound = go_goroutine_caller(image, process->id, false, &caller);
    } else if (!image && thread) {
        caller = thread_caller(thread);
        inbound = follow(&thread->serving);
    }
    if (!inbound || !caller.connection)
        return;

    struct thread *heir = thread_of(child);
    if (heir) {
        heir->serving = refer_to(inbound);
        heir->ordinal = caller.ordinal;
        heir->basis = BASIS_CHILD_TASK;
    }
}
