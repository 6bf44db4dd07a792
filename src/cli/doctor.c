#include <jansson.h>
#include <string.h>

#include "capture/diagnosis.h"
#include "cli/commands.h"
#include "cli/scope_options.h"

static const char usage[] =
    "usage: callmap doctor [--format table|json] [SCOPE]\n\n"
    "Says what this kernel and these privileges allow, and how to mend what is missing.\n"
    "It observes nothing, and runs no COMMAND. The exit status is 2 if 'record' would fail.";

static const struct option_row rows[] = {
    {"format", 0, OPTION_STRING, 0, "FORMAT", "table or json"},
    {0},
};

static const char *const verdict_names[] = {
    [VERDICT_OK] = "ok", [VERDICT_LIMITED] = "limited", [VERDICT_MISSING] = "missing"};

static char *printable_detail(const struct finding *finding)
{
    struct buffer detail = {0};

    buffer_append_printable(&detail, text_of(finding->detail.message));
    return buffer_release(&detail);
}

static void print_table(const struct buffer *findings)
{
    BUFFER_EACH(const struct finding, finding, findings) {
        AUTO_FREE char *detail = printable_detail(finding);

        printf("%-8s %-19s %s\n", verdict_names[finding->verdict], finding->name, detail);
    }
}

static void print_json(const struct buffer *findings, bool can_record)
{
    json_t *checks = json_array();
    json_auto_t *document = json_pack("{sb so}", "can_record", can_record, "checks", checks);

    BUFFER_EACH(const struct finding, finding, findings) {
        AUTO_FREE char *detail = printable_detail(finding);

        json_array_append_new(checks, json_pack("{ss ss ss}", "name", finding->name, "status",
                                                verdict_names[finding->verdict], "detail", detail));
    }
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
}

static int doctor(const char *format, const struct scope_request *request, struct error *error)
{
    CLEANUP(buffer_free) struct buffer findings = {0};
    const struct finding *obstacle = NULL;
    bool is_json = strcmp(format, "json") == 0;

    if (!is_json && strcmp(format, "table") != 0)
        return fail(error, "--format takes table or json, not '%s'", format);
    diagnose(request, &findings);
    BUFFER_EACH(const struct finding, finding, &findings) {
        if (!obstacle && finding->verdict == VERDICT_MISSING)
            obstacle = finding;
    }
    if (is_json)
        print_json(&findings, !obstacle);
    else
        print_table(&findings);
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
