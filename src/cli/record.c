#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/procfs.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/scope_options.h"
#include "recording/recorder.h"

#define MAX_BUFFER_MEBIBYTES 1024

static const char usage[] =
    "usage: callmap record [OPTION...] SCOPE\n\n"
    "Observes the processes in SCOPE, writes their calls to a recording, and prints the map.\n"
    "SCOPE is -- COMMAND..., -p PID, --cgroup PATH, --unit NAME or --all.";

struct settings {
    const char *output;
    bool overwrites;
    int64_t duration;
    struct buffer routes, exclusions, names;
    uint64_t route_cap;
    const char *socket_hooks;
    uint64_t buffer_mebibytes;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_row rows[] = {
    {"output", 'o', OPTION_STRING, FIELD(output), "FILE", "the recording (callmap-TIMESTAMP.db)"},
    {"force", 0, OPTION_FLAG, FIELD(overwrites), NULL, "overwrite FILE if it exists"},
    {"duration", 0, OPTION_DURATION, FIELD(duration), "TIME", "stop after 30s, 5m, 1h, ..."},
    {"routes", 0, OPTION_LIST, FIELD(routes), "[SERVICE=]FILE",
     "route templates: a list, or OpenAPI"},
    {"max-routes", 0, OPTION_NUMBER, FIELD(route_cap), "N", "undeclared endpoints a service (500)"},
    {"exclude", 0, OPTION_LIST, FIELD(exclusions), "ENDPOINT",
     "leave out [SERVICE=][METHOD ]PATH-GLOB"},
    {"name", 0, OPTION_LIST, FIELD(names), "RULE",
     "NAME=exe:GLOB, cgroup:GLOB, port:N or host:GLOB"},
    {"socket-hooks", 0, OPTION_STRING, FIELD(socket_hooks), "KIND",
     "auto, tracepoints or syscalls"},
    {"buffer-size", 0, OPTION_NUMBER, FIELD(buffer_mebibytes), "MIB", "the event buffer (4)"},
    {0},
};

static int choose_hooks(const struct settings *settings, struct hooks_options *hooks,
                        struct error *error)
{
    static const char *const kinds[] = {[SOCKET_HOOKS_AUTO] = "auto",
                                        [SOCKET_HOOKS_TRACEPOINTS] = "tracepoints",
                                        [SOCKET_HOOKS_SYSCALLS] = "syscalls"};
    uint64_t size = settings->buffer_mebibytes;

    if (size > MAX_BUFFER_MEBIBYTES || (size & (size - 1)))
        return fail(error, "--buffer-size takes a power of two up to %d", MAX_BUFFER_MEBIBYTES);
    hooks->buffer_size = (uint32_t)size << 20;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        hooks->socket_hooks = (enum socket_hooks)i;
        if (strcmp(settings->socket_hooks, kinds[i]) == 0)
            return 0;
    }
    return fail(error, "--socket-hooks takes auto, tracepoints or syscalls, not '%s'",
                settings->socket_hooks);
}

static int load_names(const struct settings *settings, struct capture_options *options,
                      struct error *error)
{
    AUTO_FREE char *own_cgroup = procfs_own_cgroup();

    options->routes = routes_new(settings->route_cap);
    options->services = services_new(own_cgroup);
    BUFFER_EACH(const char *, file, &settings->routes) {
        if (routes_load(options->routes, *file, error))
            return -1;
    }
    BUFFER_EACH(const char *, exclusion, &settings->exclusions) {
        if (routes_exclude(options->routes, *exclusion, error))
            return -1;
    }
    BUFFER_EACH(const char *, rule, &settings->names) {
        if (services_add_rule(options->services, *rule, error))
            return -1;
    }
    return 0;
}

static char *default_path(void)
{
    time_t now = time(NULL);
    struct tm fields;
    char name[64];

    strftime(name, sizeof(name), "callmap-%Y%m%d-%H%M%S.db", localtime_r(&now, &fields));
    return string_copy(name);
}

/* A write that fails ends the capture, and COMMAND with it. The file keeps what it has. */
static int write_slices(struct capture *capture, struct recorder *recorder, struct error *error)
{
    struct progress progress = progress_start();
    struct capture_slice slice;
    int result = 0;

    do {
        slice = capture_next(capture);
        progress_update(&progress, &slice.totals);
        if (result) {
            topology_free(slice.topology);
        } else if (recorder_add(recorder, slice.start, slice.topology, error)) {
            result = -1;
            capture_stop(capture);
        }
    } while (!slice.is_last);
    progress_clear(&progress);
    return result;
}

static int start(struct capture *capture, const char *path, struct error *error)
{
    if (capture_start(capture, error))
        return -1;
    tell("ready, recording to %s", path);
    return capture_start_command(capture, error);
}

static int record_to(const char *path, bool overwrites, struct capture *capture,
                     struct error *error)
{
    struct recorder *recorder = recorder_create(path, overwrites, error);
    struct error later;

    if (!recorder)
        return -1;

    if (start(capture, path, error)) {
        /* An empty recording would stand in the way of the next try. */
        recorder_close(recorder, &later);
        unlink(path);
        return -1;
    }

    int result = write_slices(capture, recorder, error);
    if (recorder_close(recorder, result ? &later : error) || result)
        return -1;
    return capture_status(capture);
}

static int record(const struct settings *settings, const struct scope_request *request,
                  struct error *error)
{
    CLEANUP(scope_free) struct scope scope = {0};
    AUTO_FREE char *path = settings->output ? string_copy(settings->output) : default_path();
    struct capture_options options = {.scope = &scope, .duration = settings->duration};
    struct capture *capture = NULL;

    if (scope_resolve(request, &scope, error) == 0 &&
        choose_hooks(settings, &options.hooks, error) == 0 &&
        load_names(settings, &options, error) == 0)
        capture = capture_prepare(&options, error);

    int status = capture ? record_to(path, settings->overwrites, capture, error) : -1;
    capture_free(capture);
    routes_free(options.routes);
    services_free(options.services);
    return status < 0 || show_recording(path, error) < 0 ? -1 : status;
}

int command_record(char **words, struct error *error)
{
    struct settings settings = {
        .route_cap = ROUTES_DEFAULT_CAP, .socket_hooks = "auto", .buffer_mebibytes = 4};
    struct scope_request request = {0};
    const struct option_group groups[] = {
        {SCOPE_TITLE, scope_options, &request}, {"Options", rows, &settings}, {0}};
    struct arguments arguments = {0};
    int status = scope_options_parse(groups, words, &arguments, &request, error);

    if (status == 0 && arguments.wants_help)
        options_print_help(groups, usage, stdout);
    else if (status == 0)
        status = record(&settings, &request, error);
    options_free(groups, &arguments);
    return status;
}
