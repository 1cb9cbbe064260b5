#include "stream.h"

static struct result capped(uint64_t limit, uint64_t tail, const char *text)
{
    struct policy policy = {.output = limit, .output_tail = tail};
    struct result whole = run_split(&policy, (string_list){0}, text, 0, 0);

    assert_string_equal(run_split(&policy, (string_list){0}, text, 1, 0).text, whole.text);
    assert_int_equal(whole.counts.bytes, strlen(text));
    return whole;
}

static void nothing_changes_if_nothing_is_lost(void **state)
{
    (void)state;
    assert_string_equal(capped(4, 3, "").text, "");
    assert_false(capped(4, 3, "abcd").counts.overflowed);
    assert_true(capped(4, 3, "abcde").counts.overflowed);
    assert_string_equal(capped(4, 3, "abcdefg").text, "abcdefg");
    assert_string_equal(capped(4, 3, "abc😀").text, "abc😀");
    assert_string_equal(capped(4, 0, "abc\xf0").text, "abc\xf0");
    assert_int_equal(capped(4, 3, "abcdefg").counts.dropped, 0);
    assert_string_equal(capped(POLICY_NONE, 3, "abcdefgh").text, "abcdefgh");
}

static void the_marker_has_its_own_line_and_the_exact_count(void **state)
{
    (void)state;
    assert_string_equal(capped(4, 3, "abcdefgh").text, "abcd\n[agentsbx: 1 bytes dropped]\nfgh");
    assert_string_equal(capped(4, 2, "abc\nefghi").text, "abc\n[agentsbx: 3 bytes dropped]\nhi");
    assert_string_equal(capped(0, 0, "abc").text, "[agentsbx: 3 bytes dropped]\n");
    assert_int_equal(capped(10, 20, repeat("x", 300000)).counts.dropped, 299970);
}

static void cuts_fall_between_characters(void **state)
{
    (void)state;
    assert_string_equal(capped(4, 4, "€€€€€").text, "€\n[agentsbx: 9 bytes dropped]\n€");
    assert_string_equal(capped(7, 7, "😀😀😀😀").text, "😀\n[agentsbx: 8 bytes dropped]\n😀");
    assert_string_equal(capped(4, 2, "ééééé").text, "éé\n[agentsbx: 4 bytes dropped]\né");
    assert_string_equal(capped(1, 1, "€€").text, "[agentsbx: 6 bytes dropped]\n");
}

static void a_terminal_gets_a_fresh_budget(void **state)
{
    struct policy policy = {.output = 2, .output_tail = 1};
    struct result result;
    struct output *output = open_output(&policy, (string_list){0}, &result, 0);

    (void)state;
    output_use_terminal(output);
    output_write(output, "abcde", 5);
    assert_string_equal(result.text, "ab");
    output_finish(output);
    output_write(output, "fg", 2);
    assert_string_equal(result.text, "ab\r\n[agentsbx: 2 bytes dropped]\r\nefg");
    output_free(output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_changes_if_nothing_is_lost),
        cmocka_unit_test(the_marker_has_its_own_line_and_the_exact_count),
        cmocka_unit_test(cuts_fall_between_characters),
        cmocka_unit_test(a_terminal_gets_a_fresh_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
