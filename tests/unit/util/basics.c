#include "unit.h"

#include "util/buffer.h"
#include "util/clock.h"
#include "util/duration.h"
#include "util/table.h"

TEST(numbers_are_digits_alone_and_do_not_overflow)
{
    static const char *const refused[] = {"", "-1", "+1", "1 ", "0x1", "18446744073709551616"};
    uint64_t number;

    assert_true(text_to_number(text_of("18446744073709551615"), &number));
    assert_true(number == UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(text_to_number(text_of(refused[i]), &number));
}

TEST(printable_text_keeps_characters_and_shows_the_rest)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x9b\x92", "caf\xc3\xa9 \xf0\x9f\x9b\x92"},
        {"\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},          /* the C1 form of an escape sequence */
        {"\xc0\xaf", "\\xc0\\xaf"},          /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"}, /* a surrogate */
        {"\xe2\x82", "\\xe2\\x82"},          /* cut short */
        {"\xff", "\\xff"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_free) struct buffer shown = {0};

        buffer_append_printable(&shown, text_of(cases[i][0]));
        assert_string_equal(buffer_string(&shown), cases[i][1]);
    }
}

TEST(a_table_keeps_order_and_addresses_through_growth_and_removal)
{
    CLEANUP(table_free) struct table table = {0};
    int *values[1000];
    int expected = 1;

    for (int key = 0; key < 1000; key++) {
        values[key] = table_insert(&table, KEY_OF(key), sizeof(int), NULL);
        *values[key] = key;
    }
    TABLE_EACH(int, value, &table) {
        if (*value % 2 == 0)
            table_remove(&table, value);
    }
    for (int key = 0; key < 1000; key++)
        assert_ptr_equal(table_find(&table, KEY_OF(key)), key % 2 ? values[key] : NULL);
    TABLE_EACH(const int, value, &table) {
        assert_int_equal(*value, expected);
        expected += 2;
    }
    assert_int_equal(expected, 1001);
}

TEST(a_table_agrees_with_an_array_under_random_use)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct table tables[] = {{0}, {&arena}};

    for (struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
        void *values[90] = {0}; /* which fill the slots almost to their limit */
        uint32_t chance = 1;

        for (int step = 0; step < 20000; step++) {
            size_t key = ((chance = chance * 1103515245 + 12345) >> 16) % COUNT_OF(values);

            assert_ptr_equal(table_find(table, KEY_OF(key)), values[key]);
            if (values[key] && step % 4 == 0) {
                table_remove(table, values[key]);
                values[key] = NULL;
            } else {
                values[key] = table_insert(table, KEY_OF(key), key * 60, NULL);
                memset(values[key], 0xff, key * 60);
            }
        }
        table_free(table);
    }
}

TEST(a_duration_is_amounts_with_their_units)
{
    static const char *const refused[] = {"", "90", "1m30", "-1s", "s", "1y", "1s ", "2026-12-31"};
    double length;

    assert_true(duration_parse("1w1d1h1.5m1s1ms1us", &length));
    assert_true((int64_t)length == (8 * 86400 + 3691) * SECOND + MILLISECOND + MICROSECOND);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(duration_parse(refused[i], &length));
}

TEST(reading_a_file_stops_at_its_limit)
{
    CLEANUP(buffer_free) struct buffer content = {0};
    struct error error;

    assert_int_equal(buffer_append_file(&content, "/dev/zero", 100, &error), -1);
    assert_string_equal(error.message, "/dev/zero is larger than the limit of 100 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_digits_alone_and_do_not_overflow),
        cmocka_unit_test(printable_text_keeps_characters_and_shows_the_rest),
        cmocka_unit_test(a_table_keeps_order_and_addresses_through_growth_and_removal),
        cmocka_unit_test(a_table_agrees_with_an_array_under_random_use),
        cmocka_unit_test(a_duration_is_amounts_with_their_units),
        cmocka_unit_test(reading_a_file_stops_at_its_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
