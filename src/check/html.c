/* The page draws the findings of the JSON form, and takes errors and latency from the map. */
#include "output/html.h"
#include "check/formats.h"
#include "check/wording.h"
#include "output/json_writer.h"
#include "page/page.h"
#include "source/endpoint_name.h"

struct spellings {
    struct table services, endpoints;
};

static void note_end(struct spellings *spellings, const char *service, const char *endpoint)
{
    table_intern(&spellings->services, text_of(service));
    if (endpoint)
        table_intern(&spellings->endpoints, text_of(endpoint));
}

static void endpoint_key_of(struct buffer *key, struct text spelling)
{
    struct endpoint_name name = endpoint_name_parse(spelling.data);

    shape_of(key, name.path);
    buffer_printf(key, " %.*s", (int)name.method.length, name.method.data ?: "");
}

static void write_keys(struct json_writer *json, const char *name, const struct table *spellings,
                       void (*key_of)(struct buffer *key, struct text spelling))
{
    CLEANUP(buffer_free) struct buffer key = {0};

    write_array(json, name);
    TABLE_EACH(const void, spelling, spellings) {
        key_of(&key, table_key(spelling));
        write_array(json, NULL);
        write_string(json, NULL, table_key(spelling).data);
        write_string(json, NULL, buffer_string(&key));
        end_array(json);
    }
    end_array(json);
}

/* The two sides may spell one name in two ways. Their equal keys make it one box. */
static void print_glossary(const struct report *report, const struct map *map, FILE *stream)
{
    CLEANUP(buffer_free) struct buffer result = {0};
    struct spellings spellings = {0};
    struct json_writer json = {stream};

    BUFFER_EACH(const struct finding, finding, &report->findings) {
        note_end(&spellings, finding->names.caller, finding->names.caller_endpoint);
        note_end(&spellings, finding->names.callee, finding->names.callee_endpoint);
    }
    BUFFER_EACH(const struct map_edge, edge, &map->edges) {
        note_end(&spellings, edge->caller, edge->caller_endpoint);
        note_end(&spellings, edge->callee, edge->callee_endpoint);
    }
    BUFFER_EACH(const struct map_endpoint, endpoint, &map->endpoints)
        note_end(&spellings, endpoint->row->service, endpoint->row->endpoint);
    phrase_result(&result, report);

    write_object(&json, NULL);
    write_string(&json, "result", buffer_string(&result));
    write_keys(&json, "services", &spellings.services, service_key_of);
    write_keys(&json, "endpoints", &spellings.endpoints, endpoint_key_of);
    end_object(&json);
    table_free(&spellings.services);
    table_free(&spellings.endpoints);
}

void print_report_html(const struct report *report, FILE *stream)
{
    CLEANUP(map_free) struct map map = map_of(report->observed, &(struct filter){0});

    page_start(stream);
    html_embed_map(&map, stream);
    page_start_data(stream, "report");
    print_report_json(report, stream);
    page_end_data(stream);
    page_start_data(stream, "glossary");
    print_glossary(report, &map, stream);
    page_end_data(stream);
    page_end(stream);
}
