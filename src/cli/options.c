#include "cli/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/duration.h"

#define MAX_RING_MEBIBYTES 1024

/* A number alone is seconds. */
static bool parse_duration(const char *value, int64_t *duration)
{
    char *suffix;
    double total = strtod(value, &suffix) * (double)SECOND;

    if (!isdigit((unsigned char)*value) || (*suffix && !duration_parse(value, &total)))
        return false;
    if (total < 1 || total >= 4e18)
        return false;
    *duration = (int64_t)total;
    return true;
}

static bool parse_size(const char *value, uint64_t *size)
{
    static const char units[] = "MGT";
    char *suffix;
    double amount = strtod(value, &suffix);
    const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : NULL;

    if (!isdigit((unsigned char)value[0]) || !unit ||
        (suffix[1] && strcmp(suffix + 1, "B") != 0 && strcmp(suffix + 1, "iB") != 0))
        return false;
    amount *= (double)(UINT64_C(1) << (20 + 10 * (unit - units)));
    if (amount < (1 << 20) || amount > 4e18)
        return false;
    *size = (uint64_t)amount;
    return true;
}

int option_store(const struct option_group *group, const struct option_row *row, const char *value,
                 struct error *error)
{
    void *field = (char *)group->settings + row->offset;

    switch (row->kind) {
    case OPTION_FLAG:
        *(bool *)field = true;
        break;
    case OPTION_STRING:
        *(const char **)field = value;
        break;
    case OPTION_LIST:
        *BUFFER_PUSH(field, const char *) = value;
        break;
    case OPTION_NUMBER:
        if (!text_to_number(text_of(value), field) || *(uint64_t *)field == 0)
            return fail(error, "--%s takes a whole number above 0, not '%s'", row->name, value);
        break;
    case OPTION_DURATION:
        if (!parse_duration(value, field))
            return fail(error, "--%s takes a time such as 30s, 5m or 1h, not '%s'", row->name,
                        value);
        break;
    case OPTION_SIZE:
        if (!parse_size(value, field))
            return fail(error, "--%s takes a size of 1M or more, such as 500M or 2G, not '%s'",
                        row->name, value);
        break;
    }
    return 0;
}

/* Parses the option at *cursor, and leaves the cursor on the last word that it used. */
static int parse_option(const struct option_group *groups, char ***cursor,
                        struct arguments *arguments, struct error *error)
{
    const char *word = **cursor;
    bool is_long = word[1] == '-';
    struct text name = is_long ? (struct text){word + 2, strcspn(word + 2, "=")} : text_of("");
    const char *rest = word + 2 + name.length;
    const char *value = *rest ? rest + is_long : NULL;

    for (const struct option_group *group = groups; group->rows; group++) {
        for (const struct option_row *row = group->rows; row->name; row++) {
            if (is_long ? !text_is(name, row->name) : word[1] != row->letter)
                continue;
            if (row->kind == OPTION_FLAG && value)
                return fail(error, "--%s takes no value", row->name);
            if (row->kind != OPTION_FLAG && !value) {
                value = *++*cursor;
                if (!value || strcmp(value, "--") == 0)
                    return fail(error, "%s needs a value: %s", word, row->placeholder);
            }
            *BUFFER_PUSH(&arguments->given, const struct option_row *) = row;
            return option_store(group, row, value, error);
        }
    }
    return fail(error, "unknown option '%s'; --help lists the options", word);
}

int options_parse(const struct option_group *groups, char **words, struct arguments *arguments,
                  struct error *error)
{
    for (; *words; words++) {
        const char *word = *words;

        if (strcmp(word, "--") == 0) {
            arguments->command = words + 1;
            break;
        }
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
            arguments->wants_help = true;
        else if (word[0] != '-' || word[1] == '\0')
            *BUFFER_PUSH(&arguments->operands, const char *) = word;
        else if (parse_option(groups, &words, arguments, error))
            return -1;
    }
    return 0;
}

int options_choose_json(const char *format, const char *plain, bool *is_json, struct error *error)
{
    *is_json = strcmp(format, "json") == 0;
    if (!*is_json && strcmp(format, plain) != 0)
        return fail(error, "--format takes %s or json, not '%s'", plain, format);
    return 0;
}

int options_size_ring(uint64_t mebibytes, uint32_t *size, struct error *error)
{
    if (mebibytes > MAX_RING_MEBIBYTES || (mebibytes & (mebibytes - 1)))
        return fail(error, "--buffer-size takes a power of two up to %d", MAX_RING_MEBIBYTES);
    *size = (uint32_t)mebibytes << 20;
    return 0;
}

void options_print_help(const struct option_group *groups, const char *usage, FILE *stream)
{
    fprintf(stream, "%s\n", usage);
    for (const struct option_group *group = groups; group->rows; group++) {
        fprintf(stream, "\n%s:\n", group->title);
        for (const struct option_row *row = group->rows; row->name; row++) {
            char letter[] = {'-', row->letter, ',', '\0'};
            AUTO_FREE char *spelling =
                string_format("--%s %s", row->name, row->placeholder ? row->placeholder : "");

            fprintf(stream, "  %3s %-24s %s\n", row->letter ? letter : "", spelling, row->help);
        }
    }
}

void options_free(const struct option_group *groups, struct arguments *arguments)
{
    for (const struct option_group *group = groups; group->rows; group++) {
        for (const struct option_row *row = group->rows; row->name; row++) {
            if (row->kind == OPTION_LIST)
                buffer_free((void *)((char *)group->settings + row->offset));
        }
    }
    buffer_free(&arguments->operands);
    buffer_free(&arguments->given);
}
