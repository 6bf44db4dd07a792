#include "ftrace/ftrace.h"

#include "cli/commands.h"
#include "cli/scope_options.h"

static const char usage[] =
    "usage: callmap ftrace [--tracer NAME] [FUNCTION-GLOB...] SCOPE\n\n"
    "Runs one of the kernel's tracers for the scope. By default it prints each call of the\n"
    "functions, and all that it calls, as an indented graph with durations.\n\n"
    "  callmap ftrace vfs_read --depth 3 -- cat /etc/hostname\n"
    "  callmap ftrace --tracer function 'tcp_*' -p 4242 --duration 1s";

struct settings {
    struct ftrace_request request;
    const char *format;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_row rows[] = {
    {"tracer", 0, OPTION_STRING, FIELD(request.tracer), "NAME",
     "function_graph, function, wakeup, wakeup_rt, irqsoff, preemptoff or preemptirqsoff"},
    {"depth", 0, OPTION_NUMBER, FIELD(request.depth), "N", "show N levels of the graph"},
    {"min-duration", 0, OPTION_DURATION, FIELD(request.min_duration), "TIME",
     "leave out faster calls"},
    {"only", 0, OPTION_LIST, FIELD(request.only), "GLOB", "trace only these below the functions"},
    {"exclude", 0, OPTION_LIST, FIELD(request.excluded), "GLOB", "do not trace these"},
    {"interrupts", 0, OPTION_FLAG, FIELD(request.shows_interrupts), NULL,
     "show interrupt handlers too"},
    {"duration", 0, OPTION_DURATION, FIELD(request.duration), "TIME", "stop after this long"},
    {"buffer-size", 0, OPTION_NUMBER, FIELD(request.buffer_size), "MIB",
     "the kernel's buffer for each CPU"},
    {"format", 'f', OPTION_STRING, FIELD(format), "FORMAT", "text or json"},
    {"output", 'o', OPTION_STRING, FIELD(request.output), "FILE",
     "write there, not to standard output"},
    {0},
};

static int ftrace(struct settings *settings, const struct scope_request *request,
                  struct error *error)
{
    CLEANUP(scope_free) struct scope scope = {0};

    if (options_choose_json(settings->format, "text", &settings->request.is_json, error))
        return -1;
    return scope_resolve(request, &scope, error) ? -1
                                                 : ftrace_run(&settings->request, &scope, error);
}

int command_ftrace(char **words, struct error *error)
{
    struct settings settings = {.request.tracer = "function_graph", .format = "text"};
    struct scope_request request = {0};
    const struct option_group groups[] = {
        {SCOPE_TITLE, scope_options, &request}, {"Options", rows, &settings}, {0}};
    struct arguments arguments = {0};
    int status = options_parse(groups, words, &arguments, error);

    request.command = arguments.command;
    settings.request.functions = arguments.operands;
    if (status == 0 && arguments.wants_help)
        options_print_help(groups, usage, stdout);
    else if (status == 0)
        status = ftrace(&settings, &request, error);
    options_free(groups, &arguments);
    return status;
}
