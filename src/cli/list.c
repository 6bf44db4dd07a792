#include "capture/kernel.h"
#include "capture/members.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "symbols/listing.h"

static const char usage[] =
    "usage: callmap list [-p PID] [--names] [--format table|json] PATTERN...\n\n"
    "Finds the probes that 'callmap trace' would attach to, and shows their arguments.\n\n"
    "  callmap list '*openat*'                   tracepoints and kernel functions\n"
    "  callmap list 'tracepoint:sched:*'\n"
    "  callmap list 'uprobe:libc:*alloc'\n"
    "  callmap list usdt:python3\n"
    "  callmap list 'usdt:*' -p 4242             in every file that the process maps\n"
    "  callmap list ust:./shop                   a file's CALLMAP_PROBEs; or 'ust:*' -p 4242\n"
    "  callmap list 'struct sock'                what -> reaches";

struct settings {
    struct scope_request processes;
    const char *format;
    bool names_only;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_row rows[] = {
    {"pid", 'p', OPTION_LIST, FIELD(processes.pids), "PID", "find files as this process sees them"},
    {"names", 0, OPTION_FLAG, FIELD(names_only), NULL, "leave out the arguments"},
    {"format", 'f', OPTION_STRING, FIELD(format), "FORMAT", "table or json"},
    {0},
};

static void warn_if_refused(const struct listing *listing)
{
    struct kernel_features features;
    struct error ignored;

    if (listing_has_kind(listing, PROBE_FENTRY) || listing_has_kind(listing, PROBE_FEXIT)) {
        if (kernel_check_privileges(&ignored) == 0 &&
            kernel_detect_features(&features, &ignored) == 0 && !features.has_fexit)
            tell("this kernel refuses fentry and fexit; try %s",
                 nearest_working_kinds(PROBE_FENTRY));
    }
}

static int list(const struct settings *settings, const struct arguments *arguments,
                struct error *error)
{
    CLEANUP(catalog_close) struct catalog *catalog = catalog_open();
    CLEANUP(listing_free) struct listing listing = {catalog};
    CLEANUP(scope_free) struct scope scope = {0};
    bool is_json;

    if (options_choose_json(settings->format, "table", &is_json, error))
        return -1;
    if (arguments->command)
        return fail(error, "list runs no command: name its file, as in 'usdt:FILE:*'");
    if (!arguments->operands.length)
        return fail(error, "say what to list, such as 'tracepoint:*', '*openat*' or usdt:python3");
    if (settings->processes.pids.length && scope_resolve(&settings->processes, &scope, error))
        return -1;
    scope_list_processes(&scope, &listing.pids);
    BUFFER_EACH(const char *, pattern, &arguments->operands) {
        if (listing_add(&listing, *pattern, error))
            return -1;
    }
    warn_if_refused(&listing);
    if (is_json)
        listing_print_json(&listing, stdout);
    else
        listing_print(&listing, !settings->names_only, stdout);
    return fflush(stdout) ? fail(error, "cannot write the list: %m") : EXIT_FINE;
}

int command_list(char **words, struct error *error)
{
    struct settings settings = {.format = "table"};
    const struct option_group groups[] = {{"Options", rows, &settings}, {0}};
    struct arguments arguments = {0};
    int status = options_parse(groups, words, &arguments, error);

    if (status == 0 && arguments.wants_help)
        options_print_help(groups, usage, stdout);
    else if (status == 0)
        status = list(&settings, &arguments, error);
    options_free(groups, &arguments);
    return status;
}
