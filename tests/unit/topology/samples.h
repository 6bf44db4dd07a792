/* Made-up traffic that is the same on every run, and a way to compare topologies. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "output/output.h"
#include "topology/map.h"
#include "util/clock.h"

/* 2026-01-05T10:00:00Z */
#define EPOCH (INT64_C(1767607200) * SECOND)

static inline void count_call(struct topology *topology, const struct edge_key *key,
                              const struct sample *sample)
{
    tally_add(&topology_edge(topology, key)->tally, sample);
}

static inline void count_request(struct topology *topology, const char *service,
                                 const char *endpoint, const struct sample *sample)
{
    tally_add(&topology_endpoint(topology, service, endpoint)->tally, sample);
}

static inline uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed >> 33;
}

#define PICK(seed, array) (array)[next_random(seed) % COUNT_OF(array)]

/* Adds one second of traffic, with rows of every kind. Seconds overlap in their keys. */
static inline void add_second(struct topology *topology, int second)
{
    static const char *const services[] = {"front", "back", "在庫"};
    static const char *const endpoints[] = {"GET /a", "POST /b/{id}", NULL};
    static const char *const addresses[] = {"10.0.0.7:80", NULL};
    static const char *const protocols[] = {"http", "fastcgi"};
    uint64_t seed = (uint64_t)second + 1;
    int64_t start = EPOCH + second * SECOND, end = start + SECOND;

    for (int i = 0; i < 200; i++) {
        struct edge_key key = {.caller = PICK(&seed, services)};
        struct sample sample = {.time = start + i * MILLISECOND, .latency = NO_LATENCY};

        key.caller_endpoint = PICK(&seed, endpoints);
        key.callee = PICK(&seed, services);
        key.callee_endpoint = PICK(&seed, endpoints);
        key.protocol = PICK(&seed, protocols);
        key.callee_address = PICK(&seed, addresses);
        key.attribution = next_random(&seed) % ATTRIBUTION_COUNT;
        key.side = next_random(&seed) % SIDE_COUNT;
        sample.outcome = next_random(&seed) % OUTCOME_COUNT;
        if (next_random(&seed) % 3)
            sample.latency = (int64_t)next_random(&seed);
        count_call(topology, &key, &sample);
        if (key.callee_endpoint)
            count_request(topology, key.callee, key.callee_endpoint, &sample);
    }

    struct process_key process = {PICK(&seed, services), EPOCH, 100 + second % 2};
    topology_note_window(topology, start, end);
    topology_note_process(topology, &process,
                          &(struct process_details){"/bin/a", NULL, "go1.26", start, end});
    topology_note_listener(topology, &(struct listener_key){process.service, "[::]:80", 7}, start);
    topology_note_shortfall(topology,
                            &(struct shortfall_key){process, SHORTFALL_GAP, "probe-late", "Late."},
                            0, start, end);
    topology_note_shortfall(topology, &(struct shortfall_key){{0}, SHORTFALL_LOSS, "buffer-full"},
                            3, start, end);
}

/* All that `show` would say of it, less the hosts, which differ between recordings. */
static inline char *describe(const struct topology *topology)
{
    CLEANUP(map_free) struct map map = map_of(topology, &(struct filter){0});
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    buffer_free(&map.hosts);
    BUFFER_EACH(struct listener_row, listener, &map.listeners)
        listener->key.host = NULL;
    print_json(&map, stream);
    fclose(stream);
    return text;
}

#define assert_same_topology(left, right)             \
    do {                                              \
        AUTO_FREE char *left_text = describe(left);   \
        AUTO_FREE char *right_text = describe(right); \
        assert_string_equal(left_text, right_text);   \
    } while (0)

#define AUTO_TOPOLOGY CLEANUP(topology_free_indirect) struct topology
