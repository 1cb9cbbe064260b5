/* Strings, lists, errors and time. */
#include "base/clock.h"
#include "base/safepath.h"
#include "base/text.h"
#include "test.h"

TEST(a_number_is_the_whole_string_and_in_range)
{
    static const char *const bad[] = {"",     " 1",  "1 ",  "+1",  "-",
                                      "0x10", "1e3", "1.0", "101", "18446744073709551616"};
    uint64_t natural = 7;
    int64_t whole = 7;

    FOR_EACH_IN_ARRAY(text, bad) {
        assert_refused(text_to_uint(*text, 100, &natural), "from 0 to 100");
        assert_refused(text_to_int(*text, -100, 100, &whole), "from -100 to 100");
    }
    assert_refused(text_to_uint("-1", UINT64_MAX, &natural), "\"-1\"");
    assert_refused(text_to_uint("18446744073709551616", UINT64_MAX, &natural), "whole number");
    assert_true(natural == 7 && whole == 7);

    assert_ok(text_to_uint("18446744073709551615", UINT64_MAX, &natural));
    assert_ok(text_to_int("-9223372036854775808", INT64_MIN, 0, &whole));
    assert_true(natural == UINT64_MAX && whole == INT64_MIN);
}

TEST(only_the_shortest_form_of_a_real_character_is_utf8)
{
    static const struct {
        const char *bytes;
        size_t length;
    } cases[] = {
        {"a", 1},
        {"é", 2},
        {"€", 3},
        {"\xf4\x8f\xbf\xbf", 4},
        {"\x80", 0},
        {"\xc0\xaf", 0},
        {"\xe0\x80\xaf", 0},
        {"\xed\xa0\x80", 0},
        {"\xe2\x82", 0},
        {"\xc3z", 0},
        {"", 0},
        {"\xf4\x90\x80\x80", 0},
    };

    FOR_EACH_IN_ARRAY(one, cases)
        assert_int_equal(text_utf8_length(one->bytes, strlen(one->bytes)), one->length);
}

TEST(printable_text_has_nothing_that_a_terminal_acts_on)
{
    assert_string_equal(text_printable("é\n\x1b[2J\x7f\xc2\x9b\xff"),
                        "é\\x0a\\x1b[2J\\x7f\\xc2\\x9b\\xff");
}

TEST(split_drops_empty_pieces_and_the_list_is_an_argv)
{
    string_list pieces = text_split(",a,, b,", ", ");

    assert_string_equal(text_join(pieces, "+"), "a+b");
    assert_null(pieces.items[pieces.count]);
    assert_string_equal(text_join(text_split(",", ","), "+"), "");
    assert_string_equal(text_trim(" \t a b\n"), "a b");
}

TEST(a_list_keeps_its_items_and_its_end_as_it_grows)
{
    LIST(int) numbers = {0};

    for (int number = 1; number <= 1000; number++) {
        LIST_APPEND(numbers, number);
        assert_int_equal(numbers.items[numbers.count], 0);
    }
    FOR_EACH(number, numbers)
        assert_int_equal(*number, number - numbers.items + 1);
}

TEST(variables_match_by_whole_name_and_the_last_wins)
{
    string_list env = text_split("A=1 AB=2 A=3 EMPTY=", " ");

    assert_string_equal(env_get(env, "A"), "3");
    assert_string_equal(env_get(env, "EMPTY"), "");
    assert_null(env_get(env, "E"));
    assert_string_equal(text_join(env_with(env, "A", "4"), " "), "AB=2 EMPTY= A=4");
    assert_int_equal(env.count, 4);
}

TEST(paths_are_cleaned_and_compared_by_whole_components)
{
    assert_string_equal(path_clean("a//./b/../c/"), "/a/c");
    assert_string_equal(path_clean("/../../a/.."), "/");
    assert_true(path_within("/proc", "/proc") && path_within("/proc/sys", "/proc"));
    assert_true(path_within("/proc", "/"));
    assert_false(path_within("/process", "/proc"));
}

TEST(an_error_gathers_context_and_keeps_its_errno)
{
    errno = EACCES;
    error_errno("open %s", "file");
    assert_refused(error_wrap("mount %s", "/data"), "mount /data: open file: permission denied");

    struct error first = error_save();
    error_new("a later failure");
    assert_int_equal(error_number(), 0);
    error_restore(&first);
    assert_int_equal(error_number(), EACCES);
}

TEST(times_are_rfc_3339_in_utc)
{
    const int64_t wall = 1798192800 * SECOND + 7 * MILLISECOND;

    assert_string_equal(clock_format(wall, 0), "2026-12-25T10:00:00Z");
    assert_string_equal(clock_format(wall, 3), "2026-12-25T10:00:00.007Z");
    assert_string_equal(clock_format(wall, 9), "2026-12-25T10:00:00.007000000Z");
    assert_int_equal(clock_milliseconds_until(0), 0);
    assert_int_equal(clock_milliseconds_until(INT64_MAX), INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_the_whole_string_and_in_range),
        cmocka_unit_test(only_the_shortest_form_of_a_real_character_is_utf8),
        cmocka_unit_test(printable_text_has_nothing_that_a_terminal_acts_on),
        cmocka_unit_test(split_drops_empty_pieces_and_the_list_is_an_argv),
        cmocka_unit_test(a_list_keeps_its_items_and_its_end_as_it_grows),
        cmocka_unit_test(variables_match_by_whole_name_and_the_last_wins),
        cmocka_unit_test(paths_are_cleaned_and_compared_by_whole_components),
        cmocka_unit_test(an_error_gathers_context_and_keeps_its_errno),
        cmocka_unit_test(times_are_rfc_3339_in_utc),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
