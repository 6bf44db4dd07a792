#include "cli/scope_options.h"

#define FIELD(name) offsetof(struct scope_request, name)

const struct option_row scope_options[] = {
    {"pid", 'p', OPTION_LIST, FIELD(pids), "PID", "a running process"},
    {"cgroup", 0, OPTION_LIST, FIELD(cgroups), "PATH", "the processes of a cgroup"},
    {"unit", 0, OPTION_LIST, FIELD(units), "NAME", "a systemd unit, also after it restarts"},
    {"all", 0, OPTION_FLAG, FIELD(all), NULL, "every process of this host"},
    {0},
};

int scope_options_parse(const struct option_group *groups, char **words,
                        struct arguments *arguments, struct scope_request *request,
                        struct error *error)
{
    if (options_parse(groups, words, arguments, error))
        return -1;
    if (arguments->operands.length && !arguments->wants_help) {
        return fail(error,
                    "unexpected '%s': a command to run goes after --, and a process after -p",
                    BUFFER_ITEMS(&arguments->operands, const char *)[0]);
    }
    request->command = arguments->command;
    return 0;
}
