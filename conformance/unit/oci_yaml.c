#include "oci/yaml.h"

#include "base/text.h"
#include "test.h"

static void assert_yaml(const char *yaml, const char *json)
{
    const struct json *value = yaml_parse(yaml, strlen(yaml));

    if (!value)
        fail_msg("%s: %s", yaml, error_message());
    assert_string_equal(text_trim(json_format(value, false)), quoted(json));
}

static void assert_bad(const char *yaml, const char *line, const char *words)
{
    assert_null(yaml_parse(yaml, strlen(yaml)));
    assert_error_has((const char *[]){line, words, NULL});
}

TEST(lists_may_be_indented_or_not)
{
    const char *json = "{'a':[{'b':'1','c':['x',['y']]},'z'],'d':null,'e':'2'}";

    assert_yaml("a:\n- b: 1\n  c:\n  - x\n  - - y\n- z\nd:\ne: 2\n", json);
    assert_yaml("---\na:\n    -   b: 1\n        c: [x, [y],]\n    - z\nd: ~\ne:\n  2\n...\n", json);
    assert_yaml("{\"a\":[{\"b\":1,\n c: [x, [y]]}, z], d: null, # why\n e: 2}", json);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    assert_yaml("\xef\xbb\xbf# note\r\na: b c \r\n\r\nd: 'e' # note\r\n", "{'a':'b c','d':'e'}");
    assert_yaml("%YAML 1.2\n---\na:\tb c\rd: e", "{'a':'b c','d':'e'}");
    assert_yaml("", "null");
}

TEST(plain_scalars_hold_colons_and_fold)
{
    assert_yaml("- ../a.so::/usr/b.so\n- --link\n- a#b\n- A=b,c\n",
                "['../a.so::/usr/b.so','--link','a#b','A=b,c']");
    assert_yaml("a: one\n  two\n\n  three\nb: -1", "{'a':'one two\\nthree','b':'-1'}");
}

TEST(quoted_and_block_scalars)
{
    assert_yaml("- \"null\"\n- \"\"\n- \"a\\tb\\u00e9\\x41 \\\n   c\n  d\"",
                "['null','','a\\tb\xc3\xa9"
                "A c d']");
    assert_string_equal(yaml_parse("'it''s \\n'", 10)->text, "it's \\n");
    assert_yaml("a: |\n  x\n   y\n\nb: |-\n  # z\nc: >\n  p\n  q\n\n  r\nd: |+\n  s\n\ne: f",
                "{'a':'x\\n y\\n','b':'# z','c':'p q\\nr\\n','d':'s\\n\\n','e':'f'}");
}

TEST(a_mistake_gets_its_line_and_cause)
{
    char deep[200] = "";

    assert_bad("a:\n\tb: c", "line 2", "tab");
    assert_bad("a: b\n c: d", "line 2", "indentation");
    assert_bad("a: b: c", "line 1", "quote");
    assert_bad("a: b\nc:d", "line 2", "space after the colon");
    assert_bad("a: \"b\nc: d\n", "line 1", "never closed");
    assert_bad("a: [b\nc: d", "line 2", "missing");
    assert_bad("a: &x b", "line 1", "anchors");
    assert_bad("a: \"\\0\"", "line 1", "escape");
    assert_bad("a: b\n---\nc: d", "line 3", "first document");
    assert_bad(memset(deep, '[', sizeof(deep) - 1), "line 1", "limit");
    assert_null(yaml_parse("\xff\xfe"
                           "a\0",
                           4));
    assert_error_has((const char *[]){"UTF-8", NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_may_be_indented_or_not),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(plain_scalars_hold_colons_and_fold),
        cmocka_unit_test(quoted_and_block_scalars),
        cmocka_unit_test(a_mistake_gets_its_line_and_cause),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
