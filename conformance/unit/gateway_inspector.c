#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/text.h"
#include "gateway/inspector.h"

struct bytes {
    const char *data;
    size_t size;
};

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static struct bytes join(struct bytes left, struct bytes right)
{
    char *data = arena_alloc(left.size + right.size + 1);

    memcpy(mempcpy(data, left.data, left.size), right.data, right.size);
    return (struct bytes){data, left.size + right.size};
}

static struct bytes counted(size_t length_size, struct bytes body)
{
    const char length[] = {(char)(body.size >> 16), (char)(body.size >> 8), (char)body.size};

    return join((struct bytes){length + sizeof(length) - length_size, length_size}, body);
}

static struct bytes name_entry(struct bytes name)
{
    return join(BYTES("\0"), counted(2, name));
}

static struct bytes server_names(struct bytes entries)
{
    return join(BYTES("\0\0"), counted(2, counted(2, entries)));
}

/* A ClientHello that ends with `rest`, in records of at most `record_size` bytes. */
static struct bytes hello(struct bytes rest, size_t record_size)
{
    struct bytes start = BYTES("\3\3"
                               "0123456789abcdef0123456789abcdef"
                               "\0\0\2\x13\1\1\0");
    struct bytes message = join(BYTES("\1"), counted(3, join(start, rest))), records = BYTES("");

    for (size_t at = 0; at < message.size; at += record_size) {
        size_t left = message.size - at;
        struct bytes part = {message.data + at, left < record_size ? left : record_size};

        records = join(records, join(BYTES("\x16\3\1"), counted(2, part)));
    }
    return records;
}

static string_list judged;

/* Hosts that begin with "b" are refused, and those with a digit are listed addresses. */
static enum host_access judge(const char *host, uint16_t port)
{
    LIST_APPEND(judged, port == 1 ? arena_strdup(host) : arena_printf("%s:%u", host, port));
    if (*host == 'b')
        return HOST_REFUSED;
    return *host >= '0' && *host <= '9' ? HOST_BY_ADDRESS : HOST_BY_NAME;
}

/* The hosts that were judged on a connection to port 1, and why it was stopped. The copies have no
 * slack, so a sanitizer sees any overrun. */
static const char *feed(struct bytes bytes, size_t step, bool any_name, bool ended)
{
    static const char *const words[] = {[INSPECTION_REFUSED_NAME] = "(name)",
                                        [INSPECTION_REFUSED_TARGET] = "(target)",
                                        [INSPECTION_UNREADABLE] = "(unreadable)"};
    static struct inspector inspector;
    enum inspection result = INSPECTION_PASSED;

    judged = (string_list){0};
    inspector_start(&inspector, judge, 1, any_name);
    for (size_t at = 0; at < bytes.size && !result; at += step) {
        size_t size = bytes.size - at < step ? bytes.size - at : step;
        uint8_t *exact = memcpy(malloc(size), bytes.data + at, size);

        result = inspector_feed(&inspector, exact, size);
        free(exact);
    }
    if (ended && !result)
        result = inspector_feed(&inspector, (const uint8_t *)"", 0);
    if (result)
        LIST_APPEND(judged, words[result]);
    return text_join(judged, " ");
}

/* However the client splits its writes. */
#define assert_judged(bytes, any_name, expected) \
    for (size_t step = (bytes).size > 4096 ? 999 : 1; step < 2 * (bytes).size; step *= 2) \
    assert_string_equal(feed(bytes, step, any_name, false), expected)
#define assert_verdict(bytes, expected) assert_judged(bytes, false, expected)
#define assert_at_address(bytes, expected) assert_judged(bytes, true, expected)

static struct bytes hello_for(struct bytes name)
{
    return hello(counted(2, server_names(name_entry(name))), 512);
}

static struct bytes repeated(struct bytes piece, size_t count)
{
    char *data = arena_array(count, piece.size);

    for (size_t i = 0; i < count; i++)
        memcpy(data + i * piece.size, piece.data, piece.size);
    return (struct bytes){data, count * piece.size};
}

static void a_hello_gives_its_name_however_it_is_cut(void **state)
{
    struct bytes extensions = join(BYTES("\0\x2b\0\1x"), server_names(name_entry(BYTES("b.test"))));

    (void)state;
    for (size_t record_size = 1; record_size < 80; record_size++)
        assert_verdict(hello(counted(2, extensions), record_size), "b.test (name)");
}

static void a_hello_may_have_no_name(void **state)
{
    (void)state;
    assert_verdict(hello(BYTES(""), 512), "");
    assert_verdict(hello(counted(2, BYTES("\0\x2b\0\1x")), 512), "");
}

