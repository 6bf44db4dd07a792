#include "framing/wire.h"

#include <http_parser.h>

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define EMPTY(status) "HTTP/1.1 " #status " Reason\r\nContent-Length: 0\r\n\r\n"

static void check(const char *requests, const char *responses, const char *expected)
{
    assert_found(text_of(requests), text_of(responses), expected);
}

TEST(keeps_method_path_and_host_alone)
{
    check("POST /a/b?token=secret HTTP/1.1\r\nCookie: c\r\nhOsT:  shop:80 \r\nHostile: no\r\n"
          "content-LENGTH: 3\r\n\r\nabc",
          "HTTP/1.0 404 Not Found\r\nContent-Length:2\r\n\r\nno", "POST /a/b @shop:80; 404; ");
}

TEST(takes_bare_line_feeds_and_blank_lines)
{
    check("\r\nGET /a HTTP/1.0\nHost: h\n\n\r\n" GET("/b"), "HTTP/1.1 204\n\n" EMPTY(200),
          "GET /a @h; GET /b; 204; 200; ");
}

TEST(passes_over_interim_responses)
{
    check(GET("/a"),
          "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" EMPTY(500),
          "GET /a; 500; ");
}

TEST(knows_which_responses_have_no_body)
{
    check("HEAD /a HTTP/1.1\r\n\r\n" GET("/b") GET("/c"),
          "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"
          "HTTP/1.1 304 Same\r\nTransfer-Encoding: chunked\r\n\r\n" EMPTY(201),
          "HEAD /a; GET /b; GET /c; 200; 304; 201; ");
}

TEST(finds_no_request_in_a_body)
{
    check("POST /a HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: gzip, Chunked \r\n\r\n"
          "13;x=y\r\n" GET("/x") "\r\n0\r\nContent-Length: 5\r\n\r\n"
                                 "PUT /b HTTP/1.1\r\nContent-Length: 19\r\n\r\n" GET("/y")
                                     GET("/c"),
          "", "POST /a; PUT /b; GET /c; ");
}

TEST(a_response_with_no_length_runs_until_close)
{
    struct wire wire = {.piece = 7};

    wire_play(&wire, REQUESTS, text_of(GET("/a")));
    wire_play(&wire, RESPONSES, text_of("HTTP/1.0 503 Busy\r\n\r\n" EMPTY(200)));
    assert_string_equal(buffer_string(&wire.found), "GET /a; ");
    assert_true(stream_runs_until_close(&wire.framer.streams[RESPONSES]));
    assert_int_equal(framer_status_so_far(&wire.framer), 503);
    buffer_free(&wire.found);
}

TEST(stops_at_a_tunnel)
{
    check(GET("/ws"), "HTTP/1.1 101 Up\r\n\r\n" EMPTY(200), "GET /ws; 101 tunnel; ");
    check("CONNECT u:p@db:5432 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\nx",
          "CONNECT db:5432; 200 tunnel; ");
    check("CONNECT db:1 HTTP/1.1\r\n\r\n", EMPTY(403), "CONNECT db:1; 403; ");
}

TEST(reads_every_form_of_target)
{
    check("GET http://u:secret@there:81/p?q HTTP/1.1\r\nHost: here\r\n\r\n"
          "GET http://there?q HTTP/1.1\r\n\r\nOPTIONS * HTTP/1.1\r\n\r\n" GET("/a#b"),
          "", "GET /p @there:81; GET / @there; OPTIONS *; GET /a; ");
}

TEST(flags_what_is_cut_and_only_that)
{
    static const char *const cases[][3] = {
        {"GET /a HTTP/1.1\r\nCookie: ", "\r\nHost: h\r\n\r\n", "GET /a @h; "},
        {"GET /a?", " HTTP/1.1\r\nHost: h\r\n\r\n", "GET /a @h; "},
        {"GET /", " HTTP/1.1\r\nHost: h\r\n\r\n", "GET (cut) @h; "},
        {"GET /a HTTP/1.1\r\nHost: ", "\r\n\r\n", "GET /a @(cut); "},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_free) struct buffer request = {0};

        buffer_append_string(&request, cases[i][0]);
        append_repeated(&request, 'x', 16384);
        buffer_append_string(&request, cases[i][1]);
        check(buffer_string(&request), "", cases[i][2]);
    }
}

