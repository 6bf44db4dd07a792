#include "unit.h"

#include "samples.h"
#include "topology/count.h"
#include "topology/order.h"

#define AUTO_HISTOGRAM CLEANUP(histogram_free) struct histogram

static int compare_values(const void *left, const void *right)
{
    return COMPARE_NUMBERS(*(const int64_t *)left, *(const int64_t *)right);
}

static void assert_near(int64_t value, int64_t truth)
{
    assert_in_range(llabs(value - truth), 0, truth / 64);
}

TEST(any_value_is_kept_within_one_part_in_64)
{
    for (int64_t value = 0; value < INT64_MAX / 102 * 100; value += 1 + value / 101) {
        AUTO_HISTOGRAM histogram = {0};

        /* These keep the minimum and the maximum from giving the answer away. */
        histogram_add(&histogram, 0);
        histogram_add(&histogram, INT64_MAX);
        histogram_add(&histogram, value);
        assert_near(histogram_percentile(&histogram, 50), value);
    }
}

TEST(percentiles_match_sorted_values)
{
    enum {
        COUNT = 10000
    };
    static int64_t values[COUNT];
    AUTO_HISTOGRAM histogram = {0};
    uint64_t seed = 1, sum = 0;

    for (int i = 0; i < COUNT; i++) {
        uint64_t shift = next_random(&seed) % 20;

        values[i] = (int64_t)(next_random(&seed) >> shift);
        sum += (uint64_t)values[i];
        histogram_add(&histogram, values[i]);
    }
    qsort(values, COUNT, sizeof(*values), compare_values);
    for (unsigned percent = 1; percent <= 100; percent++)
        assert_near(histogram_percentile(&histogram, percent), values[COUNT / 100 * percent - 1]);
    assert_int_equal(histogram.count, COUNT);
    assert_int_equal(histogram.sum, sum);
    assert_int_equal(histogram.minimum, values[0]);
    assert_int_equal(histogram.maximum, values[COUNT - 1]);
}

TEST(one_value_is_exact_and_small)
{
    AUTO_HISTOGRAM histogram = {0};
    CLEANUP(buffer_free) struct buffer bytes = {0};

    histogram_add(&histogram, 312345);
    assert_int_equal(histogram_percentile(&histogram, 50), 312345);
    assert_int_equal(histogram_percentile(&histogram, 99), 312345);
    histogram_encode(&histogram, &bytes);
    /* Bin 13 * 32 + 38, once. Recordings hold these bytes. */
    assert_string_equal(buffer_string(&bytes), "\xc6\x03\x01");
}

TEST(merging_and_encoding_lose_nothing)
{
    AUTO_HISTOGRAM whole = {0};
    AUTO_HISTOGRAM even = {0};
    AUTO_HISTOGRAM odd = {0};
    AUTO_HISTOGRAM decoded = {0};
    CLEANUP(buffer_free) struct buffer bytes = {0};
    uint64_t seed = 2;

    for (int i = 0; i < 5000; i++) {
        int64_t value = (int64_t)next_random(&seed);

        histogram_add(&whole, value);
        histogram_add(i % 2 ? &odd : &even, value);
    }
    histogram_merge(&even, &(struct histogram){0});
    histogram_merge(&even, &odd);
    assert_int_equal(even.sum, whole.sum);
    assert_int_equal(even.minimum, whole.minimum);
    assert_int_equal(even.maximum, whole.maximum);
    histogram_encode(&even, &bytes);
    assert_true(histogram_decode(&decoded, buffer_text(&bytes)));
    assert_int_equal(decoded.count, whole.count);
    assert_int_equal(decoded.bins.length, whole.bins.length);
    assert_memory_equal(decoded.bins.data, whole.bins.data, whole.bins.length);
}

TEST(invalid_bins_are_refused)
{
    static const struct text invalid[] = {
        {"\x05", 1},                                          /* no count */
        {"\x05\x80", 2},                                      /* a count that is cut */
        {"\x05\x00", 2},                                      /* an empty bin */
        {"\xe0\x0e\x01", 3},                                  /* the bin after the last */
        {"\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 11}, /* a count of 64 bits */
    };

    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        AUTO_HISTOGRAM histogram = {0};

        assert_false(histogram_decode(&histogram, invalid[i]));
    }
}

TEST(counts_stop_at_their_limit)
{
    AUTO_HISTOGRAM histogram = {.maximum = 9};

    for (int i = 0; i < 3; i++)
        assert_true(
            histogram_decode(&histogram, text_of("\x07\xff\xff\xff\xff\xff\xff\xff\xff\x7f")));
    assert_int_equal(histogram.count, COUNT_LIMIT);
    assert_int_equal(histogram_percentile(&histogram, 99), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_kept_within_one_part_in_64),
        cmocka_unit_test(percentiles_match_sorted_values),
        cmocka_unit_test(one_value_is_exact_and_small),
        cmocka_unit_test(merging_and_encoding_lose_nothing),
        cmocka_unit_test(invalid_bins_are_refused),
        cmocka_unit_test(counts_stop_at_their_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
