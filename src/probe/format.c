#include "probe/format.h"

#include <inttypes.h>
#include <string.h>

#include "util/digits.h"

const struct trace_format *trace_format_named(const char *name, struct error *error)
{
    static const struct trace_format *const formats[] = {&trace_text_format, &trace_json_format,
                                                         &trace_folded_format};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(formats[i]->name, strcmp(name, "table") == 0 ? "text" : name) == 0)
            return formats[i];
    }
    fail(error, "--format takes text, json or folded, not '%s'", name);
    return NULL;
}

void append_digits(struct buffer *buffer, uint64_t number, int width)
{
    struct digits digits = digits_of(number, width);

    buffer_append(buffer, digits.string, digits.length);
}

void append_unsigned(struct buffer *buffer, uint64_t number)
{
    append_digits(buffer, number, 1);
}

void append_signed(struct buffer *buffer, int64_t number)
{
    if (number < 0)
        buffer_append(buffer, "-", 1);
    append_unsigned(buffer, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void append_scalar(struct buffer *buffer, const struct value *value)
{
    switch (value->kind) {
    case VALUE_SIGNED:
        append_signed(buffer, (int64_t)value->number);
        break;
    case VALUE_UNSIGNED:
        append_unsigned(buffer, value->number);
        break;
    case VALUE_ADDRESS:
        buffer_printf(buffer, "0x%" PRIx64, value->number);
        break;
    case VALUE_TEXT:
        buffer_append_printable(buffer, value->text.length ? value->text : text_of("\"\""));
        break;
    default:
        buffer_append_string(buffer, value->kind == VALUE_NONE ? "-" : "{unreadable}");
    }
    if (value->is_cut)
        buffer_append_string(buffer, "{cut}");
}

uint64_t bucket_start(unsigned bucket)
{
    bool is_power = bucket >= TRACE_BUCKET_ONE && bucket < TRACE_BUCKET_COUNT;

    return is_power ? UINT64_C(1) << (bucket - TRACE_BUCKET_ONE) : 0;
}
