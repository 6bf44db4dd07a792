#include "spans/span.h"

#include "topology/rows.h"
#include "util/digits.h"

const char *const span_kind_names[SPAN_KIND_COUNT] = {"server", "client"};

bool trace_id_is_set(struct trace_id id)
{
    return memcmp(&id, &(struct trace_id){0}, sizeof(id)) != 0;
}

bool span_id_is_set(struct span_id id)
{
    return memcmp(&id, &(struct span_id){0}, sizeof(id)) != 0;
}

static struct id_text spell(const uint8_t *bytes, size_t count)
{
    struct id_text text = {0};

    spell_in_hex(text.string, bytes, count);
    return text;
}

struct id_text trace_id_text(struct trace_id id)
{
    return spell(id.bytes, sizeof(id.bytes));
}

struct id_text span_id_text(struct span_id id)
{
    return spell(id.bytes, sizeof(id.bytes));
}

bool span_is_error(const struct trace_span *span)
{
    return span->outcome >= OUTCOME_FIRST_ERROR;
}
