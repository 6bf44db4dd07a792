#include "util/duration.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"

/* In nanoseconds, or 0 for a word that is no unit. */
static int64_t length_of_unit(struct text word)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"us", MICROSECOND},   {"ms", MILLISECOND},  {"s", SECOND},
                 {"m", 60 * SECOND},    {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
                 {"w", 604800 * SECOND}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_is(word, units[i].name))
            return units[i].length;
    }
    return 0;
}

bool duration_parse(const char *string, double *nanoseconds)
{
    *nanoseconds = 0;
    do {
        char *suffix;
        double amount = strtod(string, &suffix);
        struct text unit = {suffix, strcspn(suffix, "0123456789")};
        int64_t length = length_of_unit(unit);

        if (!isdigit((unsigned char)*string) || !length)
            return false;
        *nanoseconds += amount * (double)length;
        string = suffix + unit.length;
    } while (*string);
    return true;
}
