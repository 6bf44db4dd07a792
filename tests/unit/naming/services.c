#include "naming/services.h"

#include "scratch.h"

#define SERVICES CLEANUP(free_services) struct services *

static void free_services(struct services **services)
{
    services_free(*services);
}

/* In `arguments`, a bar stands for a NUL. */
static const char *name_of(struct services *services, struct process_facts facts,
                           const char *arguments)
{
    AUTO_FREE char *bytes = string_copy(arguments);

    for (char *bar = bytes; (bar = strchr(bar, '|'));)
        *bar++ = '\0';
    facts.arguments = (struct text){bytes, strlen(arguments)};
    facts.declared_name = facts.declared_name ? facts.declared_name : "";
    facts.cgroup = facts.cgroup ? facts.cgroup : "/";
    return services_name_process(services, &facts);
}

static void add_rule(struct services *services, const char *rule)
{
    struct error error;

    if (services_add_rule(services, rule, &error) < 0)
        fail_msg("%s", error.message);
}

TEST(programs_are_named_by_executable_or_script)
{
    static const char *const cases[][3] = {
        {"/srv/front", "front|--token|secret|", "front"},
        {"/srv/front (deleted)", "", "front"},
        {"/srv/fr\x1b\xffont", "", "fr\\x1b\\xffont"},
        {"", "", "unknown"},
        {"/usr/bin/redis-check-rdb", "/usr/bin/redis-server|/etc/redis.conf|", "redis-server"},
        {"/usr/bin/redis-check-rdb", "/usr/bin/redis-server 127.0.0.1:6379|", "redis-server"},
        {"/usr/bin/redis-check-rdb", "", "redis-check-rdb"},
        {"/srv/node_exporter", "node_exporter|a.js|", "node_exporter"},
        {"/bin/python3.11", "python3|-u|-X|dev|-Wignore|/srv/app.py|secret|", "app.py"},
        {"/bin/python3.11", "python3|-um|http.server|80|", "http.server"},
        {"/bin/python3.11", "python3|-mshop|", "shop"},
        {"/bin/python3.11", "python3|-Bc|print('secret')|", "python3.11"},
        {"/bin/python3.11", "python3|-|secret|", "python3.11"},
        {"/bin/python3.11", "python3|/dev/fd/63|", "python3.11"},
        {"/bin/python3.11", "python3|/srv/a-name-that-is-cu", "python3.11"},
        {"/bin/python3.11", "/my env/bin/python|--|app.py|", "app.py"},
        {"/bin/python3.11", "/bin/python3|/bin/gunicorn|app:app|", "gunicorn"},
        {"/bin/python3.11", "gunicorn: worker [app:app]||||", "gunicorn"},
        {"/bin/python3.11", "[celeryd: celery@host:MainProcess] -active-|", "celeryd"},
        {"/bin/node", "node|--require|./hook.js|--max-old-space-size=9|server|", "server"},
        {"/bin/node", "node|--inspect|server.js|", "server.js"},
        {"/bin/node", "node|--new-option|secret|server.js|", "node"},
        {"/bin/node", "node|--eval=1|secret.js|", "node"},
        {"/bin/node", "node|-p|secret|", "node"},
        {"/bin/node", "node|.|", "node"},
        {"/bin/node", "node /srv/api.js||||", "api.js"},
        {"/bin/node", "checkout|||||", "checkout"},
        {"/bin/php8.2", "php|-d|key=secret|-S|127.0.0.1:80|router.php|", "router.php"},
        {"/bin/php8.2", "php|-f|job.php|", "job.php"},
        {"/bin/php8.2", "php|-r|secret();|", "php8.2"},
        {"/bin/php8.2", "php|--|secret|", "php8.2"},
        {"/sbin/php-fpm8.2", "php-fpm: pool www    |||", "www"},
        {"/sbin/php-fpm8.2", "php-fpm: master process (/etc/fpm.conf)|", "php-fpm8.2"},
        {"/sbin/nginx", "nginx: worker process|||", "nginx"},
        {"/bin/ruby3.1", "ruby|-I|lib|-rjson|app.rb|", "app.rb"},
        {"/bin/ruby3.1", "puma 6.4.0 (tcp://0.0.0.0:3000) [shop]|", "puma"},
        {"/bin/perl", "perl|-MTime::Piece|-w|job.pl|", "job.pl"},
        {"/bin/perl", "perl|-lne|secret|", "perl"},
        {"/bin/bash", "bash|-euo|pipefail|+x|deploy.sh|", "deploy.sh"},
        {"/bin/dash", "sh|-ec|curl -u secret|", "dash"},
        {"/bin/bash", "-bash|", "bash"},
        {"/bin/java", "java|-Xmx1g|-Dkey=secret|-jar|/srv/shop.jar|secret|", "shop.jar"},
        {"/bin/java", "java|-server|-cp|a:b|com.shop.Main|secret|", "com.shop.Main"},
        {"/bin/java", "java|--module=shop/com.shop.Main|", "com.shop.Main"},
        {"/bin/java", "java|@options|secret|", "java"},
    };
    SERVICES services = services_new("/");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *name = name_of(services, (struct process_facts){cases[i][0]}, cases[i][1]);

        if (strcmp(name, cases[i][2]) != 0)
            fail_msg("%s is named %s, not %s", cases[i][1], name, cases[i][2]);
    }
}

