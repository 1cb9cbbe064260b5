/* What a client sends on a connection: TLS, HTTP/1 or HTTP/2. */
#include "conformance/fuzz/fuzz.h"
#include "gateway/inspector.h"

static enum host_access judge(const char *host, uint16_t port)
{
    assert(is_printable_ascii(host));
    return *host == 'b' || !port ? HOST_REFUSED : HOST_BY_NAME;
}

static enum inspection inspect(const uint8_t *bytes, size_t size, size_t first_size)
{
    static struct inspector inspector;
    enum inspection result = INSPECTION_PASSED;

    inspector_start(&inspector, judge, 80, size % 2);
    if (first_size)
        result = inspector_feed(&inspector, arena_copy(bytes, first_size), first_size);
    if (!result && size > first_size)
        result = inspector_feed(&inspector, bytes + first_size, size - first_size);
    return result ?: inspector_feed(&inspector, bytes, 0);
}

/* How the client splits its writes must not change the result. */
static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    assert(inspect(bytes, size, 0) == inspect(bytes, size, size / 2));
}
