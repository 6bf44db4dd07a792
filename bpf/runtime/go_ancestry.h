/*
 * Tells a goroutine that the open request started from one that an earlier request on the same
 * connection left behind. Both have the same parent, and Go keeps no time of birth. But ids come in
 * batches of 16, a batch to each processor, so the processors' next ids at the start of a request
 * divide all ids into older and newer.
 */
#pragma once

#include "bpf/connection_table.h"

/* Marking costs a read for each processor, so it stops in a process that has no use for it. */
#define GO_MARKING_TRIAL 1000

struct go_marking {
    const struct go_layout *layout;
    struct go_marks *marks;
    __u64 processors;
};

static long go_mark_processor(__u64 index, struct go_marking *marking)
{
    __u64 processor = user_word(marking->processors + (__u64)(__u32)index * 8);
    __u64 slot = masked(index, GO_MAX_PROCESSORS - 1);
    struct go_marks *marks = marking->marks;
    struct {
        __u64 next, end;
    } batch;

    bpf_probe_read_user(&batch, sizeof(batch),
                        (void *)(processor + marking->layout->processor_next_id));
    marks->next_ids[slot] = batch.next;
    marks->ids_left[slot] = batch.next < batch.end ? batch.end - batch.next : 0;
    if (batch.end > marks->first_unissued)
        marks->first_unissued = batch.end;
    return 0;
}

static __always_inline void go_mark_request(struct go_image *image, struct connection *inbound)
{
    static const struct go_marks blank;
    __u64 id = inbound->id;
    struct {
        __u64 items, length;
    } processors;

    if (!image->layout.processors ||
        (!image->uses_ancestry && image->marked_requests >= GO_MARKING_TRIAL))
        return;
    if (!image->uses_ancestry)
        image->marked_requests++;
    if (!inbound->has_go_marks)
        inbound->has_go_marks = !bpf_map_update_elem(&go_marks, &id, &blank, BPF_ANY);

    struct go_marks *marks = bpf_map_lookup_elem(&go_marks, &id);
    bpf_probe_read_user(&processors, sizeof(processors), (void *)image->layout.processors);
    if (!marks || processors.length > GO_MAX_PROCESSORS)
        return;

    struct go_marking marking = {&image->layout, marks, processors.items};
    bpf_loop(processors.length, go_mark_processor, &marking, 0);
    marks->processor_count = processors.length;
    marks->requests = inbound->framer.streams[REQUESTS].messages;
}

/* Global, so that the verifier checks its loop once. */
__noinline int go_is_newer_than_marks(struct go_marks *marks, __u64 goroutine)
{
    if (!marks || !marks->processor_count)
        return false;
    if (goroutine >= marks->first_unissued)
        return true;
    /* Only the low bits are kept. */
    if (marks->first_unissued - goroutine > 0xffff)
        return false;
    for (__u32 i = 0; i < GO_MAX_PROCESSORS && i < masked(marks->processor_count, 0xffff); i++) {
        if ((__u16)(goroutine - marks->next_ids[i]) < marks->ids_left[i])
            return true;
    }
    return false;
}

/* Whether a child of the connection's handler began after its last request was read. */
static __always_inline bool go_began_in_last_request(struct go_image *image,
                                                     const struct connection *inbound,
                                                     __u64 goroutine, bool is_dialing)
{
    struct go_marks *marks = LOOKUP(&go_marks, inbound->id);

    if (!is_dialing && !image->uses_ancestry)
        image->uses_ancestry = true;
    if (marks && marks->requests == inbound->framer.streams[REQUESTS].messages)
        return go_is_newer_than_marks(marks, goroutine);
    /* net/http dials on a new goroutine, and at once. */
    return is_dialing;
}

/* Nothing finds a goroutine by its id but a search of all. These bound one, and a process's all. */
#define GO_MOST_SEARCHED 8192
#define GO_SEARCH_BUDGET (2 << 20)
#define GO_MAIN_GOROUTINE 1

struct go_parent_search {
    __u64 next; /* in runtime.allgs */
    __u64 id_offset, id;
    __u64 found;
};

static long go_check_goroutine(__u64 index, struct go_parent_search *search)
{
    __u64 g = user_word(search->next);

    search->next += 8;
    if (user_word(g + search->id_offset) != search->id)
        return 0;
    search->found = g;
    return 1;
}

/* The parent's runtime.g, which stays as it was after it ends, until it is reused; or 0. */
__noinline __u64 go_search_for_parent(struct go_image *image, __u64 g)
{
    if (!image || !image->layout.goroutines || image->searched > GO_SEARCH_BUDGET)
        return 0;

    const struct go_layout *layout = &image->layout;
    struct go_parent_search search = {user_word(layout->goroutines), layout->goroutine_id,
                                      user_word(g + layout->goroutine_parent), opaque_zero};
    __u64 count = user_word(layout->goroutines + 8);

    if (search.id > GO_MAIN_GOROUTINE)
        image->searched +=
            bpf_loop(smaller(count, GO_MOST_SEARCHED), go_check_goroutine, &search, 0);
    return search.found;
}
