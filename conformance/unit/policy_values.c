/* Values as people type them, and what the entries of `allow` reach. */
#include "conformance/unit/policy_test.h"
#include "policy/allow.h"

static int parse(const char *name, const char *text, const char **canonical)
{
    const struct key *key = key_find(name);
    struct setting value;

    if (key_parse(key, quoted(text), (string_map){0}, &value) < 0)
        return -1;
    *canonical = key_format(key, value);
    return 0;
}

/* The spellings are separated by "|". The canonical one must read back as itself. */
static void assert_spellings(const char *key, const char *expected, const char *spellings)
{
    string_list texts = text_split(spellings, "|");
    const char *canonical = NULL;

    LIST_APPEND(texts, expected);
    FOR_EACH(text, texts) {
        assert_ok(parse(key, *text, &canonical));
        assert_string_equal(canonical, expected);
    }
}

static void assert_bad(const char *key, const char *hint, const char *spellings)
{
    string_list texts = text_split(spellings, "|");
    const char *canonical;

    FOR_EACH(text, texts) {
        if (parse(key, *text, &canonical) == 0)
            fail_msg("%s=%s was read as %s", key, *text, canonical);
        assert_error_has((const char *[]){key, hint, NULL});
    }
}

TEST(sizes_are_powers_of_1024_in_any_spelling)
{
    assert_spellings("memory", "512MiB",
                     "536870912|524288k|512m|512M|512MB|512mb|512mib|512MIB|512Mi| 512m\t|512 MB|"
                     "0.5g|.5GiB|536870912B|512m\r\n");
    assert_spellings("output", "1000", "1000b");
    assert_spellings("output", "1536KiB", "1.5m");
    assert_spellings("disk", "none", "None| NONE ");
    assert_spellings("output-tail", "0", "none|0k");
    assert_int_equal(RESOLVED(.set = "disk=3t")->policy.disk, UINT64_C(3) << 40);
    assert_bad("memory", "from 4MiB to 1024TiB",
               "512|0|-1|lots|1x|1,5g|1e9|0x10|m|1gg|1.g|1 2g| |18446744073709551616|16777216t");
}

TEST(times_in_any_spelling)
{
    assert_spellings("timeout", "30s", "30|30S|30000ms|0.5m| 30 |30 s|30.0");
    assert_spellings("timeout", "1.5s", "1.5|1500ms|1s500ms");
    assert_spellings("timeout", "500ms", "0.5s|.5");
    assert_spellings("timeout", "1h30m", "90m|1.5h|5400|1h 30m|1H30M");
    assert_spellings("timeout", "1h1m1.001s", "3661001ms");
    assert_int_equal(RESOLVED(.set = "timeout=10m")->policy.timeout, 600 * SECOND);
    assert_bad("timeout", "from 1ms to 8760h",
               "0|-5|soon|1h30|30m1h|1m1m|1d|s|0.0001|9000h|99999999999999999999h|1:30");
}

TEST(numbers_and_words)
{
    assert_spellings("cpus", "0.5", ".5|0.50|0.500");
    assert_spellings("cpus", "10", "10.0");
    assert_spellings("pids", "100", " 100|100.0|0100");
    assert_spellings("network", "engine", " Engine ");
    assert_spellings("on-violation", "/opt/My Hook", " /opt/My Hook ");
    assert_bad("cpus", "from 0.01 to 8192", "0|0.001|500m|1,5");
    assert_bad("pids", "whole number from 1", "0|1.5|1k|-1");
    assert_bad("network", "isolated or engine", "none|host");
    assert_bad("on-violation", "absolute path", "hook.sh");
}

TEST(allow_private_takes_names_only)
{
    assert_spellings("allow-private", "db:5432,*.svc.test", "DB:5432, *.svc.test.");
    assert_bad("allow-private", "put it in allow", "10.0.0.5|db,10.0.0.0/8:80|[fd00::1]:22");
}