TEST(runtimes_are_told_by_executable)
{
    static const char *const cases[][2] = {
        {"/sbin/nginx (deleted)", "nginx"},
        {"/sbin/php-fpm8.2", "php"},
        {"/bin/php", "php"},
        {"/bin/python3.13t", "python"},
        {"/bin/nodejs", "node"},
        {"/jdk/bin/java", "java"},
        {"/bin/ruby3.1", "ruby"},
        {"/bin/perl5.36.0", "perl"},
        {"/sbin/apache2", "apache"},
        {"/sbin/httpd", "apache"},
        {"/bin/bash", "native"},
        {"/bin/nginx-exporter", "native"},
        {"/bin/python3-config", "native"},
        {"/bin/7z", "native"},
        {"", "native"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(runtime_of_executable(cases[i][0]), cases[i][1]);
}

TEST(sources_of_a_name_have_an_order)
{
    SERVICES services = services_new("/");
    struct process_facts facts = {"/srv/program"};

    assert_string_equal(name_of(services, facts, ""), "program");
    facts.cgroup = "/system.slice/unit.service";
    assert_string_equal(name_of(services, facts, ""), "unit");
    facts.cgroup = "/lxc.payload.box/system.slice/unit.service";
    assert_string_equal(name_of(services, facts, ""), "box");
    facts.declared_name = " declared ";
    assert_string_equal(name_of(services, facts, ""), "declared");
    add_rule(services, "first=exe:prog*");
    add_rule(services, "second=exe:program");
    assert_string_equal(name_of(services, facts, ""), "first");
}

TEST(rules_match_processes)
{
    static const struct {
        const char *rule;
        bool matches;
    } cases[] = {
        {"x=exe:python3*", true},
        {"x=exe:/usr/*/python3.11", true},
        {"x=exe:bin/python3.11", false},
        {"x=exe:app.py", true},
        {"x=exe:/srv/*.py", true},
        {"x=exe:argument", false},
        {"x=cgroup:/shop.slice", true},
        {"x=cgroup:/shop", false},
        {"x=cgroup:cart*", true},
        {"x=cgroup:/sys/fs/cgroup/shop.slice/", true},
        {"x=cgroup:/cart*", false},
        {"x=cgroup:cart\\x2dv.service", true},
        {"x=port:8443", true},
        {"x=port:443", false},
        {"x=host:*", false},
    };
    const struct process_facts facts = {
        .executable = "/usr/bin/python3.11 (deleted)",
        .cgroup = "/shop.slice/cart\\x2dv.service/main",
        .ports = (const uint16_t[]){8080, 8443},
        .port_count = 2,
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SERVICES services = services_new("/");

        add_rule(services, cases[i].rule);
        const char *name = name_of(services, facts, "python3|/srv/app.py|argument|");
        if (strcmp(name, cases[i].matches ? "x" : "cart-v") != 0)
            fail_msg("%s gives %s", cases[i].rule, name);
    }
}

TEST(rules_match_peers)
{
    SERVICES services = services_new("/");

    add_rule(services, "process=exe:*");
    add_rule(services, "pay=host:*.pay.example");
    add_rule(services, "office=host:10.1.*");
    add_rule(services, "cache=host:[::1]:6379");
    add_rule(services, "database=port:5432");
    assert_string_equal(services_name_peer(services, text_of("EU.pay.example:81"), "", 0), "pay");
    assert_string_equal(services_name_peer(services, text_of(""), "10.1.2.3", 0), "office");
    assert_string_equal(services_name_peer(services, text_of(""), "::1", 6379), "cache");
    assert_string_equal(services_name_peer(services, text_of(""), "::1", 5432), "database");
    assert_null(services_name_peer(services, text_of("pay.example"), "10.2.0.1", 80));
    assert_null(services_name_peer(services, (struct text){0}, "", 0));
}

TEST(bad_rules_are_refused)
{
    static const char *const rules[] = {
        "", "x", "x=", "=exe:a", "x=exe:", "x=pid:1", "x=port:0", "x=port:65536", "x=port:http",
    };
    SERVICES services = services_new("/");
    struct error error;

    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        assert_int_equal(services_add_rule(services, rules[i], &error), -1);
        assert_true(text_starts_with(text_of(error.message), "--name"));
    }
}

TEST(long_name_is_cut_between_characters)
{
    SERVICES services = services_new("/");
    AUTO_FREE char *declared = string_format("%0127d\xc3\xa9", 0);
    struct process_facts facts = {"/a", .declared_name = declared};

    assert_int_equal(strlen(name_of(services, facts, "")), 127);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_are_named_by_executable_or_script),
        cmocka_unit_test(runtimes_are_told_by_executable),
        cmocka_unit_test(sources_of_a_name_have_an_order),
        cmocka_unit_test(rules_match_processes),
        cmocka_unit_test(rules_match_peers),
        cmocka_unit_test(bad_rules_are_refused),
        cmocka_unit_test(long_name_is_cut_between_characters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
