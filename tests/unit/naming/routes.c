#include "naming/routes.h"

#include "scratch.h"
#include "util/buffer.h"

#define ROUTES CLEANUP(free_routes) struct routes *

static void free_routes(struct routes **routes)
{
    routes_free(*routes);
}

static void load(struct routes *routes, const char *prefix, const char *content)
{
    AUTO_FREE char *specification =
        string_format("%s%s", prefix, scratch_write("routes", text_of(content)));
    struct error error;

    if (routes_load(routes, specification, &error) < 0)
        fail_msg("%s", error.message);
}

static struct route route_of(struct routes *routes, const char *service, const char *request,
                             bool is_cut)
{
    struct text path = text_of(request);
    struct text method = text_take(&path, ' ');

    return routes_name(routes, service, method, path, is_cut);
}

static const char *name_in(struct routes *routes, const char *service, const char *request)
{
    struct route route = route_of(routes, service, request, false);

    return route.kind == ROUTE_EXCLUDED ? "excluded" : route.endpoint;
}

#define assert_name(request, expected) \
    assert_string_equal(name_in(routes, "shop", request), expected)

TEST(undeclared_paths_take_the_heuristic)
{
    ROUTES routes = routes_new(10);

    assert_name("GET /sku/12", "GET /sku/{id}");
    assert_ptr_equal(name_in(routes, "shop", "GET /sku/1"), name_in(routes, "shop", "GET /sku/2"));
    assert_name("OPTIONS *", "OPTIONS *");
    assert_name("CONNECT 10.0.0.7:443", "CONNECT 10.0.0.7:443");
    assert_name("CONNECT ann:secret@db:443", "CONNECT db:443");
    assert_name("GET ", "GET /");
    assert_name("GET /a\x1b\xff", "GET /a\\x1b\\xff");
}

TEST(each_spelling_matches_and_is_kept)
{
    static const char *const cases[][3] = {
        /* template, a path that matches, one that does not */
        {"/a/{sku}", "/a/hat", "/a/"},
        {"/a/:sku", "/a/hat", "/a/hat/b"},
        {"/a/<sku>/b", "/a/hat/b", "/a/hat"},
        {"/a/<int:sku>", "/a/12", "/a/hat"},
        {"/a/{sku:[0-9]+}", "/a/12", "/a/12x"},
        {"/a/:sku(\\d+)", "/a/12", "/a/hat"},
        {"/a/{sku:[^/]{2,9}}/b", "/a/hat/b", "/a/hat"},
        {"/a/{name}.{type}", "/a/x.y.z", "/a/x."},
        {"/a/:name.json", "/a/hat.json", "/a/.json"},
        {"/a/{name}:cancel", "/a/hat:cancel", "/a/hat:stop"},
        {"/a/b:list", "/a/b%3Alist", "/a/b:get"},
        {"/a/*/b", "/a/hat/b", "/a/x/y/b"},
        {"/a/*", "/a/", "/a"},
        {"/a/**", "/a/x/y", "/b/x"},
        {"/a/*rest", "/a/x/y", "/a"},
        {"/a/{rest...}", "/a/x/y", "/a"},
        {"/a/<path:rest>", "/a/x/y", "/a"},
        {"/a/{$}", "/a/", "/a/x"},
        {"/caf\xc3\xa9/{x}", "/caf%c3%a9;v=1/hat", "/cafe/hat"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ROUTES routes = routes_new(0);
        AUTO_FREE char *route = string_format("GET %s", cases[i][0]);
        AUTO_FREE char *matching = string_format("GET %s", cases[i][1]);
        AUTO_FREE char *other = string_format("GET %s", cases[i][2]);

        load(routes, "", route);
        assert_name(matching, route);
        assert_name(other, "{overflow}");
    }
}

TEST(most_specific_wins_in_any_order)
{
    static const char *const lists[] = {
        "/*\n/u/{name}\n/u/<int:n>\n/u/{name}.json\n/u/me\n/u/me/x\n/u/{name}/y\nPUT /u/:who\n",
        "PUT /u/:who\n/u/{name}/y\n/u/me/x\n/u/me\n/u/{name}.json\n/u/<int:n>\n/u/{name}\n/*\n",
    };

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        ROUTES routes = routes_new(0);

        load(routes, "", lists[i]);
        assert_name("GET /u/me", "GET /u/me");
        assert_name("GET /u/ann", "GET /u/{name}");
        assert_name("PUT /u/ann", "PUT /u/:who");
        assert_name("GET /u/7", "GET /u/<int:n>");
        assert_name("GET /u/ann.json", "GET /u/{name}.json");
        assert_name("GET /u/me/y", "GET /u/{name}/y");
        assert_name("GET /u/me/z", "GET /*");
    }
}

