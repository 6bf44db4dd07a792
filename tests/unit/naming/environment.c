/* Real nginx and php-fpm, which overwrite their environment and title. They serve no traffic. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "naming/services.h"
#include "scratch.h"
#include "util/buffer.h"

#define NGINX "/usr/sbin/nginx"
#define PHP_FPM "/usr/sbin/php-fpm8.2"

static pid_t master;

static void start(char *const *arguments, char *variable)
{
    int started[2];
    char nothing;

    if (access(arguments[0], X_OK) != 0) {
        print_message("%s is not installed\n", arguments[0]);
        skip();
    }
    assert_int_equal(pipe2(started, O_CLOEXEC), 0);
    master = fork();
    if (master == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        execve(arguments[0], arguments, (char *[]){"BEFORE=1", variable, "AFTER=2", NULL});
        _exit(127);
    }
    close(started[1]);
    assert_int_equal(read(started[0], &nothing, 1), 0);
    close(started[0]);
}

static int stop(void **state __attribute__((unused)))
{
    if (master > 0) {
        kill(master, SIGTERM);
        waitpid(master, NULL, 0);
    }
    master = 0;
    return 0;
}

static void read_proc(pid_t pid, const char *name, struct buffer *content)
{
    AUTO_FREE char *path = string_format("/proc/%d/%s", pid, name);
    struct error ignored;

    buffer_truncate(content, 0);
    buffer_append_file(content, path, SIZE_MAX, &ignored);
}

/* Waits until the master has a child with this title, and that child is idle. */
static pid_t worker_titled(const char *title)
{
    AUTO_FREE char *list = string_format("task/%d/children", master);
    CLEANUP(buffer_free) struct buffer children = {0};
    CLEANUP(buffer_free) struct buffer content = {0};

    for (int attempt = 0; attempt < 3000; attempt++, usleep(10000)) {
        read_proc(master, list, &children);
        for (struct text rest = buffer_text(&children); rest.length;) {
            pid_t child = (pid_t)strtol(text_take(&rest, ' ').data, NULL, 10);

            read_proc(child, "cmdline", &content);
            if (!text_starts_with(buffer_text(&content), title))
                continue;
            read_proc(child, "stat", &content);
            if (strstr(buffer_string(&content), ") S "))
                return child;
        }
    }
    fail_msg("no process took the title \"%s\"", title);
    return 0;
}

static void assert_declared(pid_t pid, const char *expected)
{
    AUTO_FREE char *name = environment_service_name(pid, true);

    assert_string_equal(name ? name : "(none)", expected);
}

static void assert_overwritten(pid_t pid)
{
    CLEANUP(buffer_free) struct buffer content = {0};

    read_proc(pid, "environ", &content);
    assert_true(content.length > 0);
    assert_null(memmem(buffer_string(&content), content.length, "OTEL", 4));
}

static void assert_named(pid_t pid, const char *executable, const char *expected)
{
    CLEANUP(buffer_free) struct buffer title = {0};
    struct services *services = services_new("/");

    read_proc(pid, "cmdline", &title);
    struct process_facts facts = {executable, buffer_text(&title), "", "/"};
    assert_string_equal(services_name_process(services, &facts), expected);
    services_free(services);
}

TEST(ordinary_process)
{
    start((char *[]){"/bin/sleep", "60", NULL}, "OTEL_SERVICE_NAME=cart");
    /* The kernel closes descriptors a moment before it lays out the environment. */
    for (int attempt = 0; attempt < 3000; attempt++, usleep(10000)) {
        AUTO_FREE char *name = environment_service_name(master, false);

        if (name)
            break;
    }
    assert_declared(master, "cart");
}

TEST(missing_process)
{
    assert_declared(0, "(none)");
}

static pid_t start_nginx(char *variable)
{
    AUTO_FREE char *configuration =
        string_copy(scratch_write("nginx.conf", text_of("daemon off; pid nginx.pid; events {}\n")));

    start((char *[]){NGINX, "-p", scratch, "-e", "stderr", "-c", configuration, NULL}, variable);
    return worker_titled("nginx: worker process");
}

TEST(nginx_worker_takes_its_masters_name)
{
    pid_t worker = start_nginx("OTEL_SERVICE_NAME=edge");

    assert_overwritten(master);
    assert_overwritten(worker);
    assert_declared(master, "edge");
    assert_declared(worker, "edge");
    assert_named(worker, NGINX, "nginx");
}

TEST(nginx_without_the_variable)
{
    assert_declared(start_nginx("NOT_OTEL_SERVICE_NAME=edge"), "(none)");
}

TEST(php_fpm_pool_takes_its_own_name_or_its_masters)
{
    AUTO_FREE char *content =
        string_format("[global]\nerror_log = %1$s/fpm.log\n"
                      "[www]\nlisten = %1$s/www.sock\npm = static\npm.max_children = 1\n"
                      "[admin]\nlisten = %1$s/admin.sock\npm = static\npm.max_children = 1\n"
                      "env[OTEL_SERVICE_NAME] = office\n",
                      scratch);
    AUTO_FREE char *configuration = string_copy(scratch_write("fpm.conf", text_of(content)));

    start((char *[]){PHP_FPM, "-n", "-F", "-R", "-y", configuration, NULL},
          "OTEL_SERVICE_NAME=store");
    pid_t www = worker_titled("php-fpm: pool www");
    assert_overwritten(www);
    assert_declared(master, "store");
    assert_declared(www, "store");
    assert_declared(worker_titled("php-fpm: pool admin"), "office");
    assert_named(www, PHP_FPM, "www");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(ordinary_process, stop),
        cmocka_unit_test_teardown(missing_process, stop),
        cmocka_unit_test_teardown(nginx_worker_takes_its_masters_name, stop),
        cmocka_unit_test_teardown(nginx_without_the_variable, stop),
        cmocka_unit_test_teardown(php_fpm_pool_takes_its_own_name_or_its_masters, stop),
    };

    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
