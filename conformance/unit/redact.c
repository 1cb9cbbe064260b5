#include "redact.h"

#define KEY_EDGE(word) "-----" word " RSA PRIVATE KEY-----"

static const char *const tokens[] = {
    "AKIA"
    "ABCDEFGH23456777",
    "AIza" TEN TEN TEN "12345",
    "ya29." FORTY,
    "ghp_" FORTY,
    "ghs_" FORTY,
    "github_pat_" FORTY,
    "ghs_123456_eyJ" TEN ".eyJ" FORTY "." TEN "-_" FORTY,
    "ABSK" FORTY FORTY FORTY "+/==",
    "bedrock-api-key-" FORTY FORTY,
    "AQ.Ab8" FORTY "-_" TEN,
    "GOCSPX-" TEN TEN,
    "glpat-" TEN TEN,
    "glpat-" FORTY ".01.0w1a2b3c4",
    "glrt-t1_" TEN TEN,
    "glrtr-" TEN TEN,
    "glcbt-64_" TEN TEN,
    "glcbt-eyJ" TEN TEN ".eyJ" FORTY "." FORTY,
    "gldt-" TEN TEN,
    "glptt-" FORTY,
    "gloas-" FORTY,
    "glft-" TEN TEN,
    "glffct-" TEN TEN,
    "glimt-" FORTY,
    "glagent-" FORTY,
    "glsoat-" TEN TEN,
    "xapp-1-A0123456789-1234567890123-" FORTY,
    "sk-or-v1-" FORTY,
    "dckr_pat_" FORTY,
    "xoxb-" TEN "-" TEN,
    "sk_live_" TEN TEN,
    "rk_test_" TEN TEN,
    "sk-ant-api03-" FORTY,
    "sk-" FORTY,
    "hf_" FORTY,
    "npm_" FORTY,
    "pypi-AgE" FORTY FORTY,
    "eyJ" TEN ".eyJ" TEN "." TEN,
    KEY_EDGE("BEGIN") "\n" FORTY "\n" FORTY "==\n" KEY_EDGE("END"),
    KEY_EDGE("BEGIN") "\\n" FORTY "\\n" KEY_EDGE("END"),
};

static const char *const personal[] = {
    "some.one+tag@mail.example.org",
    "4111 1111 1111 1111",
    "4111111111111111",
    "3782-822463-10005",
    "123-45-6789",
    "+44 20 7946 0000",
    "(202) 555-0100",
    "GB82 WEST 1234 5698 7654 32",
};

static const char *const harmless[] = {
    "4111111111111112",
    "1766663000000",
    "0.4111111111111111",
    "task-" FORTY,
    "ghp_short",
    "FAQ." FORTY,
    "xapp-status-applet",
    "left-pad@1.3.0",
    "GB83WEST12345698765432",
    "2026-12-25",
    "\"" KEY_EDGE("BEGIN") "\" in text",
};

static struct policy policy_of(const char *words, const char *own_pattern)
{
    struct policy policy = {.redact = text_split(words, ",")};

    LIST_APPEND(policy.patterns, (struct pair){"own", own_pattern});
    return policy;
}

static struct secrets *secrets_in(const char *values)
{
    struct oci_process process = {0};
    string_list list = text_split(values, ",");

    FOR_EACH(value, list)
        LIST_APPEND(process.env, arena_printf("A_TOKEN=%s", *value));
    return secrets_of(&process);
}

static struct result in_one_write(const struct policy *policy, const struct secrets *secrets,
                                  const char *text)
{
    return run_split(policy, secrets, text, (struct split){0});
}

static struct result redacted(const char *words, const char *own_pattern, const char *values,
                              const char *text)
{
    struct policy policy = policy_of(words, own_pattern);
    struct secrets *secrets = secrets_in(values);
    struct result whole = in_one_write(&policy, secrets, text);

    assert_string_equal(run_split(&policy, secrets, text, (struct split){.largest = 1}).text,
                        whole.text);
    secrets_free(secrets);
    return whole;
}

static void assert_hidden(const char *word, const char *sample)
{
    const char *frame =
        "{\"padding for a whole vector\": \"one\\n%s\", \"and as much after it\": 1}";
    struct result result = redacted(word, "", "", arena_printf(frame, sample));

    assert_string_equal(result.text, arena_printf(frame, repeat("*", strlen(sample))));
    assert_int_equal(result.redactions, 1);
    assert_string_equal(redacted(word, "", "", sample).text, repeat("*", strlen(sample)));
}

static void known_shapes_are_hidden_and_others_are_not(void **state)
{
    (void)state;
    FOR_EACH_IN_ARRAY(sample, tokens) {
        struct oci_process process = {0};

        assert_hidden("tokens", *sample);
        LIST_APPEND(process.env, arena_printf("ANY_NAME=%s", *sample));
        assert_string_equal(in_one_write(&(struct policy){0}, secrets_of(&process), *sample).text,
                            repeat("*", strlen(*sample)));
    }
    FOR_EACH_IN_ARRAY(sample, personal)
        assert_hidden("pii", *sample);
    FOR_EACH_IN_ARRAY(sample, harmless)
        assert_string_equal(redacted("tokens,pii", "", "", *sample).text, *sample);
}

static void secrets_are_hidden_byte_for_byte(void **state)
{
    (void)state;
    assert_string_equal(redacted("secrets", "", "hunter22", "hhunter22 hunter2").text,
                        "h******** hunter2");
    assert_string_equal(redacted("secrets", "", "abcdefG2,efG2ijkl", "-abcdefG2ijkl-").text,
                        "-************-");
    assert_string_equal(redacted("secrets", "", "0abcdefG21,abcdefG2", "0abcdefG22").text,
                        "0********2");
    assert_string_equal(redacted("secrets", "", "one\ntwo3", "one\r\ntwo3!").text, "*********!");
    assert_int_equal(redacted("secrets", "", "hunter22", "hunter22hunter22").redactions, 2);
    assert_int_equal(redacted("secrets,tokens", "", "hf_" FORTY, "hf_" FORTY).redactions, 1);
}

