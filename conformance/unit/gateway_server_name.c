#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "gateway/server_name.h"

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

/* The name, or the verdict in brackets. The copy has no slack, so a sanitizer sees any overrun. */
static const char *verdict(struct bytes bytes, bool ended)
{
    static const char *const words[] = {[SERVER_NAME_UNFINISHED] = "(unfinished)",
                                        [SERVER_NAME_ABSENT] = "(nameless)",
                                        [SERVER_NAME_UNREADABLE] = "(unreadable)"};
    static char name[HOST_NAME_SIZE];
    uint8_t *exact = malloc(bytes.size ?: 1);

    memcpy(exact, bytes.data, bytes.size);
    enum server_name found = server_name_read(exact, bytes.size, ended, name);
    free(exact);
    return found == SERVER_NAME_FOUND ? name : words[found];
}

#define assert_verdict(bytes, expected) assert_string_equal(verdict(bytes, false), expected)

static void assert_named_only_when_whole(struct bytes bytes, const char *name)
{
    for (size_t size = 0; size < bytes.size; size++)
        assert_verdict(((struct bytes){bytes.data, size}), "(unfinished)");
    assert_verdict(bytes, name);
}

static void a_hello_gives_its_name_however_it_is_cut(void **state)
{
    struct bytes extensions = join(BYTES("\0\x2b\0\1x"), server_names(name_entry(BYTES("a.test"))));

    (void)state;
    for (size_t record_size = 1; record_size < 80; record_size++)
        assert_named_only_when_whole(hello(counted(2, extensions), record_size), "a.test");
}

static void a_hello_may_have_no_name(void **state)
{
    (void)state;
    assert_verdict(hello(BYTES(""), 512), "(nameless)");
    assert_verdict(hello(counted(2, BYTES("\0\x2b\0\1x")), 512), "(nameless)");
}

static void a_hello_with_two_readings_is_unreadable(void **state)
{
    struct bytes entry = name_entry(BYTES("a.test")), one = server_names(entry);

    (void)state;
    assert_verdict(hello(counted(2, join(one, one)), 512), "(unreadable)");
    assert_verdict(hello(counted(2, server_names(join(entry, entry))), 512), "(unreadable)");
    assert_verdict(hello(counted(2, server_names(name_entry(BYTES("a.test\0b")))), 512),
                   "(unreadable)");
    assert_verdict(hello(counted(2, BYTES("\0\x2b\0\x09x")), 512), "(unreadable)");
    assert_verdict(hello(join(counted(2, BYTES("")), one), 512), "(unreadable)");
    assert_verdict(join(BYTES("\x15\3\1\0\2\1\0"), hello(counted(2, one), 512)), "(unreadable)");
}

static void a_request_gives_its_host_however_it_is_written(void **state)
{
    (void)state;
    assert_named_only_when_whole(BYTES("GET / HTTP/1.1\r\nA: b\r\nHost: a.test\r\n\r\n"), "a.test");
    assert_named_only_when_whole(BYTES("\r\nget\t/ http/1.0\nhOST :A.test:80 \n\n"), "A.test");
    assert_named_only_when_whole(BYTES("GET http://a.test/x HTTP/1.0\r\n\r\n"), "a.test");
    assert_verdict(BYTES("GET /?u=http://b.test HTTP/1.1\r\nHost: a.test\r\n\r\n"), "a.test");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: [2001:db8::1]:80\r\n\r\n"), "2001:db8::1");
    assert_verdict(BYTES("GET / HTTP/1.0\r\nX-Host: b\r\n\r\nHost: b.test\r\n"), "(nameless)");
    assert_string_equal(verdict(BYTES("GET / HTTP/1.1\r\nHost: b.test"), true), "b.test");
}

static void a_request_with_two_readings_is_unreadable(void **state)
{
    (void)state;
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n"), "(unreadable)");
    assert_verdict(BYTES("GET http://b/ HTTP/1.1\r\nHost: a\r\n\r\n"), "(unreadable)");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: a\r\n .b\r\n\r\n"), "(unreadable)");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nX: y\rHost: b\r\n\r\n"), "(unreadable)");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: a:80@b\r\n\r\n"), "(unreadable)");
    assert_verdict(BYTES("GET / HTTP/1.1\r\nHost: [::1\r\n\r\n"), "(unreadable)");
}

static void other_protocols_are_nameless(void **state)
{
    (void)state;
    assert_verdict(BYTES("SSH-2.0-OpenSSH_9.2 Debian\r\n"), "(nameless)");
    assert_verdict(BYTES("\0\0\0\x08\x04\xd2\x16\x2f"), "(nameless)");
    assert_verdict(BYTES("\x16\1\0\0\x2a\0\0\0"), "(nameless)");
    assert_string_equal(verdict(BYTES("no newline"), true), "(nameless)");
}

static void padding_does_not_hide_a_name(void **state)
{
    char *padding = memset(arena_alloc(SERVER_NAME_LIMIT), 'a', SERVER_NAME_LIMIT);
    struct bytes padded = {padding, SERVER_NAME_LIMIT};

    (void)state;
    assert_verdict(join(BYTES("GET /"), padded), "(unreadable)");
    assert_verdict(join(BYTES("GET / HTTP/1.1\r\nX: "), padded), "(unreadable)");
    assert_verdict(hello(counted(2, join(BYTES("\0\x15"), counted(2, padded))), 16384),
                   "(unreadable)");
    assert_verdict(padded, "(nameless)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_gives_its_name_however_it_is_cut),
        cmocka_unit_test(a_hello_may_have_no_name),
        cmocka_unit_test(a_hello_with_two_readings_is_unreadable),
        cmocka_unit_test(a_request_gives_its_host_however_it_is_written),
        cmocka_unit_test(a_request_with_two_readings_is_unreadable),
        cmocka_unit_test(other_protocols_are_nameless),
        cmocka_unit_test(padding_does_not_hide_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
