/* A seeded property: whatever is requested, the policy is no looser than the operator permitted,
 * nor than any one of the requests. Lists are judged by what they let through, not by key_within.
 */
#include <ctype.h>
#include <stdlib.h>

#include "conformance/unit/policy_test.h"
#include "policy/allow.h"

enum { ROUNDS = 4000 };

static unsigned short seed[3] = {20, 26, 1};

static size_t below(size_t count)
{
    return (size_t)nrand48(seed) % count;
}

static const char *one_of(const char *words)
{
    string_list list = text_split(words, " ");

    return list.items[below(list.count)];
}

static const char *some_of(const char *words)
{
    const char *text = one_of(words);

    while (below(2))
        text = arena_printf("%s,%s", text, one_of(words));
    return below(6) ? text : "none";
}

static const char *random_value(const struct key *key)
{
    switch (key->kind) {
    case KIND_WORD:
        return key->words[below(2)].name;
    case KIND_DESTINATIONS:
        if (key->names_only)
            return some_of("* *:22 a.test a.test:* *.a.test b.a.test:443 *.test:80");
        return some_of("* *:22 a.test a.test:* *.a.test b.a.test:443 *.test:80 10.0.0.0/8 "
                       "10.1.0.0/16:22 10.1.1.1:*");
    case KIND_PORTS:
        return some_of("22 80 443");
    case KIND_CREDENTIALS:
        return some_of("K@a.test K@b.test K@a.test:22");
    case KIND_PATTERNS:
        return some_of("secrets tokens pii");
    case KIND_SIZE:
        return one_of("4m 8m 16m none");
    case KIND_TIME:
        return one_of("1s 30s 1h 25h none");
    default:
        return one_of("8 100 2000 none");
    }
}

static void add_bit(uint64_t *bits, bool set)
{
    *bits = *bits << 1 | set;
}

static uint64_t destinations_opened(string_list entries)
{
    static const char *const hosts[] = {"a.test",   "b.a.test", "c.a.test", "other.test",
                                        "else.org", "10.1.1.1", "10.1.2.2", "10.2.2.2"};
    static const uint16_t ports[] = {22, 80, 443, 8080};
    allow_list rules = {0};
    struct in6_addr address;
    uint64_t bits = 0;

    assert_ok(allow_parse_list(entries, &rules));
    FOR_EACH_IN_ARRAY(host, hosts)
        FOR_EACH_IN_ARRAY(port, ports)
            add_bit(&bits, address_parse(*host, &address)
                               ? allow_matches_address(rules, &address, *port)
                               : allow_matches_name(rules, *host, *port));
    return bits;
}

/* One bit for each of some things that a list lets through. */
static uint64_t opened(const struct key *key, string_list entries)
{
    static const char *const probes[] = {"22",  "80",       "443",      "secrets",    "tokens",
                                         "pii", "K@a.test", "K@b.test", "K@a.test:22"};
    uint64_t bits = 0;

    if (key->kind == KIND_DESTINATIONS)
        return destinations_opened(entries);
    FOR_EACH_IN_ARRAY(probe, probes)
        add_bit(&bits, text_listed(entries, *probe) != (key->kind == KIND_PATTERNS));
    return bits;
}

static struct setting value_of(const struct key *key, const char *text)
{
    struct setting value = {0};

    assert_ok(key_parse(key, text, (string_map){0}, &value));
    return value;
}

/* No looser than the two bounds together. */
static bool is_within(const struct key *key, struct setting value, struct setting one,
                      struct setting other)
{
    if (key_is_number(key))
        return value.number <= one.number || value.number <= other.number;
    return !(opened(key, value.list) & ~(opened(key, one.list) | opened(key, other.list)));
}

static const char *variable_for(const struct key *key, const char *value)
{
    char *name = arena_strdup(key->name);

    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return arena_printf("AGENTSBX_%s=%s", name, value);
}

static void check_other_keys(const struct policy *operators, const struct policy *granted,
                             const struct key *asked)
{
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        struct setting most = key_get(operators, key);

        if (key->standard_ceiling && operators->level == LEVEL_STANDARD)
            most = value_of(key, key->standard_ceiling);
        if (key != asked && !is_within(key, key_get(granted, key), most, most))
            fail_msg("%s became %s", key->name, policy_value(granted, key->name));
    }
}

/* Whether the requests were granted. */
static bool try_round(const struct key *key)
{
    const char *ceiling = random_value(key), *first = random_value(key),
               *second = random_value(key);
    struct inputs inputs = {
        .file = arena_printf("{'credentials': {'K': {'file': '/key'}}, "
                             "'profiles': {'p': {'level': '%s', 'ceiling': {'%s': '%s'}}}}",
                             one_of("strict standard light"), key->name, ceiling),
        .profile = "p"};
    const struct policy *operators = &resolved(inputs)->policy;
    struct sandbox sandbox;

    inputs.annotations = arena_printf("io.agentsbx.%s=%s", key->name, first);
    inputs.env = arena_printf("%s %s", variable_for(key, second),
                              below(3) ? ""
                                       : one_of("AGENTSBX_LEVEL=strict AGENTSBX_LEVEL=standard "
                                                "AGENTSBX_LEVEL=light AGENTSBX_LEVEL=minimal"));
    if (resolve(inputs, &sandbox) < 0)
        return false;
    struct setting value = key_get(&sandbox.policy, key);
    /* Requests for credentials add up. */
    bool within_each = key->kind == KIND_CREDENTIALS ||
                       (is_within(key, value, value_of(key, first), value_of(key, first)) &&
                        is_within(key, value, value_of(key, second), value_of(key, second)));
    if (!is_within(key, value, key_get(operators, key), value_of(key, ceiling)) || !within_each)
        fail_msg("%s with %s and %s gave %s", inputs.file, inputs.annotations, inputs.env,
                 key_format(key, value));
    /* With the engine's whole network on offer, any relay is tighter. */
    if (key_index(key) != KEY_NETWORK)
        check_other_keys(operators, &sandbox.policy, key);
    return true;
}

TEST(no_request_gives_a_policy_looser_than_the_ceiling)
{
    size_t granted = 0;

    for (size_t round = 0; round < ROUNDS; round++) {
        struct arena_block *mark = arena_mark();

        granted += try_round(&policy_keys[round % 4 ? below(KEY_ISOLATION) : KEY_ALLOW]);
        arena_release(mark);
    }
    assert_in_range(granted, ROUNDS / 10, ROUNDS * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_request_gives_a_policy_looser_than_the_ceiling),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
