/* Who may set what: levels, the policy file, flags, requests and ceilings. */
#include "conformance/unit/policy_test.h"

#define PAUSE "io.kubernetes.cri.container-type=sandbox "

static const char build_file[] =
    "{'default': 'build', 'patterns': {'ticket': 'T-[0-9]+'}, 'profiles': {"
    " 'build': {'level': 'standard', 'allow': ['pkgs.test'], 'redact': 'secrets, ticket', 'pids': "
    "99,"
    "           'ceiling': {'disk': '20g', 'allow': ['cdn.example'], 'redact': ['ticket']}},"
    " 'strict': {'timeout': 5}}}";

TEST(each_level_has_its_values)
{
    assert_resolves("level=strict network=isolated allow=none ingress=none connections=256 "
                    "connection-rate=100 timeout=30s exec-timeout=30s output=100KiB "
                    "output-tail=16KiB on-overflow=fail redact=secrets,tokens memory=512MiB "
                    "cpus=1 pids=256 open-files=1024 file-size=50MiB disk=256MiB root=readonly "
                    "privileges=dropped on-violation=none",
                    .profile = "strict");
    assert_resolves(
        "level=standard network=isolated allow=none ingress=none connections=256 "
        "connection-rate=100 timeout=30m exec-timeout=10m output=1MiB output-tail=16KiB "
        "on-overflow=fail redact=secrets memory=2GiB cpus=2 pids=1024 "
        "open-files=16384 file-size=none disk=4GiB root=engine privileges=reduced",
        0);
    assert_resolves(
        "level=light network=isolated allow=* ingress=none connections=256 "
        "connection-rate=100 timeout=none exec-timeout=none output=10MiB redact=secrets "
        "memory=none cpus=none pids=none open-files=none file-size=none disk=none "
        "root=engine privileges=reduced",
        .profile = "light");
    assert_resolves("level=minimal network=engine allow=none connections=none connection-rate=none "
                    "timeout=none exec-timeout=none output=none output-tail=16KiB redact=secrets "
                    "memory=none cpus=none pids=none open-files=none file-size=none disk=none "
                    "root=engine privileges=engine",
                    .profile = "minimal");
}

TEST(later_sources_of_the_operator_win)
{
    assert_resolves("level=standard allow=pkgs.test pids=99 disk=4GiB", .file = build_file);
    assert_resolves("allow=none pids=1024", .file = build_file, .profile = "standard");
    assert_resolves("level=strict timeout=5s pids=256", .file = build_file, .profile = "strict");
    assert_resolves("pids=7 disk=30GiB", .file = build_file, .set = "pids=5 pids=7 disk=30g");
    assert_resolves("level=strict pids=99 cpus=1", .file = build_file, .set = "level=strict");
}

TEST(the_file_may_have_comments_crlf_and_a_byte_order_mark)
{
    assert_resolves("timeout=1m",
                    .file = "\xef\xbb\xbf// ours\r\n{'version': 1, /* a note */\r\n"
                            "'profiles': {'standard': {'timeout': ' 60 '}} // last\r\n}\r\n// end");
    assert_resolves("level=light", .file = "{'version': '1', 'default': ' Light '}");
}

TEST(a_mistake_anywhere_in_the_file_is_named)
{
#define PROFILE(body) .file = "{'profiles': {'other': {" body "}}}"
    assert_refused(RESOLVE(PROFILE("'timout': 5")), "/proc/self/fd/", "profiles.other",
                   "nearest is \"timeout\"");
    assert_refused(RESOLVE(PROFILE("'ceilings': {}")), "nearest is \"ceiling\"");
    assert_refused(RESOLVE(PROFILE("'memory': true")), "memory cannot be", "4MiB");
    assert_refused(RESOLVE(PROFILE("'memory': null")), "memory cannot be null");
    assert_refused(RESOLVE(PROFILE("'level': 'hard'")), "strict, standard, light, minimal or off");
    assert_refused(RESOLVE(PROFILE("'pids': 1, 'pids': 2")), "\"pids\" is there twice");
    assert_refused(RESOLVE(PROFILE("'ceiling': {'pid': 1}")), "other: ceiling:", "\"pids\"");
    assert_refused(RESOLVE(PROFILE("'ceiling': {'on-violation': '/x'}")), "operator's alone");
    assert_refused(RESOLVE(PROFILE("'pids': 9, 'ceiling': {'pids': 5}")), "ceiling of 5");
    assert_refused(RESOLVE(.file = "{'timeout': 5}"), "put keys in a profile");
    assert_refused(RESOLVE(.file = "{'version': 2}"), "reads version 1");
    assert_refused(RESOLVE(.file = "{'default': 'stict'}"), "default:", "nearest is \"strict\"");
    assert_refused(RESOLVE(.file = "{'profiles': {'My_Own': {}}}"), "lower-case letters");
    assert_refused(RESOLVE(.file = "{'patterns': {'pii': 'x'}}"), "patterns.pii", "built in");
    assert_refused(RESOLVE(.file = "{'default': 'light',\n}"), "line 2",
                   "remove the comma before }");
    assert_refused(RESOLVE(PROFILE("'ingress': [80, ]")), "remove the comma before ]");
    assert_refused(RESOLVE(.file = "[]"), "must be an object");
    assert_refused(RESOLVE(.file = "{\n\n'default'}"), "line 3");
}

