/* Which values are secrets, and in which forms they are found. */
#include <stdio.h>

#include "base/file.h"
#include "redact.h"

static const struct policy no_patterns;

/* The words of `command` are split at "|". Those before "--" are variables, the rest arguments. */
static const char *shown(const char *command, const char *text)
{
    struct oci_process process = {0};
    string_list words = text_split(command, "|"), *list = &process.env;

    FOR_EACH(word, words)
        if (text_equal(*word, "--"))
            list = &process.args;
        else
            LIST_APPEND(*list, *word);
    struct secrets *secrets = secrets_of(&process);
    const char *whole = run_split(&no_patterns, secrets, text, (struct split){0}).text;

    assert_string_equal(run_split(&no_patterns, secrets, text, (struct split){.largest = 1}).text,
                        whole);
    secrets_free(secrets);
    return whole;
}

TEST(a_secret_is_known_by_the_last_word_of_its_name)
{
    string_list secret = text_split(
        "KEY SECRET_KEY STRIPE_KEY DB_PASS DB_PW GITHUB_PAT PGPASSWORD x_passwd GH_TOKEN apiKey "
        "APP_SECRET AWS_CREDENTIALS MYSQL_PWD spring.datasource.password",
        " ");
    string_list plain = text_split(
        "PWD OLDPWD PUBLIC_KEY SSH_PUBLIC_KEY GPG_KEY MONKEY BYPASS COMPAT PATH TOKEN_FILE", " ");

    FOR_EACH(name, secret)
        assert_string_equal(shown(arena_printf("%s=hunter22", *name), "hunter22"), "********");
    FOR_EACH(name, plain) {
        struct oci_process process = {.env = text_split(arena_printf("%s=hunter22", *name), " ")};
        struct plan plan = {0};

        policy_find_secrets(&process, &plan);
        assert_int_equal(plan.secrets.count, 0);
    }
}

TEST(arguments_count_as_variables)
{
    assert_string_equal(shown("--|env|A_KEY=two words", "two words"), "*********");
    assert_string_equal(shown("--|tool|--api-key=hunter22", "hunter22"), "********");
    assert_string_equal(shown("--|tool|--env=DB_PASS=hunter22", "hunter22"), "********");
    assert_string_equal(shown("--|sort|--key=2,3nr.5", "--key=2,3nr.5"), "--key=2,3nr.5");
    assert_string_equal(shown("--|sh|-c|curl -H 'Bearer ghp_" FORTY "'", "ghp_" FORTY),
                        repeat("*", 44));
}

TEST(a_scripts_assignments_count_and_its_code_does_not)
{
    static const char code[] = "key=by_name_and_then_date A_KEY=$OTHER B_KEY=os.getenv('X') "
                               "https://me:$PASSWORD@host http://host:80?to=a@b";

    assert_string_equal(shown("--|sh|-c|A_KEY=" TEN TEN " make all", TEN TEN " make all"),
                        "******************** make all");
    assert_string_equal(shown("--|sh|-c|export A_KEY='user_id'; x", "A_KEY=user_id, user_id"),
                        "A_KEY=*******, user_id");
    assert_string_equal(shown(arena_printf("--|sh|-c|%s", code), code), code);
}

TEST(a_urls_password_is_a_secret)
{
    assert_string_equal(shown("DATABASE_URL=postgres://me:p%40ss-1@db/x", "me p%40ss-1 p@ss-1 db"),
                        "me ******** ****** db");
    assert_string_equal(shown("URL=redis://:redis@redis:1", "redis://:redis@redis:1 redis"),
                        "redis://:*****@redis:1 redis");
    assert_string_equal(shown("URL=ssh://git@host:22/a@b", "git host 22"), "git host 22");
}

TEST(a_weak_value_is_hidden_only_beside_its_name)
{
    assert_string_equal(shown("PG_PASSWORD=postgres", "/var/lib/postgresql PG_PASSWORD=postgres"),
                        "/var/lib/postgresql PG_PASSWORD=********");
    assert_string_equal(shown("DB_PW=12345678", "{\"n\": 12345678, \"DB_PW\": \"12345678\"}"),
                        "{\"n\": 12345678, \"DB_PW\": \"********\"}");
    assert_string_equal(shown("USE_KEY=True", "True {'USE_KEY': 'True'} USE_KEY=\"True\""),
                        "True {'USE_KEY': '****'} USE_KEY=\"****\"");
    assert_string_equal(shown("DB_PW=1234567890123456", "1234567890123456"), "****************");
}

TEST(a_secret_is_hidden_when_trimmed_and_line_by_line)
{
    assert_string_equal(shown("A_KEY= hunter22\n", "hunter22\n"), "********\n");
    assert_string_equal(shown("A_KEY={\n  first-line\n  second-line\n}", "2:second-line }"),
                        "2:*********** }");
}

