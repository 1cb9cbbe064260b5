/* Holds docs/policy.md against the key table. Runs from the top of the project. */
#include "base/file.h"
#include "conformance/unit/policy_test.h"

/* Without the marks of code spans. */
static char *page(void)
{
    const char *text = file_read(AT_FDCWD, "docs/policy.md", MIB, NULL);

    if (!text)
        fail_msg("%s", error_message());
    return text_join(text_split(text, "`"), "");
}

static const char *row_of(const struct key *key)
{
    const char *values = "";

    for (uint32_t level = 0; level < LEVEL_OFF; level++)
        values = arena_printf("%s %s |", values, key_format(key, key_at_level(key, level)));
    return arena_printf("| %s |%s %s | %s |\n", key->name, values, key_range(key), key->help);
}

TEST(the_reference_lists_exactly_the_keys)
{
    const char *table = strstr(page(), "| Key | strict | standard | light | minimal |");

    assert_non_null(table);
    table = strstr(table, "---|\n") + strlen("---|\n");
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        table = text_after(table, row_of(key));
        if (!table)
            fail_msg("expected the row: %s", row_of(key));
    }
    assert_int_equal(*table, '\n');
}

TEST(the_example_file_and_the_example_error_are_real)
{
    char *text = page(), *file = strstr(text, "\njsonc\n");

    assert_non_null(file);
    assert_refused(RESOLVE(.env = "AGENTSBX_DISK=20g"), "ceiling");
    assert_non_null(strstr(text_join(text_split(text, "\n"), " "), error_message()));
    file += strlen("\njsonc\n");
    strstr(file, "\n}\n")[2] = '\0';
    assert_resolves("redact=secrets,ticket disk=20GiB", .file = file, .profile = "build",
                    .env = "AGENTSBX_DISK=20g");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_lists_exactly_the_keys),
        cmocka_unit_test(the_example_file_and_the_example_error_are_real),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
