#include "capture/diagnosis.h"
#include "cli/commands.h"
#include "cli/doctor_report.h"
#include "cli/scope_options.h"

static const char usage[] =
    "usage: callmap doctor [--format table|json] [SCOPE]\n\n"
    "Says what this kernel and these privileges allow, and how to mend what is missing.\n"
    "With a SCOPE, it says what would be seen of each process, what would not, and why.\n"
    "It observes nothing, and runs no COMMAND. The exit status is 2 if 'record' would fail.";

static const struct option_row rows[] = {
    {"format", 'f', OPTION_STRING, 0, "FORMAT", "table or json"},
    {0},
};

static int doctor(const char *format, const struct scope_request *request, struct error *error)
{
    CLEANUP(diagnosis_free) struct diagnosis diagnosis = {0};
    const struct finding *obstacle = NULL;
    bool is_json;

    if (options_choose_json(format, "table", &is_json, error))
        return -1;
    diagnose(request, &diagnosis);
    BUFFER_EACH(const struct finding, finding, &diagnosis.findings) {
        if (!obstacle && finding->verdict == VERDICT_MISSING)
            obstacle = finding;
    }
    if (is_json)
        doctor_print_json(&diagnosis, !obstacle);
    else
        doctor_print_table(&diagnosis);
    fflush(stdout);
    return obstacle ? fail(error, "cannot record: %s", obstacle->detail.message) : EXIT_FINE;
}

int command_doctor(char **words, struct error *error)
{
    const char *format = "table";
    struct scope_request request = {0};
    const struct option_group groups[] = {
        {SCOPE_TITLE, scope_options, &request}, {"Options", rows, (void *)&format}, {0}};
    struct arguments arguments = {0};
    int status = scope_options_parse(groups, words, &arguments, &request, error);

    if (status == 0 && arguments.wants_help)
        options_print_help(groups, usage, stdout);
    else if (status == 0)
        status = doctor(format, &request, error);
    options_free(groups, &arguments);
    return status;
}