/* Real programs print the secrets. Each of those runs from FIRST to LAST. */
static const char printers[] =
    "printenv A_KEY; printenv A_KEY | sed 's/$/\\r/';"
    "dash -c 'export -p'; busybox sh -c set; jq -n env.A_KEY;"
    "for locale in C C.UTF-8; do"
    "  LC_ALL=$locale bash -c 'export -p; set; printf \"%q\\n\" \"$A_KEY\"';"
    "done; python3 -ISc 'import json, os, shlex, urllib.parse; key = os.environ[\"A_KEY\"];"
    "print(os.environ, key.encode(), json.dumps(key), json.dumps(json.dumps(key, ensure_ascii=0),"
    "ensure_ascii=0), shlex.quote(key), urllib.parse.quote(key, safe=\"\"), sep=\"\\n\")'";

#define FIRST "Zq9Zq9"
#define LAST "Xw8Xw8"

static const char *random_secret(unsigned *seed)
{
    static const char *const pieces[] = {"a", "B", "7",  " ", "\n", "'", "''", "\"", "\\", "$",
                                         "`", "/", "\t", "é", "😀",  "<", "&",  "%",  "=",  "#"};
    string_list chosen = {0};

    LIST_APPEND(chosen, FIRST "Aa");
    for (size_t count = 1 + random_below(seed, 12); count; count--)
        LIST_APPEND(chosen, pieces[random_below(seed, ARRAY_SIZE(pieces))]);
    LIST_APPEND(chosen, LAST);
    return text_join(chosen, "");
}

static const char *printed(const char *secret)
{
    setenv("A_KEY", secret, true);
    setenv("PRINTERS", printers, true);
    /* NOLINTNEXTLINE(cert-env33-c): the shells are the subject */
    FILE *shell = popen("env -i PATH=/usr/bin:/bin A_KEY=\"$A_KEY\" sh -ec \"$PRINTERS\"", "re");
    const char *text = file_read_fd(fileno(shell), 1 << 20, NULL);

    assert_int_equal(pclose(shell), 0);
    assert_non_null(strstr(text, LAST));
    return text;
}

TEST(however_it_is_split_a_strong_secret_never_passes_in_any_form)
{
    for (unsigned round = 0, seed = 1; round < 24; round++) {
        const char *secret = random_secret(&seed), *text = printed(secret);
        struct oci_process process = {0};

        LIST_APPEND(process.env, arena_printf("A_KEY=%s", secret));
        struct secrets *secrets = secrets_of(&process);
        for (size_t largest = 0; largest < 40; largest++) {
            struct split split = {largest, seed + (unsigned)largest, .pauses = largest % 2};
            const char *result = run_split(&no_patterns, secrets, text, split).text;
            const char *leak = strstr(result, split.pauses ? LAST : FIRST) ?: strstr(result, LAST);

            /* A pause lets out a prefix of up to 7 bytes, which FIRST is. */
            if (leak)
                fail_msg("round %u, writes of up to %zu: %.100s", round, largest, leak);
        }
        secrets_free(secrets);
    }
}

TEST(text_without_a_secret_passes_unchanged)
{
    /* Weak values, names and near misses, which no order makes into a match. */
    static const char *const pieces[] = {
        "hunter2", "unter2", "postgres",  "12345678", "DB_PASS.", "DB_PW=1234567.",
        "A_KEY=",  "://me:", "first-lin", "ghp_x.",   "-----",    "\n",
        "\"",      "€",      "\xff",      "*",        "True",     "redis ",
        "@"};
    const struct oci_process process = {
        .env = text_split("A_KEY=hunter2X|DB_PASS=postgres|DB_PW=12345678|USE_KEY=True|"
                          "URL=redis://me:redis@db|B_KEY=first-linY\nsecond-linY",
                          "|")};
    const struct policy tokens = {.redact = text_split("tokens", ",")};
    struct secrets *secrets = secrets_of(&process);

    for (unsigned round = 0, seed = 1; round < 300; round++) {
        struct split split = {random_below(&seed, 50), round, .pauses = round % 2};
        string_list chosen = {0};

        for (size_t count = random_below(&seed, 300); count; count--)
            LIST_APPEND(chosen, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
        const char *text = text_join(chosen, "");

        assert_string_equal(run_split(&tokens, secrets, text, split).text, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_is_known_by_the_last_word_of_its_name),
        cmocka_unit_test(arguments_count_as_variables),
        cmocka_unit_test(a_scripts_assignments_count_and_its_code_does_not),
        cmocka_unit_test(a_urls_password_is_a_secret),
        cmocka_unit_test(a_weak_value_is_hidden_only_beside_its_name),
        cmocka_unit_test(a_secret_is_hidden_when_trimmed_and_line_by_line),
        cmocka_unit_test(however_it_is_split_a_strong_secret_never_passes_in_any_form),
        cmocka_unit_test(text_without_a_secret_passes_unchanged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