TEST(a_mistake_in_a_flag_is_named)
{
    assert_refused(RESOLVE(.set = "timeout"), "--set", "KEY=VALUE");
    assert_refused(RESOLVE(.set = "mem=1g"), "--set", "nearest is \"memory\"");
    assert_refused(RESOLVE(.set = "exec_timeout=1"), "nearest is \"exec-timeout\"");
    assert_refused(RESOLVE(.file = build_file, .profile = "biuld"), "nearest is \"build\"");
    assert_refused(RESOLVE(.profile = "off", .set = "timeout=1"), "level off", "timeout");
    assert_refused(RESOLVE(.profile = "minimal", .set = "allow=pkgs.test"), "network=isolated");
}

TEST(the_tightest_request_wins)
{
    assert_resolves("timeout=5s", .annotations = "io.agentsbx.timeout=5",
                    .env = "AGENTSBX_TIMEOUT=9");
    assert_resolves("exec-timeout=5s", .annotations = "io.agentsbx.exec-timeout=9",
                    .env = "AGENTSBX_EXEC_TIMEOUT=5 AGENTSBX_EXEC_TIMEOUT=7");
    assert_resolves("level=strict timeout=30s pids=9 root=readonly",
                    .env = "AGENTSBX_LEVEL=strict AGENTSBX_TIMEOUT=1h AGENTSBX_PIDS=9");
    assert_resolves("redact=secrets,pii,tokens", .annotations = "io.agentsbx.redact=secrets,pii",
                    .env = "AGENTSBX_REDACT=secrets,tokens");
    assert_resolves("allow=a.example:443", .profile = "light",
                    .annotations = "io.agentsbx.allow=*.example:443",
                    .env = "AGENTSBX_ALLOW=a.example,b.test");
    assert_resolves("ingress=127.0.0.1:80", .set = "ingress=80",
                    .env = "AGENTSBX_INGRESS=127.0.0.1:80");
    assert_refused(RESOLVE(.set = "ingress=80", .env = "AGENTSBX_INGRESS=0.0.0.0:80"), "ceiling");
    assert_refused(RESOLVE(.set = "ingress=80", .env = "AGENTSBX_INGRESS=22:80"), "ceiling");
    assert_resolves("ingress=80", .set = "ingress=80,81,82",
                    .annotations = "io.agentsbx.ingress=80,81", .env = "AGENTSBX_INGRESS=82,80");
}

TEST(only_standards_built_in_timeouts_and_output_may_be_raised)
{
    assert_resolves("timeout=24h exec-timeout=24h output=64MiB",
                    .env = "AGENTSBX_TIMEOUT=24h AGENTSBX_EXEC_TIMEOUT=24h AGENTSBX_OUTPUT=64m");
    assert_refused(RESOLVE(.env = "AGENTSBX_TIMEOUT=24h1ms"), "ceiling of 24h");
    assert_refused(RESOLVE(.env = "AGENTSBX_OUTPUT=none"), "ceiling of 64MiB");
    assert_refused(RESOLVE(.env = "AGENTSBX_PIDS=1025"), "ceiling of 1024");
    assert_refused(RESOLVE(.set = "timeout=30m", .env = "AGENTSBX_TIMEOUT=31m"), "ceiling of 30m");
    assert_refused(RESOLVE(.profile = "strict", .env = "AGENTSBX_TIMEOUT=31"), "ceiling of 30s");
    assert_refused(RESOLVE(.env = "AGENTSBX_REDACT=none"), "ceiling of secrets");
    assert_refused(RESOLVE(.annotations = "io.agentsbx.network=engine"), "ceiling of isolated");
}

