#include "otlp/encoder.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>

#include "util/digits.h"

#define VARINT_SIZE 10

static size_t spell_varint(uint8_t bytes[VARINT_SIZE], uint64_t value)
{
    size_t length = 0;

    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    return length;
}

static void append_varint(struct buffer *output, uint64_t value)
{
    uint8_t bytes[VARINT_SIZE];

    buffer_append(output, bytes, spell_varint(bytes, value));
}

static void append_key(struct buffer *output, const char *name)
{
    if (output->length && !strchr("{[", output->data[output->length - 1]))
        buffer_append(output, ",", 1);
    if (name) {
        buffer_append(output, "\"", 1);
        buffer_append_string(output, name);
        buffer_append(output, "\":", 2);
    }
}

static void begin_field(struct encoder *encoder, unsigned number, const char *name,
                        enum wire_type type)
{
    if (encoder->is_json)
        append_key(encoder->output, name);
    else if (number)
        append_varint(encoder->output, number << 3 | type);
}

/* Most lengths take one byte, so that much is left for them. */
static void begin_bytes(struct encoder *encoder, unsigned number, const char *name, char opener)
{
    assert(encoder->depth < ENCODER_DEPTH);
    begin_field(encoder, number, name, WIRE_BYTES);
    if (encoder->is_json || number)
        buffer_append(encoder->output, &opener, 1);
    encoder->starts[encoder->depth++] = number ? encoder->output->length : 0;
}

static void end_bytes(struct encoder *encoder, char closer)
{
    struct buffer *output = encoder->output;
    size_t start = encoder->starts[--encoder->depth];
    size_t length = output->length - start;
    uint8_t prefix[VARINT_SIZE];

    if (encoder->is_json)
        buffer_append(output, &closer, 1);
    if (encoder->is_json || !start)
        return;

    size_t prefix_length = spell_varint(prefix, length);
    if (prefix_length > 1) {
        buffer_extend(output, prefix_length - 1);
        memmove(output->data + start + prefix_length - 1, output->data + start, length);
    }
    memcpy(output->data + start - 1, prefix, prefix_length);
}

void encode_begin(struct encoder *encoder, unsigned number, const char *name)
{
    begin_bytes(encoder, number, name, '{');
}

void encode_end(struct encoder *encoder)
{
    end_bytes(encoder, '}');
}

void encode_begin_list(struct encoder *encoder, const char *name)
{
    if (encoder->is_json) {
        append_key(encoder->output, name);
        buffer_append(encoder->output, "[", 1);
    }
}

void encode_end_list(struct encoder *encoder)
{
    if (encoder->is_json)
        buffer_append(encoder->output, "]", 1);
}

/* How many of its first bytes need no escape. */
static size_t count_plain(struct text text, bool is_json)
{
    size_t count = 0;

    while (count < text.length) {
        unsigned char byte = (unsigned char)text.data[count];
        uint32_t character;
        size_t length = byte < 0x80 ? 1 : text_decode(text_skip(text, count), &character);

        if (!length || (is_json && (byte < ' ' || byte == '"' || byte == '\\')))
            break;
        count += length;
    }
    return count;
}

static void append_escape(struct encoder *encoder, unsigned char byte)
{
    if (byte >= 0x80)
        buffer_printf(encoder->output, "%s\\x%02x", encoder->is_json ? "\\" : "", byte);
    else if (byte < ' ')
        buffer_printf(encoder->output, "\\u%04x", byte);
    else
        buffer_append(encoder->output, (const char[]){'\\', (char)byte}, 2);
}

void encode_string(struct encoder *encoder, unsigned number, const char *name, struct text text)
{
    begin_bytes(encoder, number, name, '"');
    while (text.length) {
        size_t plain = count_plain(text, encoder->is_json);

        buffer_append(encoder->output, text.data, plain);
        if (plain < text.length)
            append_escape(encoder, (unsigned char)text.data[plain]);
        text = text_skip(text, plain + 1);
    }
    end_bytes(encoder, '"');
}

/* OTLP departs from the usual mapping to JSON here, which would be base64. */
void encode_id(struct encoder *encoder, unsigned number, const char *name, struct text bytes)
{
    begin_bytes(encoder, number, name, '"');
    if (!encoder->is_json)
        buffer_append(encoder->output, bytes.data, bytes.length);
    for (size_t i = 0; encoder->is_json && i < bytes.length; i++) {
        char pair[2];

        spell_in_hex(pair, bytes.data + i, 1);
        buffer_append(encoder->output, pair, sizeof(pair));
    }
    end_bytes(encoder, '"');
}

/* JSON has 64-bit numbers in quotes. */
static void encode_number(struct encoder *encoder, unsigned number, const char *name,
                          enum wire_type type, uint64_t value, bool is_wide)
{
    uint64_t little_endian = htole64(value);

    begin_field(encoder, number, name, type);
    if (encoder->is_json)
        buffer_printf(encoder->output, is_wide ? "\"%" PRIu64 "\"" : "%" PRIu64, value);
    else if (type == WIRE_VARINT)
        append_varint(encoder->output, value);
    else
        buffer_append(encoder->output, &little_endian, is_wide ? 8 : 4);
}

void encode_time(struct encoder *encoder, unsigned number, const char *name, int64_t time)
{
    encode_number(encoder, number, name, WIRE_FIXED64, (uint64_t)time, true);
}

void encode_enum(struct encoder *encoder, unsigned number, const char *name, unsigned value)
{
    encode_number(encoder, number, name, WIRE_VARINT, value, false);
}

void encode_flags(struct encoder *encoder, unsigned number, const char *name, uint32_t flags)
{
    encode_number(encoder, number, name, WIRE_FIXED32, flags, false);
}

void encode_integer(struct encoder *encoder, unsigned number, const char *name, uint64_t value)
{
    encode_number(encoder, number, name, WIRE_VARINT, value, true);
}

void encode_true(struct encoder *encoder, unsigned number, const char *name)
{
    begin_field(encoder, number, name, WIRE_VARINT);
    buffer_append_string(encoder->output, encoder->is_json ? "true" : "\1");
}