TEST(a_proxy_has_one_spelling_and_no_error_shows_a_password)
{
    assert_spellings("proxy", "http://proxy.test:3128",
                     "HTTP://Proxy.Test:3128/| http://proxy.test:3128 , by=Address,");
    assert_spellings("proxy", "none", "None");
    assert_spellings("proxy",
                     "http://CORP%5CAnn%40x@[fd00::1]:80,password-file=/My Key,by=name,"
                     "except=*.a.test,b.test:22,10.0.0.0/8",
                     "http://CORP%5cAnn@x@[FD00::1]:80,except=.a.test,b.test:22,by=name,"
                     "except=10.0.0.0/8:*,password-file=/My Key");
    assert_bad("proxy", "plain HTTP proxy", "proxy.test:3128|https://p.test:443|socks5://p:1|,| ");
    assert_bad("proxy", "with a port", "http://p.test|http://p.test:0|http://p:1/x|http://*:1");
    assert_bad("proxy", "go together", "http://a@p:1|http://p:1,password-file=/x");
    assert_bad("proxy", "control character", "http://a%0d%0aX@p:1|http://a%3Ab@p:1|http://@p:1");
    assert_bad("proxy", "absolute path", "http://a@p:1,password-file=x");
    assert_bad("proxy", "unknown", "http://p:1,bypass=x|http://p:1,a.test");
    assert_bad("proxy", "address or name", "http://p:1,by=dns");
    assert_bad("proxy", "not a destination", "http://p:1,except=a b");

    string_list urls = text_split("http://a:needle@p:1|a:needle@p:1|http://a:nee,needle@p:1|"
                                  "http://a:1,needle@p:1|https://a:needle@p:1",
                                  "|");
    FOR_EACH(url, urls) {
        assert_int_equal(parse("proxy", *url, &(const char *){NULL}), -1);
        assert_null(strstr(error_message(), "nee"));
    }
}

TEST(lists_by_commas_or_as_json)
{
    assert_spellings("allow", "a.example,b.example",
                     "a.example, b.example|a.example,b.example,|['a.example', 'b.example']|"
                     "A.Example.,b.example,a.example");
    assert_spellings("allow", "none", "[]|['none']|NONE");
    assert_spellings("ingress", "80,8080", "[80, 8080]|['80','8080']|80/tcp, 08080");
    assert_spellings("redact", "secrets,pii", "Secrets , PII");
    assert_bad("ingress", "1 to 65535",
               "0|65536|http|53/"
               "udp|,|[true]|1:2:3|:80|80:|localhost:80|::1:80|[::1]|1.2.3:80|1.2.3.4::80");
    assert_spellings("ingress", "8080:80,127.0.0.1:80,[::1]:81:80",
                     "8080:80/tcp, 127.0.0.1:80:80, [0::1]:81:80");
    assert_bad("redact", "secrets, tokens or pii", "secret");
    assert_bad("allow", "beside other entries", "none,a.example");
}

TEST(a_list_past_its_limit_is_refused)
{
    string_list ports = {0};

    while (ports.count < KEY_LIST_LIMIT)
        LIST_APPEND(ports, count_format(ports.count + 1));
    assert_spellings("ingress", text_join(ports, ","), "");
    assert_bad("ingress", "keep to 256", arena_printf("%s,999", text_join(ports, ",")));
}

TEST(destinations_have_one_spelling)
{
    assert_spellings("allow", "pkgs.test:443",
                     "https://pkgs.test/|HTTPS://Pkgs.test|pkgs.test.:443|http://pkgs.test:443/");
    assert_spellings("allow", "pkgs.test:80", "http://pkgs.test");
    assert_spellings("allow", "*.example.org:*", "*.Example.org.:*");
    assert_spellings("allow", "*:22", " *:22");
    assert_spellings("allow", "10.0.0.0/8:5432", "10.1.2.3/8:5432|[::ffff:10.0.0.0]/104:5432");
    assert_spellings("allow", "192.0.2.1", "192.0.2.1/32|::ffff:c000:201");
    assert_spellings("allow", "2001:db8::1", "2001:DB8:0::1|[2001:db8::1]");
    assert_spellings("allow", "[2001:db8::1]:443", "https://[2001:db8::1]/");
    assert_spellings("allow", "[2001:db8::]/32:22", "2001:db8::/32:22");
    assert_bad("allow", "is not a destination",
               "a.example:0|a.example:65536|a.example:|a.example:ssh|https://a.example/path|"
               "ssh://a.example|a.*.example|*example.org|*.|.example|a..example|a b|a.example/8|"
               "10.0.0.0/33|::/129|127.1|0x7f000001|2130706433|010.0.0.1|u@a.example|[a.example]|"
               "b\xc3\xbc"
               "cher.example|:80");
}

static allow_list rules(const char *entries)
{
    allow_list list = {0};

    assert_ok(allow_parse_list(text_split(entries, ","), &list));
    return list;
}

static const struct in6_addr *address(const char *text)
{
    struct in6_addr *result = arena_alloc(sizeof(*result));

    assert_true(address_parse(text, result));
    return result;
}

