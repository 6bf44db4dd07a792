#include "source/endpoint_name.h"

#include "unit.h"

static void assert_name(const char *spelling, const char *method, const char *expected_shape)
{
    CLEANUP(buffer_free) struct buffer shape = {0};
    struct endpoint_name name = endpoint_name_parse(spelling);

    shape_of(&shape, name.path);
    if (!text_is(name.method, method))
        fail_msg("the method of '%s' is not '%s'", spelling, method);
    assert_string_equal(buffer_string(&shape), expected_shape);
}

TEST(methods)
{
    assert_name("GET /a", "GET", "/a");
    assert_name("HTTP POST /a", "POST", "/a");
    assert_name("get:/a", "get", "/a");
    assert_name("BREW /a", "BREW", "/a");
    assert_name("* /a", "", "/a");
    assert_name("HTTP GET", "GET", "/*");
    assert_name("search/books", "", "/search/books");
    assert_name("SELECT orders", "", "/select orders");
    assert_name("shop.Stock/Reserve", "", "/shop.stock/reserve");
    assert_name("CONNECT db:5432", "CONNECT", "/db:5432");
}

TEST(shapes)
{
    assert_name("/", "", "/");
    assert_name("https://shop.test", "", "/");
    assert_name("https://shop.test/A/:b/?c=d", "", "/a/{}");
    assert_name("/a/{n:[0-9]{2}}/<int:m>.json", "", "/a/{}/{}.json");
    assert_name("/a/{rest...}", "", "/a/*");
    assert_name("/a/{id}:cancel", "", "/a/{}:cancel");
}

TEST(fixed_text_stays_fixed)
{
    assert_name("/%2A", "", "/%2a");
    assert_name("/%3Aid", "", "/%3aid");
    assert_name("/a{b", "", "/a{b");
    assert_false(shape_covers("/%2a", "/a"));
    assert_true(shape_covers("/*", "/%2a"));
}

TEST(an_identifier_matches_only_a_parameter)
{
    CLEANUP(buffer_free) struct buffer shape = {0};

    assert_false(folded_shape_of(&shape, text_of("/v2/shops/:name")));
    assert_true(folded_shape_of(&shape, text_of("/2026-01/shops/:name")));
    assert_true(shape_covers(shape.data, "/{}/shops/acme"));
    assert_false(shape_covers(shape.data, "/latest/shops/acme"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods),
        cmocka_unit_test(shapes),
        cmocka_unit_test(fixed_text_stays_fixed),
        cmocka_unit_test(an_identifier_matches_only_a_parameter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
