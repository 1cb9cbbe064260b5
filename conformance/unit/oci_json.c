/* Reading and writing JSON. */
#include "base/text.h"
#include "oci/json.h"
#include "test.h"

static int parse(const char *text, struct json **document)
{
    *document = json_parse(quoted(text), strlen(text), false);
    return *document ? 0 : -1;
}

static char *repeated(const char *piece, size_t count)
{
    char *text = arena_array(count + 1, strlen(piece));

    for (char *end = text; count > 0; count--)
        end = stpcpy(end, piece);
    return text;
}

TEST(a_document_survives_a_round_trip_with_its_numbers_whole)
{
    const char *text = "{'a':[null,true,18446744073709551615,-1.50],'é':'\\'\\n','empty':{}}\n";
    struct json *document;

    assert_ok(parse(text, &document));
    assert_string_equal(json_format(document, false), quoted(text));
}

TEST(of_two_members_with_one_name_the_last_wins)
{
    struct json *document;

    assert_ok(parse("\xef\xbb\xbf{'a': 1, 'a': 2}", &document));
    assert_string_equal(json_get(document, "a")->text, "2");
    assert_null(json_get(json_get(document, "b"), "c"));
}

TEST(a_syntax_error_gives_its_line)
{
    static const char *const bad[] = {"", "{", "{} {}", "[1 2]", "{a: 1}", "/* no */ 1", "'\xff'"};
    struct json *document;

    FOR_EACH_IN_ARRAY(text, bad)
        assert_refused(parse(*text, &document), "line 1: not valid JSON");
    assert_refused(parse("{\n'a': 1,\n'b' 2}", &document), "line 3");
    assert_non_null(json_parse("/* yes */ 1", 11, true));
}

TEST(a_nul_cannot_cut_a_string_short)
{
    struct json *document;

    assert_refused(parse("{'path': '/safe\\u0000/else'}", &document), "path", "\\u0000");
    assert_refused(parse("{'a\\u0000b': 1}", &document), "\\u0000");
}

TEST(depth_and_size_are_bounded)
{
    const char *deepest =
        arena_printf("%s%s", repeated("[", JSON_DEPTH_LIMIT), repeated("]", JSON_DEPTH_LIMIT));
    struct json *document;

    assert_ok(parse(deepest, &document));
    assert_refused(parse(arena_printf("[%s]", deepest), &document), "deeper");
    assert_refused(parse(arena_printf("[%s0]", repeated("0,", JSON_VALUE_LIMIT)), &document),
                   "values");
}

TEST(any_bytes_are_written_as_valid_json)
{
    assert_string_equal(json_format(json_string("a\xff\x01"), false), "\"a\xef\xbf\xbd\\u0001\"\n");
    assert_string_equal(json_format(json_string("\x7f\xc2\x9b\xc2\xa0"), false),
                        "\"\\u007f\\u009b\xc2\xa0\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_survives_a_round_trip_with_its_numbers_whole),
        cmocka_unit_test(of_two_members_with_one_name_the_last_wins),
        cmocka_unit_test(a_syntax_error_gives_its_line),
        cmocka_unit_test(a_nul_cannot_cut_a_string_short),
        cmocka_unit_test(depth_and_size_are_bounded),
        cmocka_unit_test(any_bytes_are_written_as_valid_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
