#include "topology/times.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "util/clock.h"
#include "util/duration.h"

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 2200, /* nanoseconds overflow soon after */
};

#define LAST_SECOND (INT64_MAX / 2 / SECOND)

/* A time as it was written. */
struct written_time {
    struct tm fields;
    int64_t nanoseconds;
    bool has_zone;
    int offset; /* seconds east of UTC */
};

static void put_digits(char *last, int number)
{
    for (; number; number /= 10)
        *last-- = (char)('0' + number % 10);
}

struct time_text time_in_utc(int64_t time)
{
    struct time_text text = {"0000-00-00T00:00:00Z"};
    struct tm fields;

    /* A large map has two times for each edge, for which strftime() is slow. */
    gmtime_r(&(time_t){time / SECOND}, &fields);
    put_digits(&text.string[3], fields.tm_year + 1900);
    put_digits(&text.string[6], fields.tm_mon + 1);
    put_digits(&text.string[9], fields.tm_mday);
    put_digits(&text.string[12], fields.tm_hour);
    put_digits(&text.string[15], fields.tm_min);
    put_digits(&text.string[18], fields.tm_sec);
    return text;
}

struct span span_in_whole_seconds(struct span span)
{
    return (struct span){span.start / SECOND * SECOND, (span.end + SECOND - 1) / SECOND * SECOND};
}

struct time_text span_in_local_time(struct span span)
{
    struct time_text text = {0};
    struct tm start, end;

    tzset();
    span = span_in_whole_seconds(span);
    localtime_r(&(time_t){span.start / SECOND}, &start);
    localtime_r(&(time_t){span.end / SECOND}, &end);

    bool is_one_day = start.tm_year == end.tm_year && start.tm_yday == end.tm_yday;
    size_t length =
        strftime(text.string, sizeof(text.string),
                 start.tm_gmtoff == end.tm_gmtoff ? "%F %T to " : "%F %T %Z to ", &start);
    strftime(text.string + length, sizeof(text.string) - length, is_one_day ? "%T %Z" : "%F %T %Z",
             &end);
    return text;
}

static bool take_any(const char **cursor, const char *characters)
{
    bool is_there = **cursor && strchr(characters, **cursor);

    *cursor += is_there;
    return is_there;
}

static bool take_field(const char **cursor, int digits, int lowest, int highest, int *field)
{
    for (*field = 0; digits; digits--, ++*cursor) {
        if (!isdigit((unsigned char)**cursor))
            return false;
        *field = *field * 10 + (**cursor - '0');
    }
    return *field >= lowest && *field <= highest;
}

static bool take_date(const char **cursor, struct tm *fields)
{
    if (!take_field(cursor, 4, FIRST_YEAR, LAST_YEAR, &fields->tm_year) || !take_any(cursor, "-") ||
        !take_field(cursor, 2, 1, 12, &fields->tm_mon) || !take_any(cursor, "-") ||
        !take_field(cursor, 2, 1, 31, &fields->tm_mday))
        return false;
    fields->tm_year -= 1900;
    fields->tm_mon -= 1;

    struct tm normal = *fields;
    timegm(&normal);
    return normal.tm_mday == fields->tm_mday;
}

static bool take_zone(const char **cursor, struct written_time *written)
{
    int sign = **cursor == '-' ? -1 : 1;
    int hours, minutes;

    written->has_zone = **cursor;
    if (!written->has_zone || take_any(cursor, "Zz"))
        return true;
    if (!take_any(cursor, "+-") || !take_field(cursor, 2, 0, 23, &hours))
        return false;
    take_any(cursor, ":"); /* strftime()'s %z has none */
    if (!take_field(cursor, 2, 0, 59, &minutes))
        return false;
    written->offset = sign * (hours * 60 + minutes) * 60;
    return true;
}

static bool take_clock(const char **cursor, struct written_time *written)
{
    struct tm *fields = &written->fields;
    int hour_digits = strcspn(*cursor, ":") == 1 ? 1 : 2;

    if (!take_field(cursor, hour_digits, 0, 23, &fields->tm_hour) || !take_any(cursor, ":") ||
        !take_field(cursor, 2, 0, 59, &fields->tm_min))
        return false;
    if (take_any(cursor, ":")) {
        if (!take_field(cursor, 2, 0, 60, &fields->tm_sec))
            return false;
        if (take_any(cursor, ".")) {
            for (int64_t unit = SECOND / 10; isdigit((unsigned char)**cursor); unit /= 10)
                written->nanoseconds += unit * (*(*cursor)++ - '0');
        }
    }
    return take_zone(cursor, written);
}

static int64_t time_of(struct written_time written)
{
    written.fields.tm_isdst = -1;

    time_t seconds =
        written.has_zone ? timegm(&written.fields) - written.offset : mktime(&written.fields);
    return seconds * SECOND + written.nanoseconds;
}

/* Gives the time of day the date that brings it nearest. False if two dates are in the extent. */
static bool place_in_extent(struct written_time written, struct span extent, int64_t *time)
{
    struct tm date;
    int64_t least = INT64_MAX;

    gmtime_r(&(time_t){extent.start / SECOND}, &date);
    written.fields.tm_year = date.tm_year;
    written.fields.tm_mon = date.tm_mon;
    /* Any zone's date is within a day of UTC's. */
    for (int days = -2; days <= 3; days++) {
        written.fields.tm_mday = date.tm_mday + days;

        int64_t candidate = time_of(written);
        int64_t distance = candidate < extent.start ? extent.start - candidate
                           : candidate > extent.end ? candidate - extent.end
                                                    : 0;
        if (!distance && !least)
            return false;
        if (distance < least) {
            least = distance;
            *time = candidate;
        }
    }
    return true;
}

int time_parse(const char *string, struct span extent, int64_t *time, struct error *error)
{
    struct written_time written = {0};
    const char *cursor = string;
    bool has_date = strspn(string, "0123456789") == 4;
    bool is_valid = has_date ? take_date(&cursor, &written.fields) &&
                                   (!take_any(&cursor, "Tt ") || take_clock(&cursor, &written))
                             : take_clock(&cursor, &written);

    if (!is_valid || *cursor)
        return fail(error, "'%s' is not a time such as 10:30 or 2026-01-05T10:30:00Z", string);
    if (has_date)
        *time = time_of(written);
    else if (!place_in_extent(written, extent, time))
        return fail(error, "%s comes more than once in %s; give its date too", string,
                    span_in_local_time(extent).string);
    return 0;
}

int time_parse_option(const char *string, struct span extent, int64_t *time, struct error *error)
{
    int64_t now = clock_wall();
    double ago;
    uint64_t seconds;

    if (strcmp(string, "now") == 0)
        *time = now;
    else if (duration_parse(string + (*string == '-'), &ago))
        *time = ago < (double)now ? now - (int64_t)ago : 0;
    else if (strlen(string) == 10 && text_to_number(text_of(string), &seconds) &&
             seconds < LAST_SECOND)
        *time = (int64_t)seconds * SECOND;
    else
        return time_parse(string, extent, time, error);
    return 0;
}
