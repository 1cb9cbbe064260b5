#include "gateway/listeners.h"

#include <linux/netfilter_ipv4.h>

#include "base/arena.h"
#include "base/fd.h"
#include "gateway/hosts.h"
#include "gateway/leases.h"
#include "gateway/nameserver.h"
#include "gateway/permit.h"
#include "gateway/poller.h"
#include "gateway/rate.h"
#include "gateway/tunnel.h"
#include "policy/ingress.h"

struct ingress {
    struct poller_watch watch;
    uint16_t port;
};

static struct poller_watch outbound[IP_FAMILIES];
static struct rate rate;
static bool paused;
static address_list own_addresses;

static void set_paused(bool pause)
{
    paused = pause;
    FOR_EACH_IN_ARRAY(watch, outbound)
        if (watch->fd >= 0)
            poller_change(watch, pause ? 0 : EPOLLIN);
}

int listeners_wait_time(void)
{
    return paused ? rate_wait_time(&rate) : -1;
}

void listeners_reopen(void)
{
    if (listeners_wait_time() == 0)
        set_paused(false);
}

static void refuse(int client, enum report_kind kind, const char *name, struct endpoint to)
{
    report_refusal(kind, name, &to.address, to.port);
    tunnel_reset(&client);
}

static void judge_stand_in(int client, struct endpoint to)
{
    struct name *name = names_at(&to.address);

    if (!name) {
        refuse(client, REPORT_FORGOTTEN, NULL, to);
    } else if (!permit_name(name->text, to.port)) {
        refuse(client, REPORT_DESTINATION, name->text, to);
    } else {
        rate_pay(&rate);
        tunnel_to_name(client, name, to.port);
    }
}

/* The workload has the address from our DNS server, from the hosts file, or from elsewhere. */
static void judge_address(int client, struct endpoint to)
{
    const struct name *leased = leases_find(&to.address, to.port);
    bool by_lease = leased && permit_name(leased->text, to.port);
    const char *name = by_lease ? leased->text : hosts_name_at(&to.address, to.port);
    bool listed = permit_listed(&to.address, to.port);

    if (to.port == DNS_PORT && !listed && !by_lease) {
        nameserver_adopt(client);
    } else if (!listed && !permit_any(to.port) && !(name && permit_name(name, to.port))) {
        refuse(client, REPORT_DESTINATION, leased ? leased->text : name, to);
    } else if (!permit_resolved(name, &to.address, to.port)) {
        refuse(client, REPORT_NOT_PUBLIC, name, to);
    } else {
        rate_pay(&rate);
        tunnel_to_address(client, name, to, by_lease ? &leased->known : NULL);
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
    struct endpoint to;

    (void)events;
    if (!rate_admits(&rate)) {
        set_paused(true);
        return;
    }
    int client = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0 || original_destination(client, watch == &outbound[IPV4], &to) < 0)
        tunnel_reset(&client);
    else if (names_cover(&to.address))
        judge_stand_in(client, to);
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
        tunnel_inward(client, &from.address, OWNER_OF(watch, struct ingress, watch)->port,
                      own_addresses);
}

static int listen_outside(const struct ingress_rule *rule, struct in6_addr local)
{
    const struct ip_family *family = ip_family_of(&local);
    OWNED_FD int fd = socket(family->domain, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct ingress *ingress = arena_alloc(sizeof(*ingress));
    union socket_address address;
    socklen_t size = endpoint_to_socket((struct endpoint){local, rule->host_port}, &address);

    if (fd >= 0 && endpoint_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) == 0 &&
        (family->domain == AF_INET || endpoint_option(fd, SOL_IPV6, IPV6_V6ONLY, 1) == 0) &&
        bind(fd, &address.any, size) == 0 && listen(fd, LISTEN_BACKLOG) == 0) {
        *ingress = (struct ingress){{fd_take(&fd), on_inbound}, rule->port};
        return poller_add(&ingress->watch, EPOLLIN);
    }
    if (errno == EACCES)
        return error_new("ingress: port %u needs root here: choose a higher one, as in 8080:%u",
                         rule->host_port, rule->port);
    if (errno != EAFNOSUPPORT && errno != EADDRNOTAVAIL)
        return error_errno("ingress: choose another port than %u", rule->host_port);
    /* The host may have IPv6 switched off. */
    if (!rule->has_address && family->domain == AF_INET6)
        return 0;
    return error_new("ingress: %s is not an address of this host: use one that is, or 0.0.0.0",
                     address_format(&local));
}

static int open_ingress(const char *entry, bool on_loopback)
{
    struct ingress_rule rule;

    if (!ingress_parse(entry, &rule))
        return error_new("ingress cannot have \"%.80s\"", entry);
    if (rule.has_address)
        return listen_outside(&rule, rule.address);
    FOR_EACH_IN_ARRAY(family, ip_families)
        if (listen_outside(&rule, on_loopback ? family->loopback
                                              : ip_from_bytes(&in6addr_any, family->size)) < 0)
            return -1;
    return 0;
}

int listeners_open(const struct gateway_settings *settings, const struct inner_sockets *inner)
{
    rate = rate_new(settings->connection_rate, REPORT_DELAYED);
    own_addresses = settings->own_addresses;
    for (size_t i = 0; i < IP_FAMILIES; i++) {
        outbound[i] = (struct poller_watch){inner->tcp[i], on_outbound};
        if (outbound[i].fd >= 0 && poller_add(&outbound[i], EPOLLIN) < 0)
            return -1;
    }
    FOR_EACH(entry, settings->ingress)
        if (open_ingress(*entry, settings->ingress_on_loopback) < 0)
            return -1;
    return 0;
}
