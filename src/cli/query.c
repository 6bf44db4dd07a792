#include "cli/query.h"

#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "source/input.h"

#define FIELD(name) offsetof(struct query, name)

static const struct option_row source_rows[] = {
    {"since", 0, OPTION_STRING, FIELD(since), "TIME",
     "from 10:00, 2026-01-05T10:00:00Z, or 2h ago as 2h"},
    {"until", 0, OPTION_STRING, FIELD(until), "TIME", "and up to then"},
    {"alias", 0, OPTION_LIST, FIELD(aliases), "OLD=NEW", "rename a service; repeats"},
    {0},
};

bool query_wants_json(const struct query *query)
{
    return strcmp(query->format, "json") == 0;
}

int print_to(const char *path, query_printer *print, const void *result, struct error *error)
{
    if (!is_file_name(path)) {
        print(result, stdout);
        return 0;
    }

    FILE *stream = destination_open(path, false, error);
    if (!stream)
        return -1;
    print(result, stream);

    bool has_failed = ferror(stream);
    return fclose(stream) || has_failed ? fail(error, "cannot write %s: %m", path) : 0;
}

int query_print(const struct query *query, query_printer *print, const void *result,
                struct error *error)
{
    return print_to(query->output, print, result, error);
}

struct topology *query_load(const struct query *query, struct error *error)
{
    return sources_load(&query->sources, &query->aliases, error);
}

int query_load_pair(const struct query *query, bool is_first_declared, struct topology **first,
                    struct topology **rest, struct error *error)
{
    const struct buffer head = {query->sources.data, sizeof(void *)};
    const struct buffer tail = {query->sources.data + head.length,
                                query->sources.length - head.length};

    return sources_load_pair(&head, &tail, &query->aliases, is_first_declared, first, rest, error);
}

static int answer(const struct query_command *command, struct arguments *arguments,
                  struct query *query, void *settings, struct error *error)
{
    for (char **word = arguments->command; word && *word; word++)
        *BUFFER_PUSH(&arguments->operands, const char *) = *word;

    size_t count = BUFFER_COUNT(&arguments->operands, const char *);
    if (!count || count < command->fewest_sources ||
        (command->most_sources && count > command->most_sources))
        return fail(error, "%s needs %s, as in 'callmap %s %s'", command->name,
                    command->needs ? command->needs : "a source", command->name, command->example);
    if (!command->formats && !query_wants_json(query) && strcmp(query->format, "table") != 0)
        return fail(error, "unknown format '%s'; the formats are table, json", query->format);
    BUFFER_EACH(const char *const, operand, &arguments->operands) {
        bool is_whole = command->has_timeless_first_source && !query->sources.length;

        *BUFFER_PUSH(&query->sources, char *) =
            is_whole ? string_copy(*operand) : input_within(*operand, query->since, query->until);
    }
    if (is_file_name(query->output) && sources_protect(&query->sources, query->output, error))
        return -1;
    return command->answer(query, settings, error);
}

int query_run(const struct query_command *command, char **words, void *settings,
              struct error *error)
{
    struct query query = {.format = "table"};
    const struct option_row output_rows[] = {
        {"format", 'f', OPTION_STRING, FIELD(format), "FORMAT",
         command->formats ? command->formats : "table (the default) or json"},
        {"output", 'o', OPTION_STRING, FIELD(output), "FILE",
         "write there, not to standard output"},
        {0},
    };
    const struct option_group groups[] = {
        {command->title, command->rows, settings},
        {"Sources", source_rows, &query},
        {"Output", output_rows, &query},
        {0},
    };
    struct arguments arguments = {0};
    int status = options_parse(groups, words, &arguments, error);

    if (status == 0 && arguments.wants_help)
        options_print_help(groups, command->usage, stdout);
    else if (status == 0)
        status = answer(command, &arguments, &query, settings, error);
    BUFFER_EACH(char *const, source, &query.sources)
        free(*source);
    buffer_free(&query.sources);
    options_free(groups, &arguments);
    return status;
}
