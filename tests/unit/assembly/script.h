/* Plays the kernel's part: writes records to an assembler, and spells the edges that result. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "unit.h"

#include "assembly/assembler.h"
#include "topology/rows.h"
#include "util/buffer.h"
#include "util/clock.h"

enum {
    FRONT = 1,
    BACK = 2
};

struct script {
    struct assembler *assembler;
    struct routes *routes;
    struct services *services;
    int64_t now;
    /* Of the connections that are announced next. */
    uint8_t tls;
    struct caller opener;
};

static inline struct record next_record(struct script *script, enum record_kind kind,
                                        uint64_t subject, uint32_t ordinal)
{
    script->now += MILLISECOND;
    return (struct record){kind, ordinal, subject, (uint64_t)script->now};
}

static inline void script_process(struct script *script, uint64_t id, const char *name)
{
    struct process_record record = {next_record(script, RECORD_PROCESS, id, 0), .image = id};

    snprintf(record.executable, sizeof(record.executable), "%s", name);
    assembler_add_process(script->assembler, &record, 0);
}

static inline struct script script_start(void)
{
    struct script script = {NULL, routes_new(ROUTES_DEFAULT_CAP), services_new("/"), SECOND};

    script.assembler = assembler_new(script.routes, script.services, script.now);
    assembler_note_ready(script.assembler, script.now);
    script_process(&script, FRONT, "front");
    script_process(&script, BACK, "back");
    return script;
}

/* FRONT serves 127.0.0.1:1 and BACK 127.0.0.1:2; every client connects to the latter. */
static inline void script_connection(struct script *script, uint64_t id, uint64_t process,
                                     enum role role, uint64_t pair, enum traffic traffic)
{
    struct connection_record record = {
        .record = next_record(script, RECORD_CONNECTION, id, 0),
        .process = process,
        .pair = {pair},
        .local_port = role == ROLE_CLIENT ? 40000 : process,
        .remote_port = role == ROLE_CLIENT ? BACK : 40000,
        .local_ip = {[10] = 0xff, 0xff, 127, 0, 0, 1},
        .remote_ip = {[10] = 0xff, 0xff, 127, 0, 0, 1},
        .role = role,
        .traffic = traffic,
        .tls = script->tls,
        .opener = script->opener,
    };

    assembler_add_record(script->assembler, &record.record);
}

static inline void script_request(struct script *script, uint64_t connection, uint32_t ordinal,
                                  const char *path, struct caller caller)
{
    struct request_record record = {next_record(script, RECORD_REQUEST, connection, ordinal),
                                    .caller = caller, .protocol = PROTOCOL_HTTP,
                                    .thread = connection};

    record.head.used = snprintf(record.head.text, HEAD_TEXT_SIZE, "GET %s HTTP/1.1\r", path);
    record.head.spans[HEAD_TARGET].length = record.head.used;
    assembler_add_record(script->assembler, &record.record);
}

static inline void script_response(struct script *script, uint64_t connection, uint32_t ordinal,
                                   uint32_t status)
{
    struct response_record record = {next_record(script, RECORD_RESPONSE, connection, ordinal),
                                     status};

    assembler_add_record(script->assembler, &record.record);
}

static inline void script_ending(struct script *script, uint64_t connection,
                                 struct ending_record record)
{
    record.record = next_record(script, RECORD_ENDING, connection, record.record.ordinal);
    assembler_add_record(script->assembler, &record.record);
}

static inline void script_wait(struct script *script, int64_t time)
{
    script->now += time;
    assembler_advance(script->assembler, script->now);
}

/* Ends the script. `expected` has a line for each edge of `caller`, or of all for NULL. */
static inline void assert_edges(struct script *script, const char *caller, const char *expected)
{
    CLEANUP(buffer_free) struct buffer found = {0};

    assembler_finish(script->assembler, script->now);

    struct topology *topology = assembler_take(script->assembler, script->now);
    TABLE_EACH(const struct edge_row, edge, &topology->edges) {
        const struct edge_key *key = &edge->key;

        if (caller && strcmp(caller, key->caller) != 0)
            continue;
        buffer_printf(&found, "%s %s > %s %s: %s", key->caller, key->caller_endpoint ?: "-",
                      key->callee, key->callee_endpoint ?: "-",
                      attribution_names[key->attribution]);
        for (size_t i = 0; i < OUTCOME_COUNT; i++) {
            if (edge->tally.outcomes[i])
                buffer_printf(&found, " %s=%d", outcome_names[i], (int)edge->tally.outcomes[i]);
        }
        buffer_append_string(&found, "\n");
    }
    topology_free(topology);
    assembler_free(script->assembler);
    routes_free(script->routes);
    services_free(script->services);
    assert_string_equal(buffer_string(&found), expected);
}
