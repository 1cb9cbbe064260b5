#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <arpa/nameser.h>
#include <cmocka.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/connect_answer.h"
#include "gateway/names.h"
#include "gateway/packet.h"
#include "gateway/report.h"
#include "gateway/search.h"

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define QUESTION "\3WeB\4test\0\0\1\0\1"
#define PARSE(literal, query) \
    dns_parse_query((const uint8_t *)(literal), sizeof(literal) - 1, query)

static struct in6_addr address(const char *text)
{
    struct in6_addr parsed;

    assert_true(address_parse(text, &parsed));
    return parsed;
}

static void an_answer_repeats_the_question_as_it_was_asked(void **state)
{
    static const char expected[] =
        "\x12\x34\x81\x80\0\1\0\1\0\0\0\0" QUESTION "\xc0\x0c\0\1\0\1\0\0\0\x1e\0\4\xc6\x12\x10\0";
    struct in6_addr made_up = address("198.18.16.0");
    uint8_t answer[DNS_MESSAGE_SIZE];
    struct dns_query query;

    (void)state;
    assert_true(PARSE("\x12\x34\1\0\0\1\0\0\0\0\0\1" QUESTION "\0\0\x29\4\0\0\0\0\0\0\0", &query));
    assert_string_equal(query.name, "web.test");
    assert_int_equal(dns_write_answer(&query, ns_r_noerror, &made_up, answer),
                     sizeof(expected) - 1);
    assert_memory_equal(answer, expected, sizeof(expected) - 1);
    assert_int_equal(dns_write_answer(&query, ns_r_nxdomain, NULL, answer), query.question_size);
    assert_memory_equal(answer, "\x12\x34\x81\x83\0\1\0\0\0\0\0\0", NS_HFIXEDSZ);
}

static void only_a_whole_plain_query_is_read(void **state)
{
    struct dns_query query;

    (void)state;
    for (size_t size = 0; size < sizeof(HEADER QUESTION) - 1; size++)
        assert_false(dns_parse_query((const uint8_t *)HEADER QUESTION, size, &query));
    assert_false(PARSE("\x12\x34\x81\0\0\1\0\0\0\0\0\0" QUESTION, &query));
    assert_false(PARSE("\x12\x34\1\0\0\2\0\0\0\0\0\0" QUESTION QUESTION, &query));
    assert_false(PARSE(HEADER "\xc0\x0c\0\1\0\1", &query));
    assert_false(PARSE(HEADER "\1a\0\0\1\0\3", &query));
    assert_true(PARSE(HEADER "\5x.y\0z\4test\0\0\1\0\1", &query));
    assert_string_equal(query.name, "x?y?z.test");
}

static void a_name_has_at_most_253_letters(void **state)
{
    uint8_t bytes[DNS_MESSAGE_SIZE] = HEADER;
    struct dns_query query;

    (void)state;
    for (uint8_t last = 61; last <= 62; last++) {
        uint8_t *name = memset(bytes + NS_HFIXEDSZ, 'a', 300);

        name[0] = name[64] = name[128] = NS_MAXLABEL;
        name[192] = last;
        memcpy(name + 193 + last, "\0\0\1\0\1", 6);
        assert_int_equal(dns_parse_query(bytes, sizeof(bytes), &query), last == 61);
    }
}

/* The names that are reported when each of the queries comes for A and then for AAAA. */
static const char *reported(const char *domains, unsigned dots, const char *queries)
{
    static struct search_history history;
    struct search_list search = {text_split(domains, " "), dots};
    string_list names = text_split(queries, " "), meant = {0};
    allow_list rules;

    history = (struct search_history){0};
    assert_int_equal(allow_parse_list(text_split("ok.org db.b.test", " "), &rules), 0);
    for (size_t i = 0; i < 2 * names.count; i++) {
        struct dns_query query = {.type = i % 2 ? ns_t_aaaa : ns_t_a};

        snprintf(query.name, sizeof(query.name), "%s", names.items[i / 2]);
        const char *name = search_meant_name(&history, &search, rules, &query, SECOND);
        if (name)
            LIST_APPEND(meant, text_trim(name));
    }
    return text_join(meant, " ");
}