static void a_hello_with_two_readings_is_unreadable(void **state)
{
    struct bytes entry = name_entry(BYTES("a.test")), one = server_names(entry);

    (void)state;
    assert_verdict(hello(counted(2, join(one, one)), 512), "(unreadable)");
    assert_verdict(hello(counted(2, server_names(join(entry, entry))), 512), "(unreadable)");
    assert_verdict(hello_for(BYTES("a.test\0b")), "(unreadable)");
    assert_verdict(hello(counted(2, BYTES("\0\x2b\0\x09x")), 512), "(unreadable)");
    assert_verdict(hello(join(counted(2, BYTES("")), one), 512), "(unreadable)");
    assert_verdict(join(BYTES("\x15\3\1\0\2\1\0"), hello(counted(2, one), 512)), "(unreadable)");
}

static void a_request_gives_its_host_however_it_is_written(void **state)
{
    (void)state;
    assert_verdict(BYTES("GET / HTTP/1.1\r\nA: b\r\nHost: a.test\r\n\r\n"), "a.test");
    assert_verdict(BYTES("\r\nget\t/  http/1.0\nhOST :A.test:80 \n\n"), "A.test");
    assert_verdict(BYTES("GET /?u=http://b.test HTTP/1.1\r\nHost: a.test\r\n\r\n"), "a.test");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: [2001:db8::1]:80\r\n\r\n"), "2001:db8::1");
    assert_verdict(BYTES("GET / HTTP/1.0\r\nX-Host: b\r\n\r\nHost: b.test\r\n"), "");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n"), "a b (name)");
    assert_string_equal(feed(BYTES("GET / HTTP/1.1\r\nHost: b"), 1, false, true), "b (name)");
}

static void a_request_with_two_readings_is_unreadable(void **state)
{
    string_list heads = text_split(
        "X: y\rHost: b|Host: a:80@b|Host: [::1|Host: a:65536| Host: b| |Content-Length: +1|"
        "Content-Length: 1\r\nContent-Length: 2|Content-Length : 1|Content-Length: 1\r\n 0|"
        "Content-Length: 1\r\nTransfer-Encoding: chunked|Transfer-Encoding: chunked, gzip|"
        "Transfer-Encoding: chunked\r\n\r\n0x1|Transfer-Encoding: chunked\r\n\r\n1\r\nxy|"
        "Transfer-Encoding: chunked\r\n\r\n10000000000000000",
        "|");

    (void)state;
    FOR_EACH(head, heads) {
        const char *text = arena_printf("POST / HTTP/1.1\r\n%s\r\n\r\n", *head);

        assert_verdict(((struct bytes){text, strlen(text)}), "(unreadable)");
    }
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: a\r\n .b\r\n\r\n"), "a (unreadable)");
    assert_verdict(BYTES("GET / HTTP/1.1\rHost: b\r\r"), "(unreadable)");
}

static void every_request_is_judged_and_no_body_is(void **state)
{
    (void)state;
    assert_verdict(BYTES("PUT / HTTP/1.1\r\nHost: a1\r\nContent-Length: 19\r\n\r\n"
                         "\0GET http://body/\r\n"
                         "PUT / HTTP/1.1\r\nHost: a2\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n"
                         "9;x=y\r\nHost: b\r\n\r\n0\r\nTrailing: 99\r\n\r\n"
                         "GET / HTTP/1.1\r\nHost: b\r\n\r\n"),
                   "a1 a2 b (name)");
}

static void a_proxy_is_asked_only_for_what_is_allowed(void **state)
{
    (void)state;
    assert_at_address(BYTES("GET / HTTP/1.1\r\nHost: b\r\n\r\n"), "");
    assert_at_address(hello_for(BYTES("b")), "");
    assert_at_address(BYTES("GET http://a/ HTTP/1.1\r\n\r\nGET HTTPS://b?x HTTP/1.1\r\n"),
                      "a:80 b:443 (target)");
    assert_at_address(BYTES("GET http://a:81/ HTTP/1.1\r\nHost: b\r\n"), "a:81 b:81 (name)");
    assert_at_address(BYTES("GET http://a:1@b/ HTTP/1.1\r\n"), "(unreadable)");
    assert_at_address(BYTES("GET http://b/\r\n"), "b:80 (target)");
    assert_at_address(BYTES("{\x16 http://b/ HTTP/1.1\r\n"), "b:80 (target)");
    assert_verdict(BYTES("\x16 http://b/ HTTP/1.1\r\n"), "b:80 (target)");
    assert_verdict(BYTES("\x16\3\1\x7f\x7f\1\1 http://b/ HTTP/1.1\r\n"), "(unreadable)");
    assert_at_address(BYTES("CONNECT a:1 HTTP/1.1\r\nContent-Length: 1\r\n\r\n"), "a (unreadable)");
    assert_at_address(BYTES("connect b:22\r\n"), "b:22 (target)");
    assert_at_address(
        join(BYTES("CONNECT a:443 HTTP/1.1\r\nContent-Length: 0\r\n\r\n"), hello_for(BYTES("b"))),
        "a:443 b:443 (name)");
    assert_at_address(join(BYTES("CONNECT [2::]:443 HTTP/1.1\r\n\r\n"), hello_for(BYTES("b"))),
                      "2:::443");
    assert_verdict(BYTES("GET http://2.2.2.2/ HTTP/1.1\r\nHost: b\r\n"), "2.2.2.2:80 b:80 (name)");
}

