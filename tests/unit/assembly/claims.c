/* The coincidences that a real service shows too seldom for a test to wait for. */
#include "assembly/script.h"

#include "bpf/runtime/strand_record.h"

/* Connections. */
enum {
    A = 11,
    B,
    C,
    OUT
};

#define LINEAGE(...) ((struct lineage){{__VA_ARGS__}})

static struct script start(const char *inspector)
{
    struct script script = script_start();

    assembler_add_probe_outcome(script.assembler,
                                &(struct probe_outcome){FRONT, inspector, script.now});
    for (uint64_t id = A; id <= C; id++)
        script_connection(&script, id, FRONT, ROLE_SERVER, id, TRAFFIC_NONE);
    script_connection(&script, OUT, FRONT, ROLE_CLIENT, OUT, TRAFFIC_NONE);
    return script;
}

static uint64_t born(struct script *script)
{
    return (uint64_t)(script->now += MILLISECOND);
}

static void ask(struct script *script, uint64_t inbound, const char *path)
{
    script_request(script, inbound, 0, path, (struct caller){0});
}

static void call(struct script *script, const char *path, struct lineage lineage,
                 struct caller presumed)
{
    struct strand_record record = {next_record(script, RECORD_STRAND, 0, 0), FRONT, presumed,
                                   lineage};
    uint32_t ordinal = (uint32_t)(script->now / MILLISECOND);

    assembler_add_record(script->assembler, &record.record);
    script_request(script, OUT, ordinal, path, (struct caller){lineage.ids[0], 0, presumed.basis});
    script_response(script, OUT, ordinal, 200);
}

static void write_to(struct script *script, uint64_t inbound, struct lineage lineage,
                     struct caller presumed, bool is_first)
{
    struct strand_record record = {next_record(script, RECORD_STRAND, inbound, 0), FRONT, presumed,
                                   lineage, is_first};

    assembler_add_record(script->assembler, &record.record);
}

static void answer(struct script *script, uint64_t inbound, struct lineage lineage,
                   struct caller presumed)
{
    write_to(script, inbound, lineage, presumed, true);
    script_response(script, inbound, 0, 200);
}

#define SERVLET(inbound) ((struct caller){inbound, 0, BASIS_SERVLET_THREAD})
#define POOL(inbound) ((struct caller){inbound, 0, BASIS_POOL_THREAD})
#define CONTEXT ((struct caller){0, 0, BASIS_PYTHON_CONTEXT})
#define CALLBACK(inbound) ((struct caller){inbound, 0, BASIS_NODE_CALLBACK})

TEST(an_asynchronous_request_answered_on_its_own_thread_by_chance_proves_nothing)
{
    struct script script = start("jvm");

    ask(&script, A, "/async");
    ask(&script, B, "/async");
    ask(&script, C, "/plain");

    struct lineage turn = LINEAGE(born(&script)), plain = LINEAGE(born(&script));
    call(&script, "/for-b", turn, SERVLET(A));
    call(&script, "/for-c", plain, SERVLET(C));
    answer(&script, A, turn, POOL(A));
    answer(&script, C, plain, POOL(C));
    script_wait(&script, 100 * MILLISECOND);
    answer(&script, B, LINEAGE(0), POOL(0));
    assert_edges(&script, "front",
                 "front - > 127.0.0.1:2 GET /for-b: unknown ok=1\n"
                 "front GET /plain > 127.0.0.1:2 GET /for-c: exact ok=1\n");
}

TEST(a_stream_that_other_threads_continue_keeps_only_the_calls_before_its_head)
{
    struct script script = start("jvm");

    ask(&script, A, "/events");

    struct lineage turn = LINEAGE(born(&script));
    call(&script, "/before", turn, SERVLET(A));
    write_to(&script, A, turn, POOL(A), true);
    write_to(&script, A, LINEAGE(0), POOL(0), false);
    call(&script, "/after", turn, SERVLET(A));
    write_to(&script, A, turn, POOL(A), false);
    assert_edges(&script, "front",
                 "front GET /events > 127.0.0.1:2 GET /before: exact ok=1\n"
                 "front - > 127.0.0.1:2 GET /after: unknown ok=1\n");
}