TEST(rejects_other_protocols)
{
    static const char *const openings[] = {
        "\x16\x03\x01\x02 tls hello", "*1\r\n$4\r\nPING\r\n", "GET key\r\n",
        "SSH-2.0-OpenSSH\r\n",        "PRI * HTTP/2.0\r\n",   "Q\x01\x02 select",
        "PLAY / RTSP/1.0\r\n",
    };

    for (size_t i = 0; i < COUNT_OF(openings); i++)
        check(openings[i], "", "reject; ");
    check(GET("/a"), "220 mail ready\r\n", "GET /a; reject; ");
    check("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "", "POST /a; reject; ");
}

TEST(trusts_only_common_methods_after_joining_late)
{
    struct wire wire = {.piece = 64, .framer.joined_late = true};

    wire_play(&wire, REQUESTS, text_of("ET /a HTTP/1.1\r\n\r\n"));
    framer_restart(&wire.framer);
    wire.is_stopped = false;
    wire_play(&wire, REQUESTS, text_of(GET("/b") "PURGE /c HTTP/1.1\r\n\r\n"));
    assert_string_equal(buffer_string(&wire.found), "reject; GET /b; PURGE /c; ");
    buffer_free(&wire.found);
}

TEST(a_response_to_head_may_overtake_its_request)
{
    struct wire wire = {.piece = 64};

    wire_play(&wire, RESPONSES, text_of("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n"));
    wire_play(&wire, REQUESTS, text_of("HEAD /a HTTP/1.1\r\n\r\n" GET("/b")));
    wire_play(&wire, RESPONSES, text_of(EMPTY(404)));
    assert_string_equal(buffer_string(&wire.found), "HEAD /a; 200; GET /b; 404; ");
    buffer_free(&wire.found);
}

static void append_random_request(struct buffer *stream, unsigned *seed)
{
    static const char *const methods[] = {"GET", "POST", "DELETE", "PROPFIND"};
    static const char *const fields[] = {"Accept", "Content-Type", "Content-Lengthy", "TE",
                                         "Hosts"};
    int framing = rand_r(seed) % 3;
    int length = rand_r(seed) % 600;

    buffer_printf(stream, "%s /%x HTTP/1.1\r\n", methods[rand_r(seed) % 4], rand_r(seed));
    for (int count = rand_r(seed) % 5; count; count--)
        buffer_printf(stream, "%s: %0*d\r\n", fields[rand_r(seed) % 5], rand_r(seed) % 300, 7);
    if (framing == 1) {
        buffer_printf(stream, "Content-Length: %d\r\n\r\n", length);
        append_repeated(stream, '\n', (size_t)length);
    } else if (framing == 2) {
        buffer_append_string(stream, "Transfer-Encoding: chunked\r\n\r\n");
        for (; length; length /= 3) {
            buffer_printf(stream, "%X\r\n", length);
            append_repeated(stream, 'G', (size_t)length);
            buffer_append_string(stream, "\r\n");
        }
        buffer_append_string(stream, "0\r\n\r\n");
    } else {
        buffer_append_string(stream, "\r\n");
    }
}

static int note_url(http_parser *parser, const char *url, size_t length)
{
    buffer_printf(parser->data, "%s %.*s; ", http_method_str(parser->method), (int)length, url);
    return 0;
}

TEST(agrees_with_http_parser)
{
    for (unsigned seed = 1, round = 0; round < 30; round++) {
        CLEANUP(buffer_free) struct buffer stream = {0};
        CLEANUP(buffer_free) struct buffer expected = {0};
        http_parser_settings settings = {.on_url = note_url};
        http_parser parser = {.data = &expected};

        for (int count = 0; count < 8; count++)
            append_random_request(&stream, &seed);
        http_parser_init(&parser, HTTP_REQUEST);
        assert_int_equal(http_parser_execute(&parser, &settings, stream.data, stream.length),
                         stream.length);
        check(buffer_string(&stream), "", buffer_string(&expected));
    }
}

TEST(damage_is_found_alike_wherever_it_is_split)
{
    for (unsigned seed = 1, round = 0; round < 100; round++) {
        CLEANUP(buffer_free) struct buffer stream = {0};
        struct wire whole = {.piece = WINDOW_SIZE};

        for (int count = 0; count < 3; count++)
            append_random_request(&stream, &seed);
        for (int count = 0; count < 20; count++)
            stream.data[(size_t)rand_r(&seed) % stream.length] = (char)rand_r(&seed);
        wire_play(&whole, REQUESTS, buffer_text(&stream));
        assert_found(buffer_text(&stream), text_of(""), buffer_string(&whole.found));
        buffer_free(&whole.found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_method_path_and_host_alone),
        cmocka_unit_test(takes_bare_line_feeds_and_blank_lines),
        cmocka_unit_test(passes_over_interim_responses),
        cmocka_unit_test(knows_which_responses_have_no_body),
        cmocka_unit_test(finds_no_request_in_a_body),
        cmocka_unit_test(a_response_with_no_length_runs_until_close),
        cmocka_unit_test(stops_at_a_tunnel),
        cmocka_unit_test(reads_every_form_of_target),
        cmocka_unit_test(flags_what_is_cut_and_only_that),
        cmocka_unit_test(rejects_other_protocols),
        cmocka_unit_test(trusts_only_common_methods_after_joining_late),
        cmocka_unit_test(a_response_to_head_may_overtake_its_request),
        cmocka_unit_test(agrees_with_http_parser),
        cmocka_unit_test(damage_is_found_alike_wherever_it_is_split),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
