/* This reads libyaml's events, since the tree of naming/document.h keeps no line numbers. */
#include "cli/configuration.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "naming/yaml_events.h"
#include "util/nearest.h"
#include "util/table.h"

#define MAX_FILE_SIZE (4 << 20)

struct setting {
    const struct option_row *row;
    const char *value;
    size_t line;
};

struct reader {
    struct configuration *configuration;
    const struct option_group *groups;
    const struct arguments *arguments;
    struct buffer content;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t line;
    struct table keys;                /* the line of each */
    const struct option_group *group; /* these two are of the current key */
    const struct option_row *row;
    struct error *error;
};

static int advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_next_event(&reader->parser, buffer_text(&reader->content), &reader->event,
                           &reader->line, reader->error);
}

static struct text scalar_of(const yaml_event_t *event)
{
    return (struct text){(const char *)event->data.scalar.value, event->data.scalar.length};
}

static bool is_null(const yaml_event_t *event)
{
    if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    return !scalar_of(event).length || text_is(scalar_of(event), "~") ||
           text_is(scalar_of(event), "null");
}

static bool is_one_of(const char *value, const char *const words[3])
{
    return !strcasecmp(value, words[0]) || !strcasecmp(value, words[1]) ||
           !strcasecmp(value, words[2]);
}

static bool is_on_command_line(const struct reader *reader)
{
    BUFFER_EACH(const struct option_row *const, row, &reader->arguments->given) {
        if (*row == reader->row)
            return true;
    }
    return false;
}

/* What goes before the folder, or NULL if `file` is not relative. A glob must keep its dot. */
static const char *anchor_of(const char *configuration_path, struct text placeholder,
                             const char *file)
{
    if (text_ends_with(placeholder, "FILE"))
        return *file && *file != '/' ? "" : NULL;
    if (text_is(placeholder, "GLOB") &&
        (text_starts_with(text_of(file), "./") || text_starts_with(text_of(file), "../")))
        return *configuration_path == '/' ? "" : "./";
    return NULL;
}

/* A relative FILE or GLOB starts from the configuration's own folder. */
static const char *keep_value(struct reader *reader, const char *value)
{
    struct configuration *configuration = reader->configuration;
    struct text placeholder = text_of(reader->row->placeholder ?: "");
    const char *slash = strrchr(configuration->path, '/');
    const char *equals = strchr(value, '=');
    const char *file =
        equals && text_ends_with(placeholder, "=]FILE") && *value != '/' ? equals + 1 : value;
    const char *anchor = slash ? anchor_of(configuration->path, placeholder, file) : NULL;
    AUTO_FREE char *whole = string_format("%.*s%s%.*s%s", (int)(file - value), value, anchor ?: "",
                                          anchor ? (int)(slash + 1 - configuration->path) : 0,
                                          configuration->path, file);

    return arena_copy(&configuration->values, text_of(whole)).data;
}

static int read_scalar(struct reader *reader)
{
    const struct option_row *row = reader->row;

    if (reader->event.type == YAML_ALIAS_EVENT)
        return fail(reader->error, "a value that starts with * needs quotes");
    /* Such as [::1]:9470. */
    if (row->kind == OPTION_STRING && reader->event.type == YAML_SEQUENCE_START_EVENT &&
        reader->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE)
        return fail(reader->error,
                    "%s takes %s, not a list; a value that starts with [ needs quotes", row->name,
                    row->placeholder);
    if (reader->event.type != YAML_SCALAR_EVENT || is_null(&reader->event))
        return fail(reader->error, "%s takes %s%s%s", row->name,
                    row->placeholder ?: "true or false",
                    row->kind == OPTION_LIST ? ", or a list of them" : "",
                    reader->event.type == YAML_SEQUENCE_START_EVENT  ? ", not a list"
                    : reader->event.type == YAML_MAPPING_START_EVENT ? ", not a mapping"
                                                                     : "");

    struct text value = scalar_of(&reader->event);
    if (strlen(value.data) != value.length)
        return fail(reader->error, "the value of %s holds a NUL", row->name);
    if (row->kind == OPTION_FLAG && is_one_of(value.data, (const char *[]){"false", "no", "off"}))
        return 0;
    if (row->kind == OPTION_FLAG && !is_one_of(value.data, (const char *[]){"true", "yes", "on"}))
        return fail(reader->error, "%s takes true or false, not '%s'", row->name, value.data);
    if (is_on_command_line(reader))
        return 0;

    struct setting *setting = BUFFER_PUSH(&reader->configuration->settings, struct setting);
    *setting = (struct setting){row, keep_value(reader, value.data), reader->line};
    return option_store(reader->group, row, setting->value, reader->error);
}

static int read_value(struct reader *reader)
{
    bool takes_list = reader->row->kind == OPTION_LIST;

    if (advance(reader))
        return -1;
    if (takes_list && is_null(&reader->event))
        return 0;
    if (!takes_list || reader->event.type != YAML_SEQUENCE_START_EVENT)
        return read_scalar(reader);
    while (advance(reader) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (read_scalar(reader))
            break;
    }
    return -1;
}