TEST(a_written_ceiling_is_granted_and_no_more)
{
    assert_resolves("disk=20GiB allow=cdn.example,pkgs.test redact=ticket", .file = build_file,
                    .env = "AGENTSBX_DISK=20g AGENTSBX_ALLOW=cdn.example,pkgs.test "
                           "AGENTSBX_REDACT=ticket");
    assert_refused(RESOLVE(.file = build_file, .env = "AGENTSBX_DISK=21g"),
                   "variable AGENTSBX_DISK: disk=21GiB is beyond the ceiling of 20GiB",
                   "\"ceiling\": {\"disk\": \"21GiB\"} in profile \"build\"");
    assert_refused(RESOLVE(.file = build_file, .annotations = "io.agentsbx.allow=x.example"),
                   "annotation io.agentsbx.allow", "\"pkgs.test,cdn.example,x.example\"");
    assert_resolves("memory=1GiB",
                    .file = "{'profiles': {'standard': {'ceiling': {'memory': '1g'}}}}");
}

TEST(the_line_that_an_error_offers_does_permit_the_request)
{
    static const char *const requests[] = {"AGENTSBX_MEMORY=none", "AGENTSBX_ALLOW=*.example:22",
                                           "AGENTSBX_REDACT=pii", "AGENTSBX_INGRESS=80",
                                           "AGENTSBX_PRIVILEGES=engine"};

    FOR_EACH_IN_ARRAY(request, requests) {
        assert_refused(RESOLVE(.env = *request), "\"ceiling\": {");
        const char *line = strstr(error_message(), "\"ceiling\"");
        const char *file =
            arena_printf("{'profiles': {'standard': {%.*s}}}", (int)strcspn(line, "}") + 1, line);
        assert_ok(RESOLVE(.env = *request, .file = file));
    }
}

TEST(a_requested_level_never_loosens_past_a_ceiling)
{
    assert_refused(RESOLVE(.env = "AGENTSBX_LEVEL=light"), "AGENTSBX_LEVEL (light)", "ceiling");
    assert_refused(RESOLVE(.profile = "minimal", .env = "AGENTSBX_LEVEL=off"), "operator's alone");
    assert_resolves("pids=99 allow=none redact=secrets,tokens,ticket", .file = build_file,
                    .env = "AGENTSBX_LEVEL=strict");
    assert_resolves("network=isolated allow=*", .profile = "minimal",
                    .env = "AGENTSBX_LEVEL=light");
    assert_resolves("on-violation=/bin/hook", .set = "on-violation=/bin/hook",
                    .env = "AGENTSBX_LEVEL=strict");
}

TEST(a_bad_request_fails_unless_the_level_is_off)
{
    assert_refused(RESOLVE(.env = "AGENTSBX_TIMEOUTS=1"), "variable AGENTSBX_TIMEOUTS",
                   "\"timeout\"");
    assert_refused(RESOLVE(.env = "AGENTSBX_TIMEOUT="), "cannot be \"\"");
    assert_refused(RESOLVE(.annotations = "io.agentsbx.on-violation=/bin/sh"), "operator's alone");
    assert_refused(RESOLVE(.profile = "minimal", .env = "AGENTSBX_ALLOW=a.example"),
                   "network=isolated");
    assert_resolves("level=off timeout=none", .profile = "off",
                    .env = "AGENTSBX_TIMEOUT=1 AGENTSBX_NONSENSE=1");
}

TEST(an_error_is_one_line_without_the_words_that_docker_matches)
{
    struct policy_sources missing = {.file = "/nonexistent/policy.json"};
    struct policy policy;

    assert_refused(RESOLVE(.config = "{'annotations': {'io.agentsbx.pids': 'permission denied\\n"
                                     "no such file or directory'}}"),
                   "permission-denied\\x0ano-such-file-or-directory");
    assert_refused(policy_resolve(&missing, &(struct oci_config){0}, &policy),
                   "/nonexistent/policy.json is missing");
}