TEST(methods_and_services_select_routes)
{
    ROUTES routes = routes_new(10);

    load(routes, "", "get,post /a/{common}\n");
    load(routes, "shop=", "GET /a/{own}\n");
    assert_name("GET /a/x", "GET /a/{own}");
    assert_name("HEAD /a/x", "HEAD /a/{own}");
    assert_name("POST /a/x", "POST /a/{common}");
    assert_name("PUT /a/x", "PUT /a/x");
    assert_string_equal(name_in(routes, "other", "GET /a/x"), "GET /a/{common}");
}

TEST(cap_holds_for_each_service_and_spares_declared_routes)
{
    ROUTES routes = routes_new(50);
    size_t overflows = 0;

    load(routes, "", "/late/{x}\n");
    for (int i = 0; i < 100000; i++) {
        AUTO_FREE char *with_id = string_format("GET /sku/%d", i);
        AUTO_FREE char *slug = string_format("GET /%c/%c/%c/%c", 'a' + i % 26, 'a' + i / 26 % 26,
                                             'a' + i / 676 % 26, 'a' + i / 17576);

        assert_name(with_id, "GET /sku/{id}");
        overflows += route_of(routes, "shop", slug, false).kind == ROUTE_OVERFLOW;
    }
    assert_int_equal(overflows, 100000 - 49);
    assert_name("GET /a/a/a/a", "GET /a/a/a/a");
    assert_name("GET /new", "{overflow}");
    assert_name("POST /late/x", "POST /late/{x}");
    assert_name("INVENTED /late/x", "{overflow}");
    assert_string_equal(name_in(routes, "other", "GET /new"), "GET /new");
}

TEST(invented_services_are_bounded)
{
    ROUTES routes = routes_new(5);

    load(routes, "", "/declared\n");
    for (int i = 0; i < 10000; i++) {
        AUTO_FREE char *service = string_format("host-%d", i);

        assert_string_equal(name_in(routes, service, "GET /a"), "GET /a");
    }
    assert_name("GET /a", "{overflow}");
    assert_name("GET /declared", "GET /declared");
}

TEST(cut_path_never_becomes_a_name)
{
    ROUTES routes = routes_new(0);
    struct route route = route_of(routes, "shop", "GET /very/lo", true);

    assert_int_equal(route.kind, ROUTE_CUT);
    assert_string_equal(route.endpoint, "GET {cut}");
}

TEST(exclusions_select_by_service_method_and_glob)
{
    static const char *const rules[] = {
        "/health*", "get /metrics", "shop=POST /internal/*", "other=/a", "*.css", "/sku/{id}/ping",
    };
    ROUTES routes = routes_new(10);
    struct error error;

    for (size_t i = 0; i < COUNT_OF(rules); i++)
        assert_int_equal(routes_exclude(routes, rules[i], &error), 0);
    assert_name("HEAD /healthz", "excluded");
    assert_name("GET /metrics", "excluded");
    assert_name("PUT /metrics", "PUT /metrics");
    assert_name("GET /metrics/x", "GET /metrics/x");
    assert_name("POST /internal/a/b", "excluded");
    assert_name("GET /a", "GET /a");
    assert_name("GET /static/site.css", "excluded");
    assert_name("GET /sku/7/ping", "excluded");
    assert_string_equal(name_in(routes, "other", "GET /a"), "excluded");
    assert_int_equal(route_of(routes, "shop", "GET /health/aaa", true).kind, ROUTE_EXCLUDED);
    assert_int_equal(route_of(routes, "shop", "GET /metrics", true).kind, ROUTE_CUT);
}

TEST(bad_options_are_refused)
{
    static const char *const rules[] = {"", "health", "GET", "shop=", "=/a", "FETCH /a", "/a /b"};
    ROUTES routes = routes_new(10);
    struct error error;

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        assert_int_equal(routes_exclude(routes, rules[i], &error), -1);
        assert_non_null(strstr(error.message, "--exclude takes"));
    }
    assert_int_equal(routes_load(routes, "shop=", &error), -1);
    assert_non_null(strstr(error.message, "--routes takes"));
    assert_int_equal(routes_load(routes, "shop=/no/such", &error), -1);
    assert_string_equal(error.message, "cannot open /no/such: No such file or directory");
    assert_int_equal(routes_load(routes, scratch_write("a=b", text_of("/a")), &error), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(undeclared_paths_take_the_heuristic),
        cmocka_unit_test(each_spelling_matches_and_is_kept),
        cmocka_unit_test(most_specific_wins_in_any_order),
        cmocka_unit_test(methods_and_services_select_routes),
        cmocka_unit_test(cap_holds_for_each_service_and_spares_declared_routes),
        cmocka_unit_test(invented_services_are_bounded),
        cmocka_unit_test(cut_path_never_becomes_a_name),
        cmocka_unit_test(exclusions_select_by_service_method_and_glob),
        cmocka_unit_test(bad_options_are_refused),
    };

    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
