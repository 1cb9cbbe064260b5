#include "stream/cap.h"
#include "stream.h"

struct capped {
    const char *text;
    struct cap counts;
};

static struct capped in_steps(uint64_t limit, uint64_t tail, const char *text, size_t step)
{
    size_t size = strlen(text);
    struct result result = empty_result(size);
    struct cap cap;

    assert_ok(cap_open(&cap, limit, tail, collect, &result));
    for (size_t done = 0; done < size; done += step)
        cap_write(&cap, text + done, MIN(step, size - done));
    cap_flush(&cap);
    assert_int_equal(cap.cut, cap.dropped > 0);
    return (struct capped){result.text, cap};
}

static struct capped capped(uint64_t limit, uint64_t tail, const char *text)
{
    struct capped whole = in_steps(limit, tail, text, strlen(text));

    assert_string_equal(in_steps(limit, tail, text, 1).text, whole.text);
    assert_string_equal(in_steps(limit, tail, text, 7).text, whole.text);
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
    assert_string_equal(capped(UINT64_MAX, 3, "abcdefgh").text, "abcdefgh");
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

TEST(a_flush_brings_the_tail_and_only_a_renewal_a_fresh_budget)
{
    struct result result = empty_result(0);
    struct cap cap;

    assert_ok(cap_open(&cap, 2, 1, collect, &result));
    cap_write(&cap, "abcde", 5);
    assert_string_equal(result.text, "ab");
    cap_flush(&cap);
    cap_write(&cap, "fg", 2);
    assert_string_equal(result.text, "ab\n[agentsbx: 2 bytes dropped]\ne");
    cap_renew(&cap);
    cap_write(&cap, "hi", 2);
    assert_string_equal(result.text,
                        "ab\n[agentsbx: 2 bytes dropped]\ne\n[agentsbx: 1 bytes dropped]\nghi");
}

static size_t zeros_in_tail(const char *magic, size_t size)
{
    static char bytes[4096];
    struct result result = empty_result(size);
    struct cap cap;
    size_t zeros = 0;

    memcpy(bytes + 257, magic, strlen(magic) + 1);
    assert_ok(cap_open(&cap, 1024, 1024, collect, &result));
    for (size_t at = 0; at < size; at += 2)
        cap_write(&cap, bytes + at, 2);
    cap_flush(&cap);
    for (size_t at = 1024; at < result.size; at++)
        zeros += !result.text[at];
    return zeros;
}

TEST(only_a_cut_tar_archive_loses_the_zeros_that_would_end_it)
{
    assert_int_equal(zeros_in_tail("ustar", 4096), 0);
    assert_int_equal(zeros_in_tail("ustar", 2048), 1024);
    assert_int_equal(zeros_in_tail("other", 4096), 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_changes_if_nothing_is_lost),
        cmocka_unit_test(the_marker_has_its_own_line_and_the_exact_count),
        cmocka_unit_test(cuts_fall_between_characters),
        cmocka_unit_test(a_flush_brings_the_tail_and_only_a_renewal_a_fresh_budget),
        cmocka_unit_test(only_a_cut_tar_archive_loses_the_zeros_that_would_end_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