static int exec_in(const struct sandbox *sandbox, const char *env, struct policy *policy)
{
    struct policy container;
    const char *saved = json_format(policy_save(&sandbox->policy), false);

    assert_ok(policy_load(json_parse(saved, strlen(saved), false), &container));
    return policy_resolve_exec(&container, &(struct oci_process){.env = text_split(env, " ")},
                               policy);
}

TEST(an_exec_asks_only_for_its_own_keys)
{
    const struct sandbox *sandbox = APPLIED(.annotations = "io.agentsbx.output=1k",
                                            .env = "AGENTSBX_PIDS=50 AGENTSBX_OUTPUT=9m");
    struct policy policy;

    assert_ok(exec_in(sandbox, "AGENTSBX_PIDS=050 AGENTSBX_OUTPUT=9m", &policy));
    assert_policy(&policy, "pids=50 output=1KiB");
    assert_ok(exec_in(sandbox,
                      "AGENTSBX_EXEC_TIMEOUT=1h AGENTSBX_OUTPUT=2k AGENTSBX_OUTPUT_TAIL=1k "
                      "AGENTSBX_ON_OVERFLOW=kill AGENTSBX_REDACT=secrets,pii",
                      &policy));
    assert_policy(&policy, "exec-timeout=1h output=2KiB output-tail=1KiB on-overflow=kill "
                           "redact=secrets,pii");
    assert_refused(exec_in(sandbox, "AGENTSBX_PIDS=49", &policy), "pids is fixed", "exec-timeout");
    assert_refused(exec_in(sandbox, "AGENTSBX_LEVEL=strict", &policy), "level is fixed");
    assert_refused(exec_in(sandbox, "AGENTSBX_EXEC_TIMEOUT=25h", &policy), "ceiling of 24h");
    assert_ok(exec_in(APPLIED(.env = "AGENTSBX_LEVEL=strict"), "AGENTSBX_LEVEL=strict", &policy));
    assert_refused(exec_in(APPLIED(.annotations = PAUSE), "", &policy), "pause container");
}

TEST(a_saved_policy_comes_back_whole)
{
    struct sandbox *sandbox = APPLIED(.file = build_file, .set = "on-violation=/bin/hook output=0",
                                      .env = "AGENTSBX_DISK=5g");
    struct json *saved = policy_save(&sandbox->policy);
    struct policy loaded;

    assert_ok(policy_load(saved, &loaded));
    assert_policy(&loaded, "level=standard disk=5GiB output=0 file-size=none allow=pkgs.test "
                           "on-violation=/bin/hook");
    assert_string_equal(string_map_get(loaded.patterns, "ticket"), "T-[0-9]+");
    assert_int_equal(loaded.terms[KEY_DISK].ceiling.number, 20 * GIB);
    assert_string_equal(json_format(policy_save(&loaded), false), json_format(saved, false));
    json_set(json_get(saved, "keys"), "root", parsed("{'value': {'text': 'layered'}}"));
    assert_refused(policy_load(saved, &loaded), "root is damaged, or from a newer");
    json_set(saved, "keys", parsed("{'colour': {'value': {'text': 'red'}}}"));
    assert_refused(policy_load(saved, &loaded), "colour is a key of a newer");
    json_set(saved, "version", json_int(3));
    assert_refused(policy_load(saved, &loaded), "version");
}

TEST(a_saved_policy_of_version_1_keeps_its_words)
{
    struct policy loaded;

    assert_ok(policy_load(parsed("{'version': 1, 'level': 'standard', 'keys': {"
                                 "'network': {'value': {'number': 1}, 'ceiling': {'number': 1}},"
                                 "'on-overflow': {'value': {}, 'ceiling': {'number': 1}},"
                                 "'root': {'value': {'number': 1}, 'ceiling': {'number': 2}},"
                                 "'privileges': {'value': {}}}}"),
                          &loaded));
    assert_policy(&loaded, "network=engine on-overflow=kill root=ephemeral privileges=dropped");
    assert_int_equal(loaded.terms[KEY_ON_OVERFLOW].ceiling.number, OVERFLOW_TRUNCATE);
    assert_int_equal(loaded.terms[KEY_ROOT].ceiling.number, ROOT_ENGINE);
    assert_refused(policy_load(parsed("{'version': 1, 'level': 'standard', 'keys': {"
                                      "'root': {'value': {'number': 3}}}}"),
                               &loaded),
                   "root is damaged");
}

