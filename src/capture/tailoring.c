#include "capture/tailoring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/capture.skel.h"

static int choose_socket_hooks(struct capture_bpf *programs, const struct kernel_features *features,
                               enum socket_hooks choice, struct error *error)
{
    bool uses_tracepoints = features->has_socket_tracepoints && choice != SOCKET_HOOKS_SYSCALLS;

    if (choice == SOCKET_HOOKS_TRACEPOINTS && !uses_tracepoints)
        return fail(error, "this kernel has no socket tracepoints, which came with Linux 6.3; "
                           "leave --socket-hooks out");
    bpf_program__set_autoload(programs->progs.on_socket_bytes, uses_tracepoints);
    bpf_program__set_autoload(programs->progs.on_connect_exit,
                              uses_tracepoints && features->has_fexit);
    bpf_program__set_autoload(programs->progs.on_syscall_exit, !uses_tracepoints);
    bpf_program__set_autoload(programs->progs.on_io_uring, features->io_uring_tracepoint);
    bpf_program__set_autoload(programs->progs.on_new_cgroup,
                              programs->rodata->settings.has_cgroups);
    return 0;
}

static void choose_subjects(struct capture_bpf *programs, const struct hooks_options *options)
{
    struct bpf_program *const of_calls[] = {
        programs->progs.on_socket_bytes, programs->progs.on_syscall_exit,
        programs->progs.on_connect_exit, programs->progs.on_io_uring,
        programs->progs.on_tcp_state,    programs->progs.on_tcp_destroy,
        programs->progs.adopt_socket,
    };
    struct bpf_program *const of_cache[] = {programs->progs.on_cache_fill,
                                            programs->progs.on_cache_dirty,
                                            programs->progs.on_cache_transfer};
    struct bpf_map *const cache_tables[] = {programs->maps.cache_even, programs->maps.cache_odd,
                                            programs->maps.cache_stretches};

    for (size_t i = 0; options->skips_calls && i < COUNT_OF(of_calls); i++)
        bpf_program__set_autoload(of_calls[i], false);
    for (size_t i = 0; options->meters_cache && i < COUNT_OF(of_cache); i++)
        bpf_program__set_autoload(of_cache[i], true);
    for (size_t i = 0; !options->meters_cache && i < COUNT_OF(cache_tables); i++)
        bpf_map__set_max_entries(cache_tables[i], 1);
    programs->rodata->cache_grouping = options->cache_grouping;
}

void tailoring_size_lru(struct bpf_map *map, uint32_t entries)
{
    bpf_map__set_max_entries(map, entries + 128 * libbpf_num_possible_cpus());
}

int tailoring_configure(struct capture_bpf *programs, const struct hooks_options *options,
                        const struct scope *scope, const struct kernel_features *features,
                        struct error *error)
{
    programs->rodata->settings = (struct capture_settings){
        .wake_threshold = options->buffer_size / 4,
        .all = scope->all,
        .has_cgroups = scope->cgroups.length > 0,
    };
    programs->rodata->has_rdonly_cast = features->has_rdonly_cast;
    bpf_map__set_max_entries(programs->maps.records, options->buffer_size);
    tailoring_size_lru(programs->maps.strands, bpf_map__max_entries(programs->maps.strands));
    tailoring_size_lru(programs->maps.go_stamps, bpf_map__max_entries(programs->maps.go_stamps));
    tailoring_size_lru(programs->maps.tls_reads, bpf_map__max_entries(programs->maps.tls_reads));
    bpf_program__set_autoload(programs->progs.adopt_process, scope_needs_adoption(scope));
    bpf_program__set_autoload(programs->progs.adopt_socket, scope_needs_adoption(scope));
    if (choose_socket_hooks(programs, features, options->socket_hooks, error))
        return -1;
    choose_subjects(programs, options);
    return 0;
}

static int add_to_set(const struct bpf_map *set, const void *key, struct error *error)
{
    const uint8_t present = 1;

    if (bpf_map_update_elem(bpf_map__fd(set), key, &present, BPF_ANY))
        return fail(error, "cannot take more than %u scopes of one kind: %m",
                    bpf_map__max_entries(set));
    return 0;
}

int tailoring_fill_scope(const struct capture_bpf *programs, const struct scope *scope,
                         struct error *error)
{
    BUFFER_EACH(const uint32_t, pid, &scope->pids) {
        if (add_to_set(programs->maps.scope_pids, pid, error))
            return -1;
    }
    BUFFER_EACH(const struct scope_cgroup, cgroup, &scope->cgroups) {
        if (add_to_set(programs->maps.scope_cgroups, &cgroup->id, error) ||
            add_to_set(programs->maps.scope_places, &cgroup->place, error))
            return -1;
    }
    return 0;
}