static void a_look_up_is_reported_once_by_the_name_that_was_meant(void **state)
{
    (void)state;
    assert_string_equal(reported("", 1, "no.org no.org"), "no.org no.org");
    assert_string_equal(reported("a.test test", 5, "no.org.a.test no.org.test no.org"), "no.org");
    assert_string_equal(reported("a.test", 1, "no.org no.org.a.test"), "no.org");
    assert_string_equal(reported("a.test", 1, "x.a.test x.a.test.a.test"), "x.a.test");
    assert_string_equal(reported("a.test", 1, "x.y.a.test"), "x.y.a.test");
    assert_string_equal(reported("a.test test", 5, "ok.org.a.test ok.org.test"), "");
    assert_string_equal(reported("a.test b.test", 1, "db.a.test"), "");
    assert_string_equal(reported("a.test test", 5, "db.b.a.test"), "");
}

static void a_relayed_answer_keeps_the_servers_records_alone(void **state)
{
#define RECORD "\xc0\x0c\0\x10\0\1\0\0\0\7\0\3\2hi"
    static const uint8_t message[] =
        "\0\7\x85\x80\0\1\0\1\0\0\0\1\3web\4test\0\0\1\0\1" RECORD RECORD;
    static const char expected[] = "\x12\x34\x81\x80\0\1\0\1\0\0\0\0" QUESTION RECORD;
    uint8_t answer[DNS_MESSAGE_SIZE];
    struct dns_query query;

    (void)state;
    assert_true(PARSE(HEADER QUESTION, &query));
    assert_int_equal(dns_relay_answer(&query, message, sizeof(message) - 1, answer, sizeof(answer)),
                     sizeof(expected) - 1);
    assert_memory_equal(answer, expected, sizeof(expected) - 1);
    for (size_t size = 0; size < sizeof(expected) - 1; size++)
        assert_int_equal(dns_relay_answer(&query, message, size, answer, sizeof(answer)), 0);
}

static const char *settings_in(const char *text)
{
    struct resolv_conf conf = resolv_conf_parse(text, "host.own.test");

    return arena_printf("%s|%s|%s|%u", text_join(conf.servers, " "), conf.zone ?: "",
                        text_join(conf.search.domains, " "), conf.search.dots);
}

static void resolv_conf_is_read_as_glibc_reads_it(void **state)
{
    (void)state;
    assert_string_equal(settings_in(""), "127.0.0.1||own.test|1");
    assert_string_equal(settings_in("nameserver\t10.1 # a\r\nnameserver x\nnameserver 0.0.0.0;b\n"
                                    "nameserver ::ffff:10.0.0.2\nnameserver 10.0.0.3"),
                        "10.0.0.1 127.0.0.1 10.0.0.2||own.test|1");
    assert_string_equal(settings_in("nameserver FE80::1%eth0\nsearch .\noptions x ndots:99"),
                        "fe80::1|eth0||15");
    assert_string_equal(settings_in("domain a.test\nsearch b.test. c.test\nsearch\n#search d.test"),
                        "127.0.0.1||b.test c.test|1");
}

static void a_name_in_use_outlasts_a_flood_of_others(void **state)
{
    struct in6_addr kept = names_address(names_get("kept.test"));
    struct in6_addr lost = names_address(names_get("lost.test"));
    char text[32];

    (void)state;
    for (int i = 0; i < 2 * NAMES_LIMIT; i++) {
        snprintf(text, sizeof(text), "n%d.test", i);
        struct in6_addr given = names_address(names_get(text));
        assert_false(address_is_public(&given));
        assert_string_equal(names_at(&given)->text, text);
        assert_string_equal(names_at(&kept)->text, "kept.test");
    }
    assert_true(names_cover(&lost));
    assert_null(names_at(&lost));
    assert_false(names_cover(&ip_families[IPV4].gateway));
}

static void only_public_addresses_are_public_in_any_spelling(void **state)
{
    string_list closed =
        text_split("0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.0.1 172.31.0.1 "
                   "192.168.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 "
                   "ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::",
                   " ");
    string_list open =
        text_split("203.0.113.1 ::ffff:192.0.2.1 2001:db8::1 64:ff9b::c000:201", " ");

    (void)state;
    FOR_EACH(text, closed)
        assert_false(address_is_public((struct in6_addr[]){address(*text)}));
    FOR_EACH(text, open)
        assert_true(address_is_public((struct in6_addr[]){address(*text)}));
}

