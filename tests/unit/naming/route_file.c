#include "naming/route_file.h"

#include "scratch.h"

#define TEMPLATES CLEANUP(templates_free) struct templates

static struct templates read_good(struct text content)
{
    struct templates templates = {0};
    struct error error;

    if (route_file_read(&templates, NULL, scratch_write("routes", content), &error) < 0)
        fail_msg("%s", error.message);
    return templates;
}

static const char *match(const struct templates *templates, const char *method, const char *path)
{
    const char *template = templates_match(templates, "shop", text_of(method), text_of(path));

    return template ? template : "none";
}

#define assert_match(method, path, expected) \
    assert_string_equal(match(&templates, method, path), expected)

/* `expected` starts right after the file's name. */
static void assert_refused(struct text content, const char *expected)
{
    TEMPLATES templates = {0};
    const char *path = scratch_write("routes", content);
    AUTO_FREE char *start = string_format("%s%s", path, expected);
    struct error error;

    assert_int_equal(route_file_read(&templates, NULL, path, &error), -1);
    if (!text_starts_with(text_of(error.message), start))
        fail_msg("\"%s\" does not start \"%s\"", error.message, start);
}

TEST(lists_are_read_as_people_save_them)
{
    const struct text files[] = {
        BYTES("# routes: ours\n\nGET /a/{x}  # one\n/b\n"),
        BYTES("\xef\xbb\xbfGET /a/{x}\r\n/b\r\n"),
        BYTES("GET /a/{x}\r/b"),
        BYTES("  get\t/a/{x} \nANY /b\n"),
        BYTES("GET|PUT\xc2\xa0/a/{x}\xc2\xa0\n\xef\xbb\xbf* /b?page=1\n# caf\xe9\n"),
        BYTES("\xff\xfeG\0E\0T\0 \0/\0a\0/\0{\0x\0}\0\r\0\n\0/\0b\0"),
        BYTES("\xfe\xff\0G\0E\0T\0 \0/\0a\0/\0{\0x\0}\0\n\0/\0b"),
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        TEMPLATES templates = read_good(files[i]);

        assert_match("GET", "/a/1", "/a/{x}");
        assert_match("POST", "/a/1", "none");
        assert_match("POST", "/b", "/b");
    }
}

TEST(faults_in_a_list_name_their_line)
{
    assert_refused(BYTES("# nothing\n"), " holds no routes");
    assert_refused(BYTES("/a\n\nGET sku\n"), ":3: the path \"sku\" must start with a slash");
    assert_refused(BYTES("/a\r\nGTE /b\r\n"), ":2: \"GTE\" is not an HTTP method");
    assert_refused(BYTES("GET\n"), ":1: expected a route");
    assert_refused(BYTES("GET /a handler\n"), ":1: \"handler\" follows the path");
    assert_refused(BYTES("GET /a/{x\n"), ":1: the path \"/a/{x\" has a '{' that is never closed");
    assert_refused(BYTES("/a/%01\n"), ":1: the path \"/a/%01\" has a control character");
    assert_refused(BYTES("/a\n/caf\xe9\n"), ":2: the path is not UTF-8");
    assert_refused(BYTES("/\0a\0"), ":1: this is not text");
    assert_refused(BYTES("\xff\xfe\n\0\0\xd8/\0"), ":2: this is not valid UTF-16");
}

static const char openapi_3[] = "# The shop\n"
                                "openapi: 3.1.0\n"
                                "servers:\n"
                                "  - url: https://{region}.shop.example/api/{version}/\n"
                                "    variables: {version: {default: v2}}\n"
                                "  - url: /internal\n"
                                "x-shared: &reads\n"
                                "  get: {responses: {200: {description: fine}}}\n"
                                "paths:\n"
                                "  x-note: no path\n"
                                "  /: *reads\n"
                                "  /sku/{sku}:\n"
                                "    <<: *reads\n"
                                "    parameters: []\n"
                                "    delete: {servers: [{url: 'admin.example/root'}]}\n"
                                "  '/files/{name}#raw':\n"
                                "    servers: [{url: 'http://files.example'}]\n"
                                "    $ref: files.yaml\n";

TEST(openapi_3_takes_its_servers_prefixes)
{
    TEMPLATES templates = read_good(BYTES(openapi_3));

    assert_match("GET", "/api/v2/sku/hat", "/api/v2/sku/{sku}");
    assert_match("GET", "/internal/sku/hat", "/internal/sku/{sku}");
    assert_match("GET", "/sku/hat", "none");
    assert_match("PUT", "/internal/sku/hat", "none");
    assert_match("DELETE", "/root/sku/hat", "/root/sku/{sku}");
    assert_match("DELETE", "/internal/sku/hat", "none");
    assert_match("PUT", "/files/a", "/files/{name}");
    assert_match("GET", "/internal", "/internal");
    assert_match("GET", "/internal/", "/internal/");
}

