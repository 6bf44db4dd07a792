#include "capture/log_hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/automaton.h"
#include "bpf/capture.skel.h"
#include "capture/tailoring.h"

#define REMEMBERED_FILES 1024

void log_hook_configure(struct capture_bpf *programs, bool is_on, const struct buffer *patterns)
{
    uint32_t count = (uint32_t)BUFFER_COUNT(patterns, struct automaton);

    bpf_program__set_autoload(programs->progs.on_log_write, is_on);
    bpf_map__set_autocreate(programs->maps.log_scratch, is_on);
    bpf_map__set_autocreate(programs->maps.log_patterns, is_on);
    bpf_map__set_autocreate(programs->maps.log_files, is_on);
    programs->rodata->log_pattern_count = count;
    if (!count)
        return;
    bpf_map__set_max_entries(programs->maps.log_patterns, count);
    tailoring_size_lru(programs->maps.log_files, REMEMBERED_FILES);
}

int log_hook_fill(const struct capture_bpf *programs, const struct buffer *patterns,
                  struct error *error)
{
    for (uint32_t i = 0; i < BUFFER_COUNT(patterns, struct automaton); i++) {
        if (bpf_map_update_elem(bpf_map__fd(programs->maps.log_patterns), &i,
                                &BUFFER_ITEMS(patterns, struct automaton)[i], BPF_ANY))
            return fail(error, "cannot give the kernel the globs of --log-file: %m");
    }
    return 0;
}
