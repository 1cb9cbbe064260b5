#include "gateway/listeners.h"

#include <linux/netfilter_ipv4.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "gateway/hosts.h"
#include "gateway/nameserver.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/report.h"
#include "gateway/tunnel.h"

struct ingress {
    struct poller_watch watch;
    uint16_t port;
};

static struct poller_watch exits[IP_FAMILIES];

/* Each connection is paid for with `cost` nanoseconds, and a second's worth may be owed. */
static struct {
    int64_t cost, paid_until;
    int64_t last_delay;
    bool closed;
} rate;

static int64_t next_opening(void)
{
    return rate.paid_until + rate.cost - SECOND;
}

static void pay(void)
{
    int64_t now = clock_monotonic();

    rate.paid_until = (rate.paid_until > now ? rate.paid_until : now) + rate.cost;
}

static void set_closed(bool closed)
{
    rate.closed = closed;
    FOR_EACH_IN_ARRAY(watch, exits)
        if (watch->fd >= 0)
            poller_change(watch, closed ? 0 : EPOLLIN);
}

/* A run of delays is reported once. */
static void delay(int64_t now)
{
    if (!rate.last_delay || now - rate.last_delay > 2 * SECOND)
        report_refusal(REPORT_DELAYED, NULL, NULL, 0);
    rate.last_delay = now;
    set_closed(true);
}

int listeners_wait_time(void)
{
    return rate.closed ? clock_milliseconds_until(next_opening()) : -1;
}

void listeners_reopen(void)
{
    if (listeners_wait_time() == 0)
        set_closed(false);
}

static void refuse(int client, enum report_kind kind, const char *name, struct endpoint to)
{
    report_refusal(kind, name, &to.address, to.port);
    tunnel_reset(&client);
}

static void judge_name(int client, struct endpoint to)
{
    struct name *name = names_at(&to.address);

    if (!name) {
        refuse(client, REPORT_FORGOTTEN, NULL, to);
    } else if (!permit_name(name->text, to.port)) {
        refuse(client, REPORT_DESTINATION, name->text, to);
    } else {
        pay();
        tunnel_to_name(client, name, to.port);
    }
}

static void judge_address(int client, struct endpoint to)
{
    const char *name = hosts_name_at(&to.address, to.port);
    bool listed = permit_listed(&to.address, to.port);

    if (to.port == DNS_PORT && !listed) {
        nameserver_adopt(client);
    } else if (!listed && !permit_any(to.port) && !(name && permit_name(name, to.port))) {
        refuse(client, REPORT_DESTINATION, name, to);
    } else if (!permit_resolved(&to.address, to.port)) {
        refuse(client, REPORT_NOT_PUBLIC, name, to);
    } else {
        pay();
        tunnel_to_address(client, name, to);
    }
}

/* The option has the same number in IPv6. */
static int original_destination(int client, bool ipv4, struct endpoint *to)
{
    union socket_address address = {.v6 = {0}};
    socklen_t size = sizeof(address);

    if (getsockopt(client, ipv4 ? SOL_IP : SOL_IPV6, SO_ORIGINAL_DST, &address, &size) < 0)
        return -1;
    *to = endpoint_from_socket(&address);
    return 0;
}

static void on_outbound(struct poller_watch *watch, uint32_t events)
{
    int64_t now = clock_monotonic();
    struct endpoint to;

    (void)events;
    if (now < next_opening()) {
        delay(now);
        return;
    }
    int client = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0 || original_destination(client, watch == &exits[IPV4], &to) < 0)
        tunnel_reset(&client);
    else if (names_cover(&to.address))
        judge_name(client, to);
    else
        judge_address(client, to);
}

static void on_inbound(struct poller_watch *watch, uint32_t events)
{
    union socket_address peer = {.v6 = {0}};
    socklen_t size = sizeof(peer);
    int client = accept4(watch->fd, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct endpoint from = endpoint_from_socket(&peer);

    (void)events;
    if (client >= 0)
        tunnel_inward(client, &from.address, OWNER_OF(watch, struct ingress, watch)->port);
}

static int listen_outside(const struct ip_family *family, uint16_t port)
{
    OWNED_FD int fd = socket(family->domain, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ingress *ingress = arena_alloc(sizeof(*ingress));
    struct endpoint local = {ip_from_bytes(&in6addr_any, family->size), port};
    union socket_address address;

    if (fd < 0 && errno == EAFNOSUPPORT)
        return 0;
    if (fd < 0 || endpoint_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 ||
        (family->domain == AF_INET6 && endpoint_option(fd, SOL_IPV6, IPV6_V6ONLY, 1) < 0) ||
        bind(fd, &address.any, endpoint_to_socket(local, &address)) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        if (errno == EACCES)
            return error_new("ingress: port %u needs root here: choose a higher one", port);
        return error_errno("ingress: choose another port than %u", port);
    }
    *ingress = (struct ingress){{fd_take(&fd), on_inbound}, port};
    return poller_add(&ingress->watch, EPOLLIN);
}

int listeners_open(const struct gateway_settings *settings, const struct inner_sockets *inner)
{
    rate.cost = (int64_t)((uint64_t)SECOND / (settings->connection_rate ?: 1));
    for (size_t i = 0; i < IP_FAMILIES; i++) {
        exits[i] = (struct poller_watch){inner->tcp[i], on_outbound};
        if (exits[i].fd >= 0 && poller_add(&exits[i], EPOLLIN) < 0)
            return -1;
    }
    FOR_EACH(entry, settings->ingress) {
        uint64_t port;

        if (text_to_uint(*entry, UINT16_MAX, &port) < 0)
            return -1;
        FOR_EACH_IN_ARRAY(family, ip_families)
            if (listen_outside(family, (uint16_t)port) < 0)
                return -1;
    }
    return 0;
}