TEST(a_task_that_answers_two_requests_speaks_for_neither)
{
    struct script script = start("python");

    ask(&script, A, "/a");
    ask(&script, B, "/b");

    struct lineage batch = LINEAGE(born(&script));
    call(&script, "/for-b", batch, CONTEXT);
    answer(&script, A, batch, CONTEXT);
    script_wait(&script, 200 * MILLISECOND);
    answer(&script, B, batch, CONTEXT);
    assert_edges(&script, "front", "front - > 127.0.0.1:2 GET /for-b: unknown ok=1\n");
}

TEST(a_handler_owns_the_calls_of_a_child_that_answers_for_it)
{
    struct script script = start("python");
    uint64_t server = born(&script);

    ask(&script, A, "/a");

    uint64_t handler = born(&script), application = born(&script), writer = born(&script);
    call(&script, "/by-handler", LINEAGE(handler, server), CONTEXT);
    call(&script, "/by-application", LINEAGE(application, handler, server), CONTEXT);
    call(&script, "/by-server", LINEAGE(server), CONTEXT);
    answer(&script, A, LINEAGE(writer, handler, server), CONTEXT);
    assert_edges(&script, "front",
                 "front GET /a > 127.0.0.1:2 GET /by-handler: exact ok=1\n"
                 "front GET /a > 127.0.0.1:2 GET /by-application: inferred ok=1\n"
                 "front - > 127.0.0.1:2 GET /by-server: unknown ok=1\n");
}

TEST(a_connection_that_waits_for_tls_keeps_its_opener_while_the_task_answers_on)
{
    struct script script = start("python");
    struct lineage task = LINEAGE(born(&script));

    assembler_add_probe_outcome(
        script.assembler, &(struct probe_outcome){FRONT, "openssl", script.now, .opens_tls = true});
    ask(&script, A, "/a");

    struct strand_record opening = {next_record(&script, RECORD_STRAND, 0, 0), FRONT, CONTEXT,
                                    task};
    assembler_add_record(script.assembler, &opening.record);
    script.opener = (struct caller){task.ids[0], 0, BASIS_PYTHON_CONTEXT};
    script_connection(&script, OUT, FRONT, ROLE_CLIENT, OUT, TRAFFIC_OPAQUE);
    for (uint32_t ordinal = 0; ordinal < 60; ordinal++) {
        struct strand_record write = {next_record(&script, RECORD_STRAND, A, ordinal), FRONT,
                                      CONTEXT, task, true};

        assembler_add_record(script.assembler, &write.record);
        script_response(&script, A, ordinal, 200);
        script_request(&script, A, ordinal + 1, "/later", (struct caller){0});
        script_wait(&script, 100 * MILLISECOND);
    }
    assert_edges(&script, "front", "front GET /a > 127.0.0.1:2 -: exact ok=1\n");
}

TEST(a_context_is_not_trusted_without_its_probes)
{
    struct script script = start("openssl");

    ask(&script, A, "/a");

    struct lineage handler = LINEAGE(born(&script));
    call(&script, "/for-a", handler, CONTEXT);
    answer(&script, A, handler, CONTEXT);
    assert_edges(&script, "front", "front - > 127.0.0.1:2 GET /for-a: unknown ok=1\n");
}

