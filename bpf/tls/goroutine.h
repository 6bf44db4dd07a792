/*
 * A goroutine may change threads between a probe and its socket call. So where the order of calls
 * must tell a session's socket, Go's half of it is kept by goroutine.
 */
#pragma once

#include "bpf/runtime/go.h"

/* Writes whose sessions have no socket yet, by the id of their goroutine. */
HASH_MAP(tls_go_writes, struct go_key, struct tls_awaited, 4096);

/* Unlike its address, this is never reused. */
static __always_inline __u64 current_goroutine_id(const struct go_image *image)
{
    return user_word(go_current_g(&image->layout) + image->layout.goroutine_id);
}

/* Its value is 0 outside of Go. */
static __always_inline struct go_key current_goroutine(const struct thread *thread)
{
    const struct go_image *image = go_image_of(thread->image);

    return (struct go_key){thread->process, image ? current_goroutine_id(image) : 0};
}

/* Takes the thread's awaited write along. The one before it, if any, has had no ciphertext. */
static __always_inline void tls_park_go_write(const struct go_image *image, struct thread *thread)
{
    struct go_key goroutine = {thread->process, current_goroutine_id(image)};
    struct tls_awaited parked = thread->tls.awaited;

    thread->awaits_ciphertext = false;
    parked.is_go = true;
    if (!bpf_map_delete_elem(&tls_go_writes, &goroutine))
        count_trouble(thread->process, TROUBLE_TLS_UNPLACED);
    if (bpf_map_update_elem(&tls_go_writes, &goroutine, &parked, BPF_ANY))
        count_trouble(thread->process, TROUBLE_TLS_UNPLACED);
}

/* Gives the goroutine's awaited write, if it has one, to the thread that it is on now. */
__noinline int tls_resume_go_write(struct thread *thread)
{
    if (!thread)
        return 0;

    struct go_key goroutine = current_goroutine(thread);
    const struct tls_awaited *parked =
        goroutine.value ? bpf_map_lookup_elem(&tls_go_writes, &goroutine) : NULL;

    if (parked) {
        thread->tls.awaited = *parked;
        thread->awaits_ciphertext = !bpf_map_delete_elem(&tls_go_writes, &goroutine);
    }
    return 0;
}

/* Gives up on a write whose ciphertext has reached no socket by that time. */
static long tls_sweep_go_write(void *map, const struct go_key *key, struct tls_awaited *parked,
                               const __u64 *deadline)
{
    struct go_key goroutine = *key;

    if (parked->plaintext.time < *deadline && !bpf_map_delete_elem(&tls_go_writes, &goroutine))
        count_trouble(goroutine.process, TROUBLE_TLS_UNPLACED);
    return 0;
}
