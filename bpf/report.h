/* The way out of the kernel: a record, or a count of why there is none. */
#pragma once

#include "bpf/state.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096); /* user space sets the size */
} records SEC(".maps");

/* User space drains on a timer, and clears this. A wake-up costs more than a record does. */
bool is_reader_woken;

/* What the `troubles` map had no room for. */
__u64 stray_troubles[TROUBLE_COUNT];

/* Lets user space tell at a glance, between two records, that some may be missing. */
__u64 loss_count;

__noinline int count_trouble(__u64 process, enum trouble trouble)
{
    struct trouble_key key = {process, trouble};
    __u64 zero = 0;
    __u64 *count = bpf_map_lookup_elem(&troubles, &key);

    if (trouble < TROUBLE_IO_URING)
        __sync_fetch_and_add(&loss_count, 1);
    if (!count && process) {
        bpf_map_update_elem(&troubles, &key, &zero, BPF_NOEXIST);
        count = bpf_map_lookup_elem(&troubles, &key);
    }
    __u64 index = masked(trouble, 0xff);

    if (count)
        __sync_fetch_and_add(count, 1);
    else if (index < TROUBLE_COUNT)
        __sync_fetch_and_add(&stray_troubles[index], 1);
    return 0;
}

static __always_inline __u64 wakeup_for(const struct record *record)
{
    /* Asking costs a call, so only some records do. A connection's first is among them. */
    if (record->ordinal % 8 == 0 && !is_reader_woken &&
        bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > settings.wake_threshold) {
        is_reader_woken = true;
        return BPF_RB_FORCE_WAKEUP;
    }
    return BPF_RB_NO_WAKEUP;
}

static __always_inline bool send_record(void *record, __u64 size)
{
    return bpf_ringbuf_output(&records, record, size, wakeup_for(record)) == 0;
}