static const char openapi_2[] =
    "\xef\xbb\xbf{\n\t\"swagger\": \"2.0\", \"basePath\": \"\\/v1\", \"x\": \"\\ud83d\\ude00\",\n"
    "\t\"y\": 18446744073709551616, \"paths\": {\"/sku/{sku}\": {\"post\": {}}}}";

TEST(openapi_2_takes_its_base_path)
{
    TEMPLATES templates = read_good(BYTES(openapi_2));

    assert_match("POST", "/v1/sku/hat", "/v1/sku/{sku}");
    assert_match("GET", "/v1/sku/hat", "none");
}

TEST(faults_in_a_document_are_named)
{
    assert_refused(BYTES("{\n\"openapi\": \"3\",\n}"), ":3: invalid JSON");
    assert_refused(BYTES("openapi: 3\npaths:\n\t/a: {}\n"), ":3: invalid YAML");
    assert_refused(BYTES("openapi: 3\ninfo: caf\xe9 x\n"), ":2: invalid YAML");
    assert_refused(BYTES("a: &a\n  b: *a\n"), ":2: invalid YAML: no finished anchor");
    assert_refused(BYTES("a: 1\n---\nb: 2\n"), ":2: a second YAML document");
    assert_refused(BYTES("kind: Service\n"), ": it has no \"openapi\" or \"swagger\" key");
    assert_refused(BYTES("openapi: 3\npaths: []\n"), ": it has no routes");
    assert_refused(BYTES("openapi: 3\npaths: {$ref: p.yaml}\n"), ": its \"paths\" are in another");
    assert_refused(BYTES("openapi: 3\npaths: {a: {}}\n"), ": the path \"a\" must start");
}

TEST(nesting_is_bounded)
{
    CLEANUP(buffer_free) struct buffer brackets = {0};
    CLEANUP(buffer_free) struct buffer chain = {0};

    buffer_append_string(&brackets, "a: ");
    memset(buffer_extend(&brackets, 100000), '[', 100000);
    assert_refused(buffer_text(&brackets), ":1: the YAML is nested more than 200 deep");

    buffer_append_string(&chain, "k: &a []\n");
    for (int i = 0; i < 1000; i++)
        buffer_append_string(&chain, "k: &a [*a]\n");
    assert_refused(buffer_text(&chain), ":201: the YAML is nested more than 200 deep");
}

TEST(aliases_do_not_multiply)
{
    CLEANUP(buffer_free) struct buffer file = {0};

    buffer_append_string(&file, "openapi: 3\npaths: {/a: {get: {}}}\nk: &a [x]\n");
    for (int i = 0; i < 100; i++)
        buffer_append_string(&file, "k: &a [*a, *a, *a, *a]\n");

    TEMPLATES templates = read_good(buffer_text(&file));
    assert_match("GET", "/a", "/a");
}

TEST(paths_times_servers_is_bounded)
{
    CLEANUP(buffer_free) struct buffer file = {0};

    buffer_append_string(&file, "openapi: 3\nservers: [&s {url: /v}");
    for (int i = 0; i < 1000; i++)
        buffer_append_string(&file, ", *s");
    buffer_append_string(&file, "]\npaths:\n");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&file, "  /p%d: {}\n", i);
    assert_refused(buffer_text(&file), ": it has more than 500000 operations and servers");
}

TEST(mutated_files_are_read_or_refused)
{
    static const char marks[] = "{}<>[]:*&/%#?\n -\"\xff";
    const char *const samples[] = {openapi_3, openapi_2, "GET /a/{x}.b\n/<int:y>/:z(\\d+)/*\n"};
    unsigned short seed[3] = {7, 8, 9};

    for (size_t round = 0; round < 3000; round++) {
        AUTO_FREE char *file = string_copy(samples[round % COUNT_OF(samples)]);
        TEMPLATES templates = {0};
        struct error error;

        for (int i = 0; i < 2; i++)
            file[(size_t)nrand48(seed) % strlen(file)] =
                marks[(size_t)nrand48(seed) % strlen(marks)];
        const char *path = scratch_write("routes", text_of(file));
        if (route_file_read(&templates, NULL, path, &error) < 0)
            assert_true(text_starts_with(text_of(error.message), path));
        match(&templates, "GET", "/a/%41%.b");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_as_people_save_them),
        cmocka_unit_test(faults_in_a_list_name_their_line),
        cmocka_unit_test(openapi_3_takes_its_servers_prefixes),
        cmocka_unit_test(openapi_2_takes_its_base_path),
        cmocka_unit_test(faults_in_a_document_are_named),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(aliases_do_not_multiply),
        cmocka_unit_test(paths_times_servers_is_bounded),
        cmocka_unit_test(mutated_files_are_read_or_refused),
    };

    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
