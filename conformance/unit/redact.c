#include "stream/redact/redact.h"
#include "stream.h"

/* Made-up keys are spelled in pieces, so that scanners of source code pass them by. */
#define TEN "a1B2c3D4e5"
#define FORTY TEN TEN TEN TEN
#define KEY_EDGE(word) "-----" word " RSA PRIVATE KEY-----"

static const char *const tokens[] = {
    "AKIA"
    "ABCDEFGH23456777",
    "AIza" TEN TEN TEN "12345",
    "ya29." FORTY,
    "ghp_" FORTY,
    "ghs_" FORTY,
    "github_pat_" FORTY,
    "glpat-" TEN TEN,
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
    "left-pad@1.3.0",
    "GB83WEST12345698765432",
    "2026-12-25",
    "\"" KEY_EDGE("BEGIN") "\" in text",
};

static struct policy policy_of(const char *words, const char *own_pattern)
{
    struct policy policy = {.output = POLICY_NONE, .redact = text_split(words, ",")};

    LIST_APPEND(policy.patterns, (struct pair){"own", own_pattern});
    return policy;
}

static struct result redacted(const char *words, const char *own_pattern, const char *secrets,
                              const char *text)
{
    struct policy policy = policy_of(words, own_pattern);
    struct result whole = run_split(&policy, text_split(secrets, ","), text, 0, 0);

    assert_string_equal(run_split(&policy, text_split(secrets, ","), text, 1, 0).text, whole.text);
    return whole;
}

static void assert_hidden(const char *word, const char *sample)
{
    const char *frame =
        "{\"padding for a whole vector\": \"one\\n%s\", \"and as much after it\": 1}";
    struct result result = redacted(word, "", "", arena_printf(frame, sample));

    assert_string_equal(result.text, arena_printf(frame, repeat("*", strlen(sample))));
    assert_int_equal(result.counts.redactions, 1);
    assert_string_equal(redacted(word, "", "", sample).text, repeat("*", strlen(sample)));
}

static void known_shapes_are_hidden_and_others_are_not(void **state)
{
    (void)state;
    FOR_EACH_IN_ARRAY(sample, tokens)
        assert_hidden("tokens", *sample);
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
    assert_string_equal(redacted("secrets", "", "abcdefgh,efghijkl", "-abcdefghijkl-").text,
                        "-************-");
    assert_string_equal(redacted("secrets", "", "0abcdefgh1,abcdefgh", "0abcdefgh2").text,
                        "0********2");
    assert_string_equal(redacted("secrets", "", "one\ntwo3", "one\r\ntwo3!").text, "*********!");
    assert_string_equal(redacted("tokens", "", "hunter22", "hunter22").text, "hunter22");
    assert_int_equal(redacted("secrets", "", "hunter22", "hunter22hunter22").counts.redactions, 2);
    assert_int_equal(redacted("secrets,tokens", "", "hf_" FORTY, "hf_" FORTY).counts.redactions, 1);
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
    struct policy broken = policy_of("own", "a(b"), plain = policy_of("secrets", "");

    (void)state;
    assert_null(output_new(&broken, (string_list){0}, collect, NULL));
    assert_non_null(strstr(error_message(), "pattern \"own\": missing closing parenthesis"));
    assert_null(output_new(&plain, text_split(repeat("x", 300000), ","), collect, NULL));
    assert_non_null(strstr(error_message(), "exceed 256 KiB"));
}

static void only_a_possible_start_is_held_back(void **state)
{
    struct policy policy = policy_of("secrets,tokens", "");
    struct result result;
    struct output *output = open_output(&policy, text_split("hunter22", ","), &result, 0);

    (void)state;
    output_write(output, "$ ", 2);
    assert_false(output_is_holding(output));
    output_write(output, "hunt", 4);
    assert_true(output_is_holding(output));
    assert_string_equal(result.text, "$ ");
    output_release(output);
    output_write(output, "er22 hf_" FORTY, 48);
    output_release(output);
    output_write(output, "abc\n", 4);
    assert_string_equal(result.text, arena_printf("$ hunt**** %s\n", repeat("*", 46)));
    assert_int_equal(output_counts(output).redactions, 2);
    output_free(output);
}

static void a_search_that_explodes_hides_its_text(void **state)
{
    struct policy policy = policy_of("own", "(a|aa)+[bc]$");
    const char *text = arena_printf("%sb!", repeat("a", 4000));

    (void)state;
    assert_memory_equal(run_split(&policy, (string_list){0}, text, 0, 0).text, repeat("*", 3500),
                        3500);
}

/* A search that spent its budget would hide text here, and a quadratic one would never end. */
static void near_misses_cost_little(void **state)
{
    static const char *const pieces[] = {"a", "eyJ", "-eyJ", "-", "a@", "a.", "4", "AKIA1"};
    struct policy policy = policy_of("secrets,tokens,pii", "");
    string_list secrets = text_split(arena_printf("%sb", repeat("a", 200000)), ",");

    (void)state;
    FOR_EACH_IN_ARRAY(piece, pieces) {
        const char *text = repeat(*piece, 1000000 / strlen(*piece));

        assert_int_equal(run_split(&policy, secrets, text, 0, 0).counts.redactions, 0);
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
    string_list secrets = text_split("hunter22,aaaaaaaab,22 hunter", ",");

    (void)state;
    for (unsigned round = 0, seed = 1; round < 40; round++) {
        const char *text = random_text(&seed);

        policy.output = round % 2 ? POLICY_NONE : random_below(&seed, 30000);
        policy.output_tail = random_below(&seed, 5000);
        struct result whole = run_split(&policy, secrets, text, 0, 0);

        assert_null(strstr(whole.text, "hunter22"));
        FOR_EACH_IN_ARRAY(largest, largest_writes) {
            struct result split = run_split(&policy, secrets, text, *largest, seed);

            assert_int_equal(split.size, whole.size);
            assert_memory_equal(split.text, whole.text, whole.size);
            assert_int_equal(split.counts.dropped, whole.counts.dropped);
            assert_int_equal(split.counts.redactions, whole.counts.redactions);
        }
    }
}

static void whole_strings_keep_their_places(void **state)
{
    struct policy policy = policy_of("secrets,tokens", "");
    string_list texts = text_split("curl,-u,me:hunter22,hf_" FORTY, ","), result;

    (void)state;
    assert_int_equal(redact_strings(&policy, text_split("hunter22", ","), texts, &result), 0);
    assert_string_equal(text_join(result, ","),
                        arena_printf("curl,-u,me:********,%s", repeat("*", 43)));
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
        cmocka_unit_test(whole_strings_keep_their_places),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
