#include "output/json_writer.h"

#include <math.h>

#include "util/clock.h"
#include "util/digits.h"

/* Containers down to this depth have a line for each member. */
enum {
    BROKEN_DEPTH = 2
};

/* Angle brackets and ampersands are escaped too, so the output is safe inside a <script>. */
static const bool needs_escape[256] = {
    [0 ... ' ' - 1] = true, ['"'] = true, ['\\'] = true, ['<'] = true, ['>'] = true, ['&'] = true,
};

/* For a few bytes, this is much quicker than fputs(). */
static void put_short(FILE *stream, const char *string)
{
    while (*string)
        putc_unlocked(*string++, stream);
}

static void quote(FILE *stream, const char *string)
{
    putc_unlocked('"', stream);
    for (;; string++) {
        size_t plain = 0;

        while (!needs_escape[(unsigned char)string[plain]])
            plain++;
        fwrite_unlocked(string, 1, plain, stream);
        string += plain;
        if (!*string)
            break;
        fprintf(stream, *string == '"' || *string == '\\' ? "\\%c" : "\\u%04x", *string);
    }
    putc_unlocked('"', stream);
}

static void break_line(struct json_writer *json, int depth)
{
    putc_unlocked('\n', json->stream);
    while (depth--)
        put_short(json->stream, "  ");
}

static void start_member(struct json_writer *json, const char *key)
{
    if (json->has_member)
        putc_unlocked(',', json->stream);
    if (json->depth && json->depth <= BROKEN_DEPTH)
        break_line(json, json->depth);
    else if (json->has_member)
        putc_unlocked(' ', json->stream);
    if (key) {
        quote(json->stream, key);
        put_short(json->stream, ": ");
    }
    json->has_member = true;
}

static void start_container(struct json_writer *json, const char *key, char bracket)
{
    start_member(json, key);
    putc_unlocked(bracket, json->stream);
    json->depth++;
    json->has_member = false;
}

static void end_container(struct json_writer *json, char bracket)
{
    if (json->has_member && json->depth <= BROKEN_DEPTH)
        break_line(json, json->depth - 1);
    putc_unlocked(bracket, json->stream);
    json->has_member = true;
    if (--json->depth == 0)
        putc_unlocked('\n', json->stream);
}

void write_object(struct json_writer *json, const char *key)
{
    start_container(json, key, '{');
}

void end_object(struct json_writer *json)
{
    end_container(json, '}');
}

void write_array(struct json_writer *json, const char *key)
{
    start_container(json, key, '[');
}

void end_array(struct json_writer *json)
{
    end_container(json, ']');
}

void write_null(struct json_writer *json, const char *key)
{
    start_member(json, key);
    put_short(json->stream, "null");
}

void write_string(struct json_writer *json, const char *key, const char *string)
{
    if (!string) {
        write_null(json, key);
        return;
    }
    start_member(json, key);
    quote(json->stream, string);
}

void write_count(struct json_writer *json, const char *key, uint64_t count)
{
    start_member(json, key);
    put_short(json->stream, digits_of(count, 1).string);
}

void write_bool(struct json_writer *json, const char *key, bool value)
{
    start_member(json, key);
    put_short(json->stream, value ? "true" : "false");
}

void write_ratio(struct json_writer *json, const char *key, double ratio)
{
    if (!isfinite(ratio)) {
        write_null(json, key);
        return;
    }
    start_member(json, key);
    fprintf(json->stream, "%.6g", ratio);
}

void write_figure(struct json_writer *json, const char *key, bool is_known, uint64_t count)
{
    if (is_known)
        write_count(json, key, count);
    else
        write_null(json, key);
}

void write_seconds(struct json_writer *json, const char *key, int64_t duration)
{
    int64_t fraction = duration % SECOND;
    int digits = 9;

    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    start_member(json, key);
    put_short(json->stream, digits_of((uint64_t)(duration / SECOND), 1).string);
    putc_unlocked('.', json->stream);
    put_short(json->stream, digits_of((uint64_t)fraction, digits).string);
}