TEST(names_match_whole_labels_and_listed_ports)
{
    allow_list list = rules("pkgs.test,*.example.org:22");

    assert_true(allow_matches_name(list, "Pkgs.test.", 80));
    assert_true(allow_matches_name(list, "pkgs.test", 443));
    assert_true(allow_matches_name(list, "a.b.example.org", 22));
    assert_true(allow_has_name(list, "a.example.org"));
    assert_false(allow_matches_name(list, "pkgs.test", 22));
    assert_false(allow_matches_name(list, "pkgs.test", 0));
    assert_false(allow_matches_name(list, "a.example.org", 443));
    assert_false(allow_has_name(list, "evilpkgs.test"));
    assert_false(allow_has_name(list, "a.pkgs.test"));
    assert_false(allow_has_name(list, "example.org"));
    assert_false(allow_has_name(list, "badexample.org"));
    assert_false(allow_has_name(list, "a\n.example.org"));
    assert_false(allow_has_name(rules("*"), "127.0.0.1"));
}

TEST(only_an_address_entry_matches_an_address)
{
    assert_true(allow_matches_address(rules("10.0.0.0/9:*"), address("::ffff:10.127.0.1"), 9));
    assert_false(allow_matches_address(rules("10.0.0.0/9:*"), address("10.128.0.1"), 9));
    assert_false(allow_matches_address(rules("*"), address("192.0.2.1"), 443));
    assert_false(allow_matches_address(rules("::/0"), address("127.0.0.1"), 443));
    assert_true(allow_matches_any(rules("*"), 443));
    assert_false(allow_matches_any(rules("*,a.example:22"), 22));
}

TEST(private_addresses_are_known_in_any_spelling)
{
    string_list closed = text_split(
        "0.0.0.0 127.0.0.1 10.0.0.1 172.31.255.255 192.168.0.1 169.254.0.1 100.127.0.1 224.0.0.1 "
        "255.255.255.255 :: ::1 fe80::1 fc00::1 fd00::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 "
        "64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:1::1 2001::1",
        " ");
    string_list open = text_split("192.0.2.1 198.51.100.1 203.0.113.1 172.32.0.1 100.128.0.1 "
                                  "2001:db8::1 64:ff9b::c000:201",
                                  " ");

    FOR_EACH(text, closed)
        if (address_is_public(address(*text)))
            fail_msg("%s is taken for public", *text);
    FOR_EACH(text, open)
        if (!address_is_public(address(*text)))
            fail_msg("%s is taken for private", *text);
}

TEST(lists_of_destinations_compare_by_what_they_reach)
{
    assert_true(allow_within(rules("a.b.example:443,*.c.example"), rules("*.example")));
    assert_true(allow_within(rules("a.example"), rules("a.example:80,a.example:443")));
    assert_true(allow_within(rules("10.1.0.0/16:22"), rules("10.0.0.0/8:*")));
    assert_false(allow_within(rules("a.example:*"), rules("*")));
    assert_false(allow_within(rules("a.example"), rules("*.a.example")));
    assert_false(allow_within(rules("*.a.example"), rules("a.example")));
    assert_false(allow_within(rules("192.0.2.1"), rules("*:*")));
    assert_false(allow_within(rules("10.0.0.0/7"), rules("10.0.0.0/8")));
}

TEST(an_intersection_cannot_grow_without_bound)
{
    string_list hosts = {0}, ports = {0};

    for (int i = 1; i <= KEY_LIST_LIMIT; i++) {
        LIST_APPEND(hosts, arena_printf("host%d.example:*", i));
        LIST_APPEND(ports, arena_printf("*:%d", i));
    }
    allow_list left = rules(text_join(hosts, ",")), right = rules(text_join(ports, ","));
    allow_list both = allow_intersect(left, right);
    assert_int_equal(both.count, ALLOW_INTERSECTION_LIMIT);
    assert_true(allow_within(both, left) && allow_within(both, right));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_powers_of_1024_in_any_spelling),
        cmocka_unit_test(times_in_any_spelling),
        cmocka_unit_test(numbers_and_words),
        cmocka_unit_test(allow_private_takes_names_only),
        cmocka_unit_test(a_proxy_has_one_spelling_and_no_error_shows_a_password),
        cmocka_unit_test(lists_by_commas_or_as_json),
        cmocka_unit_test(a_list_past_its_limit_is_refused),
        cmocka_unit_test(destinations_have_one_spelling),
        cmocka_unit_test(names_match_whole_labels_and_listed_ports),
        cmocka_unit_test(only_an_address_entry_matches_an_address),
        cmocka_unit_test(private_addresses_are_known_in_any_spelling),
        cmocka_unit_test(lists_of_destinations_compare_by_what_they_reach),
        cmocka_unit_test(an_intersection_cannot_grow_without_bound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