static int find_option(struct reader *reader, struct text key)
{
    struct nearest nearest = {key.data};

    for (reader->group = reader->groups; reader->group->rows; reader->group++) {
        for (reader->row = reader->group->rows; reader->row->name; reader->row++) {
            if (text_is(key, reader->row->name))
                return 0;
            nearest_offer(&nearest, reader->row->name);
        }
    }
    fail(reader->error, "unknown key '%.100s'", key.data);
    nearest_suggest(&nearest, reader->error);
    return nearest.name[0] ? -1
                           : fail(reader->error, "%s; each is the name of an option in --help",
                                  reader->error->message);
}

static int read_key(struct reader *reader)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return fail(reader->error, "a key must be the name of an option");

    struct text key = scalar_of(&reader->event);
    size_t *first_line = table_insert(&reader->keys, key, sizeof(*first_line), NULL);
    if (*first_line)
        return fail(reader->error, "%s is already set on line %zu", key.data, *first_line);
    *first_line = reader->line;
    return find_option(reader, key);
}

static int read_mapping(struct reader *reader)
{
    while (advance(reader) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        if (read_key(reader) || read_value(reader))
            break;
    }
    return -1;
}

static int read_stream(struct reader *reader)
{
    while (advance(reader) == 0) {
        yaml_event_type_t type = reader->event.type;

        if (type == YAML_STREAM_END_EVENT)
            return 0;
        if (type == YAML_MAPPING_START_EVENT && reader->keys.count)
            return fail(reader->error, "a second YAML document starts here; there may be only one");
        if (type == YAML_MAPPING_START_EVENT && read_mapping(reader))
            break;
        if (type == YAML_SEQUENCE_START_EVENT ||
            (type == YAML_SCALAR_EVENT && !is_null(&reader->event)))
            return fail(reader->error, "expected options, each on a line such as 'name: value'");
    }
    return -1;
}

int configuration_read(struct configuration *configuration, const char *path,
                       const struct option_group *groups, const struct arguments *arguments,
                       struct error *error)
{
    struct reader reader = {configuration, groups, arguments, .error = error};
    int result = buffer_append_file(&reader.content, path, MAX_FILE_SIZE, error);

    configuration->path = path;
    if (result == 0) {
        yaml_parser_initialize(&reader.parser);
        yaml_parser_set_input_string(&reader.parser,
                                     (const unsigned char *)buffer_string(&reader.content),
                                     reader.content.length);
        if (read_stream(&reader))
            result = fail(error, "%s:%zu: %s", path, reader.line, error->message);
        yaml_event_delete(&reader.event);
        yaml_parser_delete(&reader.parser);
    }
    table_free(&reader.keys);
    buffer_free(&reader.content);
    return result;
}

void configuration_free(struct configuration *configuration)
{
    buffer_free(&configuration->settings);
    arena_free(&configuration->values);
}

static bool is_within_word(char character)
{
    return isalnum((unsigned char)character) || character == '-' || character == '/';
}

static bool mentions(const char *message, const char *word)
{
    for (const char *place = message; *word && (place = strstr(place, word)); place++) {
        if ((place == message || !is_within_word(place[-1])) &&
            !is_within_word(place[strlen(word)]))
            return true;
    }
    return false;
}

/* Every error about an option starts with its flag, or cites its value, or does both. */
static size_t weigh_blame(const struct setting *setting, const char *message)
{
    const struct option_row *row = setting->row;
    const char *value = setting->value;
    AUTO_FREE char *flag = string_format("--%s", row->name);
    AUTO_FREE char *quoted = string_format("\"%s\"", value);
    const char *file = strstr(value, "=/");
    bool is_text = row->kind == OPTION_STRING || row->kind == OPTION_LIST;
    bool is_named =
        text_starts_with(text_of(message), flag) && !is_within_word(message[strlen(flag)]);
    bool is_cited = is_text && (mentions(message, value) || (file && mentions(message, file + 1)));

    /* A message's own example may spell another value, but not in double quotes. */
    return (is_named + (strstr(message, quoted) != NULL)) * sizeof(struct error) +
           (is_cited ? strlen(value) : 0);
}

void configuration_blame(const struct configuration *configuration, struct error *error)
{
    size_t line = 0;
    size_t greatest = 0;

    BUFFER_EACH(const struct setting, setting, &configuration->settings) {
        size_t weight = weigh_blame(setting, error->message);

        if (weight > greatest) {
            greatest = weight;
            line = setting->line;
        }
    }
    if (line)
        fail(error, "%s:%zu: %s", configuration->path, line, error->message);
}

static void list_values(const struct configuration *configuration, const struct option_row *row,
                        struct buffer *values)
{
    BUFFER_EACH(const struct setting, setting, &configuration->settings) {
        if (setting->row == row)
            buffer_printf(values, "%s\n", setting->value);
    }
}

bool configurations_agree(const struct configuration *one, const struct configuration *other,
                          const struct option_row *row)
{
    CLEANUP(buffer_free) struct buffer these = {0};
    CLEANUP(buffer_free) struct buffer those = {0};

    list_values(one, row, &these);
    list_values(other, row, &those);
    return text_is(buffer_text(&these), buffer_string(&those));
}