TEST(a_queued_call_that_leads_to_another_answer_is_dropped)
{
    struct script script = start("node");

    ask(&script, A, "/a");
    ask(&script, B, "/b");

    uint64_t first = born(&script), second = born(&script);
    call(&script, "/for-a", LINEAGE(first), CALLBACK(A));
    call(&script, "/for-b", LINEAGE(second, first), CALLBACK(A));
    answer(&script, A, LINEAGE(first), CALLBACK(A));
    answer(&script, B, LINEAGE(second, first), CALLBACK(A));
    assert_edges(&script, "front",
                 "front GET /a > 127.0.0.1:2 GET /for-a: inferred ok=1\n"
                 "front - > 127.0.0.1:2 GET /for-b: unknown ok=1\n");
}

TEST(a_stray_call_goes_to_the_one_request_that_it_leads_to)
{
    struct script script = start("node");

    ask(&script, A, "/a");
    ask(&script, B, "/b");
    ask(&script, C, "/c");

    uint64_t immediates = born(&script), own = born(&script), batched = born(&script);
    call(&script, "/for-a", LINEAGE(own, immediates), CALLBACK(0));
    call(&script, "/for-b-and-c", LINEAGE(batched, immediates), CALLBACK(0));
    answer(&script, A, LINEAGE(own, immediates), CALLBACK(0));
    answer(&script, B, LINEAGE(batched, immediates), CALLBACK(0));
    answer(&script, C, LINEAGE(batched, immediates), CALLBACK(0));
    assert_edges(&script, "front",
                 "front GET /a > 127.0.0.1:2 GET /for-a: inferred ok=1\n"
                 "front - > 127.0.0.1:2 GET /for-b-and-c: unknown ok=1\n");
}

TEST(a_call_whose_request_is_never_answered_is_counted_in_the_end)
{
    struct script script = start("python");

    ask(&script, A, "/a");
    call(&script, "/for-a", LINEAGE(born(&script)), CONTEXT);
    script_ending(&script, OUT, (struct ending_record){0});
    script_wait(&script, 10 * SECOND);
    assert_int_equal(assembler_totals(script.assembler).calls, 0);
    script_wait(&script, 30 * SECOND);
    assert_int_equal(assembler_totals(script.assembler).calls, 1);
    assert_edges(&script, "front", "front - > 127.0.0.1:2 GET /for-a: unknown ok=1\n");
}

TEST(a_task_that_has_answered_before_is_not_exact)
{
    struct script script = start("python");
    struct lineage task = LINEAGE(born(&script));

    ask(&script, A, "/order");
    call(&script, "/before", task, CONTEXT);
    answer(&script, A, task, CONTEXT);
    script_wait(&script, 5 * SECOND);
    script_wait(&script, 5 * SECOND);
    script_request(&script, A, 1, "/health", (struct caller){0});
    call(&script, "/after", task, CONTEXT);

    struct strand_record second = {next_record(&script, RECORD_STRAND, A, 1), FRONT, CONTEXT, task,
                                   true};
    assembler_add_record(script.assembler, &second.record);
    assert_edges(&script, "front",
                 "front GET /order > 127.0.0.1:2 GET /before: exact ok=1\n"
                 "front GET /health > 127.0.0.1:2 GET /after: inferred ok=1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            an_asynchronous_request_answered_on_its_own_thread_by_chance_proves_nothing),
        cmocka_unit_test(a_stream_that_other_threads_continue_keeps_only_the_calls_before_its_head),
        cmocka_unit_test(a_task_that_answers_two_requests_speaks_for_neither),
        cmocka_unit_test(a_handler_owns_the_calls_of_a_child_that_answers_for_it),
        cmocka_unit_test(
            a_connection_that_waits_for_tls_keeps_its_opener_while_the_task_answers_on),
        cmocka_unit_test(a_context_is_not_trusted_without_its_probes),
        cmocka_unit_test(a_queued_call_that_leads_to_another_answer_is_dropped),
        cmocka_unit_test(a_stray_call_goes_to_the_one_request_that_it_leads_to),
        cmocka_unit_test(a_call_whose_request_is_never_answered_is_counted_in_the_end),
        cmocka_unit_test(a_task_that_has_answered_before_is_not_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