static void a_dropped_packet_gives_its_destination(void **state)
{
    const uint8_t udp[] = {0x45, [9] = IPPROTO_UDP, [16] = 192, 0, 2, 1, [22] = 1, 187};
    struct in6_addr expected = address("192.0.2.1");
    struct packet packet;

    (void)state;
    assert_true(packet_parse(udp, sizeof(udp), &packet) && packet.is_udp);
    assert_memory_equal(&packet.to.address, &expected, sizeof(expected));
    assert_int_equal(packet.to.port, 443);
    assert_false(packet_parse(udp, 19, &packet));
    assert_false(packet_parse((const uint8_t[39]){0x60}, 39, &packet));
}

static void the_supervisor_takes_no_report_on_trust(void **state)
{
    struct report report = {.name = "a\n\"b\033.test"};

    (void)state;
    assert_false(report_accept(&report, sizeof(report) - 1));
    assert_true(report_accept(&report, sizeof(report)));
    assert_string_equal(report.name, "a??b?.test");
    assert_false(report_accept(&(struct report){.kind = REPORT_KINDS}, sizeof(report)));
    assert_false(report_accept(&(struct report){.port = 65536}, sizeof(report)));
    memset(report.name, 'a', sizeof(report.name));
    assert_false(report_accept(&report, sizeof(report)));
}

static void private_addresses_leave_out_loopback_link_local_and_metadata_servers(void **state)
{
    string_list private = text_split("10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 "
                                     "100.127.0.1 fc00::1 fd12::1 ::ffff:10.1.1.1",
                                     " ");
    string_list others = text_split("127.0.0.1 ::1 0.0.0.0 :: 169.254.1.1 fe80::1 172.32.0.1 "
                                    "100.128.0.1 198.18.0.1 224.0.0.1 203.0.113.1 64:ff9b::a00:1 "
                                    "100.100.100.200 fd00:ec2::254 fd20:ce::254",
                                    " ");
    struct in6_addr address;

    (void)state;
    FOR_EACH(text, private)
        assert_true(address_parse(*text, &address) && address_is_private(&address));
    FOR_EACH(text, others)
        assert_true(address_parse(*text, &address) && !address_is_private(&address));
}

static unsigned status_of(const char *answer, const char **rest)
{
    size_t length;
    unsigned status = connect_answer_parse((const uint8_t *)answer, strlen(answer), &length);

    *rest = answer + length;
    return status;
}

static void a_tunnel_begins_right_after_the_proxys_answer(void **state)
{
    char *endless = memset(arena_alloc(CONNECT_ANSWER_LIMIT + 1), 'x', CONNECT_ANSWER_LIMIT);
    const char *rest;

    (void)state;
    assert_int_equal(status_of("HTTP/1.0 200 OK\r\nA: b\r\n\r\n\r\nSSH", &rest), 200);
    assert_string_equal(rest, "\r\nSSH");
    assert_int_equal(status_of("HTTP/1.1 100 Wait\r\n\r\nHTTP/1.1 204\n\nSSH", &rest), 204);
    assert_string_equal(rest, "SSH");
    assert_int_equal(status_of("HTTP/1.1 407 ", &rest), 407);
    assert_int_equal(status_of("HTTP/1.1 200 OK\r\n\r", &rest), CONNECT_INCOMPLETE);
    assert_int_equal(status_of("HTTP/1.1 2000 OK\r\n\r\n", &rest), CONNECT_MALFORMED);
    assert_int_equal(status_of("SSH-2.0", &rest), CONNECT_MALFORMED);
    memcpy(endless, "HTTP/1.1 200 ", sizeof("HTTP/1.1 200"));
    assert_int_equal(status_of(endless, &rest), CONNECT_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_repeats_the_question_as_it_was_asked),
        cmocka_unit_test(only_a_whole_plain_query_is_read),
        cmocka_unit_test(a_name_has_at_most_253_letters),
        cmocka_unit_test(a_look_up_is_reported_once_by_the_name_that_was_meant),
        cmocka_unit_test(a_relayed_answer_keeps_the_servers_records_alone),
        cmocka_unit_test(resolv_conf_is_read_as_glibc_reads_it),
        cmocka_unit_test(a_name_in_use_outlasts_a_flood_of_others),
        cmocka_unit_test(only_public_addresses_are_public_in_any_spelling),
        cmocka_unit_test(private_addresses_leave_out_loopback_link_local_and_metadata_servers),
        cmocka_unit_test(a_tunnel_begins_right_after_the_proxys_answer),
        cmocka_unit_test(a_dropped_packet_gives_its_destination),
        cmocka_unit_test(the_supervisor_takes_no_report_on_trust),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
