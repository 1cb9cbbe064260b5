/* The value of `proxy`, and a proxy's answer to CONNECT. */
#include "policy/upstream.h"

#include "conformance/fuzz/fuzz.h"
#include "gateway/connect_answer.h"

static void fuzz_setting(const char *text)
{
    struct upstream upstream, again;

    if (upstream_parse(text, &upstream) < 0)
        return;
    /* Both go into the request. */
    assert(is_printable_ascii(upstream.host) && upstream.port);
    assert(!upstream.user || !strpbrk(upstream.user, ":\r\n"));

    const char *canonical = upstream_format(&upstream);
    assert(upstream_parse(canonical, &again) == 0);
    assert(strcmp(canonical, upstream_format(&again)) == 0);
    assert(again.except.count == upstream.except.count && again.by_name == upstream.by_name);
}

/* However the answer is split into packets, the tunnel begins at the same byte. */
static void fuzz_answer(const uint8_t *bytes, size_t size)
{
    size_t length, again;
    unsigned status = connect_answer_parse(bytes, size, &length);

    assert(status <= CONNECT_MALFORMED || (status >= 200 && status <= 999));
    if (status / 100 != 2)
        return;
    assert(length <= size && bytes[length - 1] == '\n');
    assert(connect_answer_parse(bytes, length, &again) == status && again == length);
    assert(connect_answer_parse(bytes, length - 1, &again) == CONNECT_INCOMPLETE);
    assert(connect_answer_parse(bytes, length / 2, &again) == CONNECT_INCOMPLETE);
}

static void fuzz(const uint8_t *bytes, size_t size, const char *text)
{
    fuzz_setting(text);
    fuzz_answer(bytes, size);
}
