/* printf() would be a third of the cost of printing a large map, and most of that of an event. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct digits {
    char string[23];
    uint8_t length;
};

/* With zeroes in front up to `width`, which is 20 at most. */
static inline struct digits digits_of(uint64_t number, int width)
{
    struct digits digits = {0};
    int length = 1;

    for (uint64_t rest = number / 10; rest || length < width; rest /= 10)
        length++;
    digits.length = (uint8_t)length;
    for (; length; number /= 10)
        digits.string[--length] = (char)('0' + number % 10);
    return digits;
}

/* Writes two characters for each byte, and no terminator. */
static inline void spell_in_hex(char *text, const void *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *from = bytes;

    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[from[i] >> 4];
        text[2 * i + 1] = digits[from[i] & 0xf];
    }
}