static void the_operators_patterns_apply(void **state)
{
    (void)state;
    assert_string_equal(redacted("own", "ID-\\d+", "", "ID-123 ID-x ID-4").text,
                        "****** ID-x ****");
    assert_string_equal(redacted("own", "^pin=\\K.*$", "", "pin=12\nxpin=3\npin=4").text,
                        "pin=**\nxpin=3\npin=*");
    assert_string_equal(redacted("own", "x*", "", "axxb").text, "a**b");
}

static void bad_input_is_refused_by_name(void **state)
{
    struct policy broken = policy_of("own", "a(b");

    (void)state;
    assert_null(redactor_new(&broken, collect, NULL));
    assert_non_null(strstr(error_message(), "pattern \"own\": missing closing parenthesis"));
    assert_null(secrets_in(repeat("x", 3 << 20)));
    assert_non_null(strstr(error_message(), "exceed 2 MiB"));
}

static void only_a_possible_start_is_held_back(void **state)
{
    struct policy policy = policy_of("secrets,tokens", "");
    struct result result = empty_result(0);
    struct redactor *redactor = open_redactor(&policy, secrets_in("hunter22"), &result);

    (void)state;
    redactor_write(redactor, "$ hun", 5);
    assert_string_equal(result.text, "$ ");
    redactor_release(redactor, true);
    redactor_write(redactor, "ter22 hf_" FORTY, 49);
    redactor_release(redactor, true);
    redactor_write(redactor, "abc\nhunter", 10);
    redactor_release(redactor, true);
    assert_string_equal(result.text, arena_printf("$ hun***** %s\n", repeat("*", 46)));
    redactor_release(redactor, false);
    assert_true(text_ends_with(result.text, "\nhunter"));
    assert_int_equal(redactor_count(redactor), 2);
    redactor_free(redactor);
}

static void a_search_that_explodes_hides_its_text(void **state)
{
    struct policy policy = policy_of("own", "(a|aa)+[bc]$");
    const char *text = arena_printf("%sb!", repeat("a", 4000));

    (void)state;
    assert_memory_equal(in_one_write(&policy, secrets_in(""), text).text, repeat("*", 3500), 3500);
}

/* A search that spent its budget would hide text here, and a quadratic one would never end. */
static void near_misses_cost_little(void **state)
{
    static const char *const pieces[] = {"a", "eyJ", "-eyJ", "-", "a@", "a.", "4", "AKIA1"};
    struct policy policy = policy_of("secrets,tokens,pii", "");
    struct secrets *secrets = secrets_in(arena_printf("%sb", repeat("a", 200000)));

    (void)state;
    FOR_EACH_IN_ARRAY(piece, pieces) {
        const char *text = repeat(*piece, 1000000 / strlen(*piece));

        assert_int_equal(in_one_write(&policy, secrets, text).redactions, 0);
    }
}

static const char *random_piece(unsigned *seed)
{
    static const char *const fillers[] = {" ",    "\n",  "€",  "😀",   "hunter22",
                                          "aaaa", "ID-", "77", "\xff"};

    switch (random_below(seed, 8)) {
    case 0:
        return tokens[random_below(seed, ARRAY_SIZE(tokens))];
    case 1:
        return personal[random_below(seed, ARRAY_SIZE(personal))];
    case 2:
        return random_below(seed, 200) ? "b" : repeat("7", random_below(seed, 20000));
    default:
        return fillers[random_below(seed, ARRAY_SIZE(fillers))];
    }
}

static const char *random_text(unsigned *seed)
{
    string_list pieces = {0};

    for (size_t count = random_below(seed, 3000); count; count--) {
        const char *piece = random_piece(seed);

        if (random_below(seed, 4) == 0)
            piece = arena_copy(piece, random_below(seed, strlen(piece) + 1));
        LIST_APPEND(pieces, piece);
    }
    return text_join(pieces, "");
}

static void every_split_gives_the_same_result(void **state)
{
    static const size_t largest_writes[] = {7, 300, 70000};
    struct policy policy = policy_of("secrets,tokens,pii,own", "\\bID-\\d+|^b.|(?<=€)77$");
    struct secrets *secrets = secrets_in("hunter22,aaaaaaaa7,22 hunter");

    (void)state;
    for (unsigned round = 0, seed = 1; round < 40; round++) {
        const char *text = random_text(&seed);
        struct result whole = in_one_write(&policy, secrets, text);

        assert_null(strstr(whole.text, "hunter22"));
        FOR_EACH_IN_ARRAY(largest, largest_writes) {
            struct result split =
                run_split(&policy, secrets, text, (struct split){*largest, seed, false});

            assert_int_equal(split.size, whole.size);
            assert_memory_equal(split.text, whole.text, whole.size);
            assert_int_equal(split.redactions, whole.redactions);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_shapes_are_hidden_and_others_are_not),
        cmocka_unit_test(secrets_are_hidden_byte_for_byte),
        cmocka_unit_test(the_operators_patterns_apply),
        cmocka_unit_test(bad_input_is_refused_by_name),
        cmocka_unit_test(only_a_possible_start_is_held_back),
        cmocka_unit_test(a_search_that_explodes_hides_its_text),
        cmocka_unit_test(near_misses_cost_little),
        cmocka_unit_test(every_split_gives_the_same_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