TEST(a_key_that_was_not_saved_has_its_earlier_meaning)
{
    struct policy loaded;

    assert_ok(policy_load(parsed("{'version': 2, 'level': 'strict', 'keys': {}}"), &loaded));
    assert_policy(&loaded, "network=isolated on-overflow=truncate timeout=30s privileges=dropped");
    assert_int_equal(loaded.terms[KEY_TIMEOUT].ceiling.number, loaded.timeout);
}

TEST(a_request_may_ask_for_truncate_in_place_of_fail)
{
    assert_resolves("on-overflow=truncate", .profile = "strict",
                    .env = "AGENTSBX_ON_OVERFLOW=truncate");
    assert_resolves("on-overflow=truncate timeout=30s",
                    .env = "AGENTSBX_LEVEL=strict AGENTSBX_ON_OVERFLOW=truncate");
    assert_refused(RESOLVE(.set = "on-overflow=kill", .env = "AGENTSBX_ON_OVERFLOW=truncate"),
                   "ceiling");
}

TEST(a_pause_container_leaves_a_refusal_to_its_pod_and_opens_no_network)
{
    const char *open = "allow=a.example ingress=80", *closed = "allow=none ingress=none";

    assert_resolves(closed, .set = open, .annotations = PAUSE "io.agentsbx.network=engine");
    assert_resolves(closed, .set = open, .annotations = PAUSE "io.agentsbx.alow=none");
    assert_resolves("network=isolated", .profile = "minimal",
                    .annotations = PAUSE "io.agentsbx.network=isolate");
    assert_resolves(open, .set = open, .annotations = PAUSE "io.agentsbx.memory=3g");
    assert_resolves("allow=none ingress=80", .set = open,
                    .annotations = PAUSE "io.agentsbx.allow=none");
    assert_refused(RESOLVE(.annotations = "io.kubernetes.cri.container-type=container "
                                          "io.agentsbx.network=engine"),
                   "ceiling");
    assert_refused(
        RESOLVE(.annotations = PAUSE "io.container.manager=libpod io.agentsbx.network=engine"),
        "ceiling");
}

TEST(a_joining_container_cannot_have_a_tighter_network)
{
    const struct policy *first = &RESOLVED(.set = "allow=a.example ingress=80")->policy;

    assert_ok(policy_check_join(first, first));
    assert_ok(policy_check_join(first, &RESOLVED(.profile = "minimal")->policy));
    assert_ok(policy_check_join(first, &RESOLVED(.set = "allow=* ingress=80,81")->policy));
    assert_refused(policy_check_join(first, &RESOLVED(.set = "ingress=80")->policy), "allow=none");
    assert_refused(policy_check_join(first, &RESOLVED(.profile = "light")->policy), "ingress=none");
    assert_refused(policy_check_join(&RESOLVED(.profile = "minimal")->policy, first),
                   "network=isolated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_level_has_its_values),
        cmocka_unit_test(later_sources_of_the_operator_win),
        cmocka_unit_test(the_file_may_have_comments_crlf_and_a_byte_order_mark),
        cmocka_unit_test(a_mistake_anywhere_in_the_file_is_named),
        cmocka_unit_test(a_mistake_in_a_flag_is_named),
        cmocka_unit_test(the_tightest_request_wins),
        cmocka_unit_test(only_standards_built_in_timeouts_and_output_may_be_raised),
        cmocka_unit_test(a_written_ceiling_is_granted_and_no_more),
        cmocka_unit_test(the_line_that_an_error_offers_does_permit_the_request),
        cmocka_unit_test(a_requested_level_never_loosens_past_a_ceiling),
        cmocka_unit_test(a_bad_request_fails_unless_the_level_is_off),
        cmocka_unit_test(an_error_is_one_line_without_the_words_that_docker_matches),
        cmocka_unit_test(an_exec_asks_only_for_its_own_keys),
        cmocka_unit_test(a_saved_policy_comes_back_whole),
        cmocka_unit_test(a_saved_policy_of_version_1_keeps_its_words),
        cmocka_unit_test(a_key_that_was_not_saved_has_its_earlier_meaning),
        cmocka_unit_test(a_request_may_ask_for_truncate_in_place_of_fail),
        cmocka_unit_test(a_pause_container_leaves_a_refusal_to_its_pod_and_opens_no_network),
        cmocka_unit_test(a_joining_container_cannot_have_a_tighter_network),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
