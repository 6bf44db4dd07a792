/* Fits the BPF object to one capture: which programs load, its maps' sizes, and its scope. */
#pragma once

#include "capture/hooks.h"
#include "capture/kernel.h"

struct bpf_map;
struct capture_bpf;

/* Leaves room for that many, beside the 128 that each CPU keeps to itself. */
void tailoring_size_lru(struct bpf_map *map, uint32_t entries);

/* Before the programs are loaded. */
int tailoring_configure(struct capture_bpf *programs, const struct hooks_options *options,
                        const struct scope *scope, const struct kernel_features *features,
                        struct error *error);
/* After they are. */
int tailoring_fill_scope(const struct capture_bpf *programs, const struct scope *scope,
                         struct error *error);