static struct bytes frame(char type, char flags, struct bytes payload)
{
    struct bytes length = {counted(3, payload).data, 3};

    return join(join(length, (struct bytes){(const char[]){type, flags, 0, 0, 0, 1}, 6}), payload);
}

#define PREFACE BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
#define HEADERS(block) frame(1, 4, BYTES(block))

static void http2_gives_each_authority(void **state)
{
    /* RFC 7541, C.4.1 and C.4.2: a Huffman-coded authority, then the same by its index. */
    struct bytes first = join(
        PREFACE, HEADERS("\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff"));
    struct bytes both = join(first, HEADERS("\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf"));
    struct bytes data = frame(0, 0, HEADERS("\x41\1b"));

    (void)state;
    assert_verdict(join(both, data), "www.example.com");
    /* Its name by a dynamic index, and then spelled out. */
    assert_verdict(join(both, HEADERS("\x7f\0\1b")), "www.example.com b (name)");
    assert_verdict(join(join(PREFACE, data), HEADERS("\x20\0\4host\4b:80")), "b (name)");
    assert_verdict(
        join(join(PREFACE, frame(1, 0x28, BYTES("\2\0\0\0\0\0\1\2bXX"))), frame(9, 4, BYTES("c"))),
        "bc (name)");
    assert_verdict(join(PREFACE, HEADERS("\1\1a\x0f\x17\1b")), "(unreadable)");
    assert_verdict(join(PREFACE, HEADERS("\xbe")), "(unreadable)");
    assert_verdict(BYTES("PRI * HTTP/2.0\r\nHost: b\r\n\r\n"), "(unreadable)");
    assert_at_address(join(PREFACE, HEADERS("\1\1b")), "");
    assert_at_address(join(PREFACE, HEADERS("\1\4b:22\2\7CONNECT")), "b:22 (target)");
    assert_at_address(join(join(PREFACE, HEADERS("\x41\4b:22")), HEADERS("\2\7CONNECT\xbe")),
                      "(unreadable)");
}

static void other_protocols_pass(void **state)
{
    (void)state;
    assert_verdict(BYTES("SSH-2.0-OpenSSH_9.2 Debian\r\nGET / HTTP/1.1\r\nHost: b\r\n"), "");
    assert_verdict(BYTES("\0\0\0\x08\x04\xd2\x16\x2f"), "");
    assert_verdict(BYTES("\x16\1\0\0\x2a\0\0\0"), "");
    assert_verdict(BYTES("CONNECT {\"verbose\":false}\r\n"), "");
    assert_verdict(BYTES("{\"log\": \"GET http://b/ HTTP/1.1\"}\n\0"), "");
    assert_verdict(join(repeated(BYTES("a long line "), 9000), BYTES("\n")), "");
    assert_string_equal(feed(BYTES("no newline"), 1, false, true), "");
}

static void padding_does_not_hide_a_name(void **state)
{
    struct bytes padding = repeated(BYTES("a"), INSPECTOR_LIMIT);
    struct bytes rest = BYTES(" HTTP/1.1\r\nHost: b\r\n"),
                 blanks = repeated(BYTES(" "), INSPECTOR_LIMIT);

    (void)state;
    assert_verdict(join(join(BYTES("GET /"), padding), rest), "b (name)");
    assert_verdict(join(join(BYTES("GET / HTTP/1.1\r\nX: "), padding), rest), "b (name)");
    assert_verdict(join(join(BYTES("GET"), blanks), BYTES("http://b/ HTTP/1.1\n")),
                   "b:80 (target)");
    assert_verdict(join(join(BYTES("GET "), padding), BYTES("://b/ HTTP/1.1\n")), "(unreadable)");
    assert_verdict(hello(counted(2, join(BYTES("\0\x15"), counted(2, padding))), 16384),
                   "(unreadable)");
    assert_verdict(join(PREFACE, frame(1, 4, join(padding, BYTES("a")))), "(unreadable)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_gives_its_name_however_it_is_cut),
        cmocka_unit_test(a_hello_may_have_no_name),
        cmocka_unit_test(a_hello_with_two_readings_is_unreadable),
        cmocka_unit_test(a_request_gives_its_host_however_it_is_written),
        cmocka_unit_test(a_request_with_two_readings_is_unreadable),
        cmocka_unit_test(every_request_is_judged_and_no_body_is),
        cmocka_unit_test(a_proxy_is_asked_only_for_what_is_allowed),
        cmocka_unit_test(http2_gives_each_authority),
        cmocka_unit_test(other_protocols_pass),
        cmocka_unit_test(padding_does_not_hide_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
