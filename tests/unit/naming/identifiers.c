#include "naming/identifiers.h"

#include <stdlib.h>
#include <string.h>

#include "unit.h"

static void assert_template(const char *path, const char *expected)
{
    CLEANUP(buffer_free) struct buffer template = {0};

    append_path_template(&template, text_of(path));
    if (strcmp(buffer_string(&template), expected) != 0)
        fail_msg("%s gives %s, not %s", path, buffer_string(&template), expected);
}

TEST(fixed_paths_stay)
{
    static const char *const paths[] = {
        "/",
        "*",
        "//a//b/",
        "/api/user.get",
        "/api/user.delete",
        "/v1/x",
        "/v2/x",
        "/oauth2/token",
        "/v1.41/containers/json",
        "/apis/batch/v1beta1",
        "/api/v2alpha1",
        "/2.0/repositories",
        "/.well-known/openid-configuration",
        "/index.php",
        "/favicon.ico",
        "/2fa/verify",
        "/s3/ec2/route53/base64/sha256/x509/utf-8",
        "/k8s-clusters/b2b-orders/i18n-messages",
        "/log4j-config",
        "/oauth2callback",
        "/getUserById",
        "/XMLHttpRequest",
        "/healthz",
        "/ListHTTPSProxiesByProjectID",
        "/grpc.health.v1.Health/Check",
        "/users/@me",
        "/feed/facade",
        "/things:batchGet",
        "/internationalization",
        "/how-to-train-your-dragon",
        "/caf%C3%A9",
        "/%E5%95%86%E5%93%81",
        "/geschäftsbedingungen",
        "/strengths",
        "/graphql",
    };

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_template(paths[i], paths[i]);
}

TEST(values_become_id)
{
    static const char *const values[] = {
        "0",
        "42",
        "-1",
        "3.14",
        "18446744073709551616",
        "1,2,3",
        "10.0.0.7",
        "+15551234567",
        "550e8400-e29b-41d4-a716-446655440000",
        "550E8400E29B41D4A716446655440000",
        "deadbeef",
        "a3f9c2e",
        "507f1f77bcf86cd799439011",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "SKU-1234",
        "SKU-7",
        "order_12",
        "user1234",
        "cus_Nf3x9QkLm2",
        "cus_NffrFeUfNV2Hib",
        "dQw4w9WgXcQ",
        "2026-01-05",
        "2026-01-05T10:00:00Z",
        "ann@example.com",
        "ann%40example.com",
        "red%20shoes",
        "key=secret",
        "c2VjcmV0Cg==",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abcDEF",
        "sha256:9f86d081884c7d65",
        "kqzXvRtpWmBnLsdGhJfY",
        "bot123456:AbcXyzQwrtPsd",
        "a-title-so-long-that-nobody-would-ever-have-written-it-into-a-router",
    };

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        AUTO_FREE char *path = string_format("/a/%s/b", values[i]);

        assert_template(path, "/a/{id}/b");
    }
}

TEST(format_and_verb_stay)
{
    assert_template("/orders/123.json", "/orders/{id}.json");
    assert_template("/static/main.3f2a1b9c.js", "/static/{id}.js");
    assert_template("/v1/jobs/123:cancel", "/v1/jobs/{id}:cancel");
    assert_template("/reset/123.secret", "/reset/{id}");
    assert_template("/1/2/", "/{id}/{id}/");
}

TEST(parameters_are_dropped)
{
    assert_template("/cart;jsessionid=ABC", "/cart");
    assert_template("/a;x=1/7.json;y=2/b", "/a/{id}.json/b");
    assert_template("/;jsessionid=ABC", "/");
}

static size_t count_missed(const char *alphabet, size_t length)
{
    unsigned short seed[3] = {1, 2, 3};
    size_t missed = 0;
    char token[64];

    for (int round = 0; round < 10000; round++) {
        for (size_t i = 0; i < length; i++)
            token[i] = alphabet[(size_t)nrand48(seed) % strlen(alphabet)];
        missed += !is_identifier((struct text){token, length});
    }
    return missed;
}

/* A random string can happen to read as a word, but a long one seldom does. */
TEST(random_tokens_are_caught)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

    assert_int_equal(count_missed("0123456789abcdef", 8), 0);
    assert_in_range(count_missed(base64, 16), 0, 100);
    assert_in_range(count_missed(base64, 22), 0, 20);
    assert_in_range(count_missed(base64, 32), 0, 2);
}

TEST(any_bytes_are_safe)
{
    static const char alphabet[] = "/;.:%@-vV19aZq\xff";
    unsigned short seed[3] = {4, 5, 6};

    for (int round = 0; round < 100000; round++) {
        CLEANUP(buffer_free) struct buffer template = {0};
        size_t length = (size_t)nrand48(seed) % 20;
        AUTO_FREE char *path = allocate(length); /* exactly, for the sanitizer */

        for (size_t i = 0; i < length; i++)
            path[i] = alphabet[(size_t)nrand48(seed) % sizeof(alphabet)];
        append_path_template(&template, (struct text){path, length});
        assert_null(memchr(buffer_string(&template), ';', template.length));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_paths_stay),         cmocka_unit_test(values_become_id),
        cmocka_unit_test(format_and_verb_stay),     cmocka_unit_test(parameters_are_dropped),
        cmocka_unit_test(random_tokens_are_caught), cmocka_unit_test(any_bytes_are_safe),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
