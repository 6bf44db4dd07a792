#include "naming/yaml_events.h"

#include <sys/param.h>

int yaml_next_event(yaml_parser_t *parser, struct text content, yaml_event_t *event, size_t *line,
                    struct error *error)
{
    if (yaml_parser_parse(parser, event)) {
        *line = event->start_mark.line + 1;
        return 0;
    }
    *line = parser->problem_mark.line + 1;
    /* A fault in the encoding comes with an offset only. */
    for (size_t i = 0; i < MIN(parser->problem_offset, content.length); i++)
        *line += content.data[i] == '\n';
    if (parser->context)
        return fail(error, "invalid YAML: %s, %s that starts on line %zu", parser->problem,
                    parser->context, parser->context_mark.line + 1);
    return fail(error, "invalid YAML: %s", parser->problem ?: "too large");
}
