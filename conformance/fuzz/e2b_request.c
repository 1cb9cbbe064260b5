/* What `serve` takes from a parser that may be hostile: frames, Host, a list's query and the body
 * of a create. The same bytes are also read as a stored lease. */
#include <sys/socket.h>
#include <unistd.h>

#include "agent/serve/address.h"
#include "agent/serve/filter.h"
#include "agent/serve/order.h"
#include "base/text.h"
#include "conformance/fuzz/fuzz.h"

static void check_order(const struct json *body)
{
    struct order order;

    if (!body || order_parse(body, &order) < 0)
        return;

    string_list flags = order_try_flags(&order);
    FOR_EACH(flag, flags)
        assert(text_after(*flag, "--env=AGENTSBX_") || text_ends_with(*flag, "=/home/user"));
    FOR_EACH(variable, order.lease.env)
        assert(strchr(*variable, '=') > *variable && !text_after(*variable, "AGENTSBX_"));
}

static void fuzz(const uint8_t *bytes, size_t size, const char *text)
{
    struct http_request request;
    struct filter filter;
    struct lease lease;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        return;
    send(pair[0], bytes, size, MSG_DONTWAIT);
    close(pair[0]);
    if (http_receive(pair[1], &request) == 0) {
        const char *host = http_header(&request, "Host");

        assert(!address_is_ours(host) || strcasestr(host, "localhost") ||
               strstr(host, "127.0.0.1") || strstr(host, "::1"));
        assert(filter_parse(&request, &filter) < 0 || filter.limit > 0);
        check_order(http_read_json(&request));
    }
    close(pair[1]);
    check_order(json_parse(text, size, false));
    assert(lease_parse(text, size, &lease) < 0 || !strchr(lease.id, '/'));
}
