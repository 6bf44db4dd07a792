#include "naming/document.h"

#include <string.h>
#include <sys/param.h>

#include "naming/yaml_events.h"
#include "util/memory.h"
#include "util/table.h"

#define MAX_DEPTH 200
#define MAX_VALUES 2000000

struct node {
    json_t *value;
    size_t height; /* aliases can make a tree deeper than its text, and freeing it recurses */
};

struct reader {
    yaml_parser_t parser;
    struct text content;
    struct table anchors; /* of struct node */
    size_t value_count;
    size_t line;
    struct error *error;
};

json_t *document_from_json(struct text content, struct error *error)
{
    json_error_t problem;
    json_t *document = json_loadb(content.data, content.length,
                                  JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);

    if (!document)
        fail(error, "%d: invalid JSON: %s", problem.line, problem.text);
    return document;
}

const char *document_string(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));

    return string ? string : "";
}

static int next_event(struct reader *reader, yaml_event_t *event)
{
    return yaml_next_event(&reader->parser, reader->content, event, &reader->line, reader->error);
}

static int read_node(struct reader *reader, size_t depth, struct node *node);

/* The key << brings in the keys of a mapping, or of a list of them. */
static void merge(struct reader *reader, json_t *object, json_t *source)
{
    size_t count = json_is_array(source) ? json_array_size(source) : 1;

    for (size_t i = 0; i < count && reader->value_count <= MAX_VALUES; i++) {
        json_t *mapping = json_is_array(source) ? json_array_get(source, i) : source;

        reader->value_count += 1 + json_object_size(mapping);
        json_object_update_missing(object, mapping);
    }
}

static int read_children(struct reader *reader, size_t depth, struct node *parent)
{
    json_auto_t *key = NULL;

    for (;;) {
        struct node child = {0};
        int result = read_node(reader, depth + 1, &child);
        json_auto_t *value = child.value;

        if (result < 0 || !value)
            return result;
        parent->height = MAX(parent->height, child.height + 1);
        if (json_is_array(parent->value)) {
            json_array_append(parent->value, value);
        } else if (!key) {
            key = json_incref(value);
        } else {
            const char *name = json_string_value(key);

            if (name && strcmp(name, "<<") == 0)
                merge(reader, parent->value, value);
            else if (name)
                json_object_set_nocheck(parent->value, name, value);
            json_decref(key);
            key = NULL;
        }
    }
}

static int follow_alias(struct reader *reader, const char *name, struct node *node)
{
    const struct node *anchor = table_find(&reader->anchors, text_of(name));

    if (!anchor)
        return fail(reader->error, "invalid YAML: no finished anchor is named \"%s\"", name);
    *node = (struct node){json_incref(anchor->value), anchor->height};
    /* As a key, a string is copied. */
    reader->value_count += json_string_length(node->value) / 64;
    return 0;
}

/* Leaves no value at the end of a collection or of the file. The caller frees it either way. */
static int read_node(struct reader *reader, size_t depth, struct node *node)
{
    CLEANUP(yaml_event_delete) yaml_event_t event = {0};
    const yaml_char_t *anchor = NULL;
    int result = 0;

    do {
        yaml_event_delete(&event);
        if (next_event(reader, &event) < 0)
            return -1;
    } while (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
             event.type == YAML_DOCUMENT_END_EVENT);
    if (++reader->value_count > MAX_VALUES)
        return fail(reader->error, "the YAML has more than %d values", MAX_VALUES);

    if (event.type == YAML_ALIAS_EVENT) {
        result = follow_alias(reader, (const char *)event.data.alias.anchor, node);
    } else if (event.type == YAML_SCALAR_EVENT) {
        anchor = event.data.scalar.anchor;
        node->value =
            json_stringn_nocheck((const char *)event.data.scalar.value, event.data.scalar.length);
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
        anchor = event.data.sequence_start.anchor;
        node->value = json_array();
    } else if (event.type == YAML_MAPPING_START_EVENT) {
        anchor = event.data.mapping_start.anchor;
        node->value = json_object();
    }
    if (depth + node->height > MAX_DEPTH)
        return fail(reader->error, "the YAML is nested more than %d deep", MAX_DEPTH);
    if (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT)
        result = read_children(reader, depth, node);

    if (anchor) {
        struct node *named =
            table_insert(&reader->anchors, text_of((const char *)anchor), sizeof(*named), NULL);

        json_decref(named->value);
        *named = (struct node){json_incref(node->value), node->height};
    }
    return result;
}

static int read_only_document(struct reader *reader, struct node *root)
{
    struct node second = {0};

    if (read_node(reader, 0, root) < 0)
        return -1;
    if (!root->value)
        return fail(reader->error, "the YAML is empty");

    size_t line = reader->line;
    int result = read_node(reader, 0, &second);
    json_auto_t *value = second.value;
    /* A closing "---" opens a document that is one empty string. */
    if (result < 0 || !value || (json_is_string(value) && !json_string_length(value)))
        return result;
    reader->line = line;
    return fail(reader->error, "a second YAML document follows; give each its own file");
}

json_t *document_from_yaml(struct text content, struct error *error)
{
    struct reader reader = {.content = content, .error = error};
    struct node root = {0};

    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)content.data,
                                 content.length);
    if (read_only_document(&reader, &root) < 0) {
        fail(error, "%zu: %s", reader.line, error->message);
        json_decref(root.value);
        root.value = NULL;
    }
    TABLE_EACH(struct node, anchor, &reader.anchors)
        json_decref(anchor->value);
    table_free(&reader.anchors);
    yaml_parser_delete(&reader.parser);
    return root.value;
}
