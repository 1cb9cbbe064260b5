/* The guest's packets leave through qemu's user-mode network as ordinary sockets of the sandbox's
 * network namespace, where the gateway judges them as it would a container's. Nothing here enforces
 * anything. */
#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include <linux/fib_rules.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/guest/microvm/parts.h"
#include "linux/netlink.h"
#include "linux/network.h"

#define CARD "eth0"
/* As under the gateway, a server sees clients at these addresses, and does not take them for local.
 */
#define INGRESS_SOURCE "198.18.0.2"
#define INGRESS_SOURCE6 "2001:2::2"

enum { LOOPBACK_INDEX = 1, DNS_PORT = 53, RESOLVER_LIMIT = 64 << 10 };
enum { OUTWARD_TABLE = 100, OUTWARD_PRIORITY = 10, LOCAL_PRIORITY = 20 };

static string_list own_addresses;

static int add_address(int netlink, unsigned index, const char *text, uint8_t prefix)
{
    struct ifaddrmsg header = {.ifa_family = strchr(text, ':') ? AF_INET6 : AF_INET,
                               .ifa_prefixlen = prefix,
                               .ifa_flags = IFA_F_NODAD,
                               .ifa_index = index};
    struct netlink_request request =
        netlink_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, &header, sizeof(header));
    struct in6_addr address;

    inet_pton(header.ifa_family, text, &address);
    netlink_put(&request, IFA_LOCAL, &address,
                header.ifa_family == AF_INET ? sizeof(struct in_addr) : sizeof(address));
    if (netlink_ask(netlink, &request.header, NULL, NULL) < 0)
        return error_errno("add the address %s", text);
    return 0;
}

static int add_default_route(int netlink, uint8_t table)
{
    struct rtmsg header = {.rtm_family = AF_INET,
                           .rtm_table = table,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_type = RTN_UNICAST};
    struct netlink_request request =
        netlink_request(RTM_NEWROUTE, NLM_F_CREATE, &header, sizeof(header));

    netlink_put(&request, RTA_GATEWAY, &(in_addr_t){inet_addr(MICROVM_ROUTER)}, sizeof(in_addr_t));
    netlink_put(&request, RTA_PREFSRC, &(in_addr_t){inet_addr(MICROVM_ADDRESS)}, sizeof(in_addr_t));
    if (netlink_ask(netlink, &request.header, NULL, NULL) < 0)
        return error_errno("add a default route");
    return 0;
}

static struct netlink_request rule_request(uint16_t type, uint8_t table, uint32_t priority,
                                           uint8_t prefix)
{
    struct fib_rule_hdr header = {
        .family = AF_INET, .dst_len = prefix, .table = table, .action = FR_ACT_TO_TBL};
    struct netlink_request request =
        netlink_request(type, type == RTM_NEWRULE ? NLM_F_CREATE : 0, &header, sizeof(header));

    netlink_put(&request, FRA_PRIORITY, &priority, sizeof(priority));
    return request;
}

/* The rule for the guest's own addresses comes first, and would win over those of lead_outward. */
static int demote_local_rule(int netlink)
{
    struct netlink_request later = rule_request(RTM_NEWRULE, RT_TABLE_LOCAL, LOCAL_PRIORITY, 0);
    struct netlink_request first = rule_request(RTM_DELRULE, RT_TABLE_LOCAL, 0, 0);

    if (netlink_ask(netlink, &later.header, NULL, NULL) < 0 ||
        netlink_ask(netlink, &first.header, NULL, NULL) < 0)
        return error_errno("move the rule for local addresses");
    return 0;
}

/* Makes a port of a loopback address mean the host's loopback, where the gateway serves it. */
static int lead_outward(int netlink, const char *address, uint8_t prefix, uint16_t port)
{
    struct netlink_request rule =
        rule_request(RTM_NEWRULE, OUTWARD_TABLE, OUTWARD_PRIORITY, prefix);

    netlink_put(&rule, FRA_DST, &(in_addr_t){inet_addr(address)}, sizeof(in_addr_t));
    netlink_put(&rule, FRA_DPORT_RANGE, &(struct fib_rule_port_range){port, port},
                sizeof(struct fib_rule_port_range));
    if (netlink_ask(netlink, &rule.header, NULL, NULL) < 0 && errno != EEXIST)
        return error_errno("add a rule for %s:%u", address, port);
    return 0;
}

/* Docker's resolver and that of `try` are at 127.0.0.11. With none listed, libc asks 127.0.0.1. */
static int lead_resolvers_outward(int netlink)
{
    const char *text = file_read(AT_FDCWD, "/etc/resolv.conf", RESOLVER_LIMIT, NULL) ?: "";
    string_list lines = text_split(text, "\n");
    bool listed = false;

    FOR_EACH(line, lines) {
        string_list words = text_split(*line, " \t\r");

        if (words.count < 2 || !text_equal(words.items[0], "nameserver"))
            continue;
        listed = true;
        if (text_after(words.items[1], "127.") &&
            lead_outward(netlink, words.items[1], 32, DNS_PORT) < 0)
            return -1;
    }
    return listed ? 0 : lead_outward(netlink, "127.0.0.1", 32, DNS_PORT);
}

static int lead_allowed_outward(int netlink, const struct engine_job *job)
{
    string_list words =
        text_split(string_map_get(job->settings, MICROVM_HOST_LOOPBACK) ?: "", ",/");

    for (size_t i = 0; i + 2 < words.count; i += 3)
        if (lead_outward(netlink, words.items[i], (uint8_t)strtoul(words.items[i + 1], NULL, 10),
                         (uint16_t)strtoul(words.items[i + 2], NULL, 10)) < 0)
            return -1;
    return 0;
}

static int configure_card(int netlink, const struct engine_job *job)
{
    if (network_bring_up(CARD) < 0 ||
        add_address(netlink, if_nametoindex(CARD), MICROVM_ADDRESS, MICROVM_NETWORK_PREFIX) < 0 ||
        add_default_route(netlink, RT_TABLE_MAIN) < 0 ||
        add_default_route(netlink, OUTWARD_TABLE) < 0 || demote_local_rule(netlink) < 0 ||
        lead_resolvers_outward(netlink) < 0)
        return -1;
    return lead_allowed_outward(netlink, job);
}

int network_configure(const struct engine_job *job)
{
    OWNED_FD int netlink = netlink_open(NETLINK_ROUTE);

    own_addresses = text_split(string_map_get(job->settings, MICROVM_OWN_ADDRESSES) ?: "", ",");
    if (netlink < 0 || network_bring_up("lo") < 0)
        return -1;
    FOR_EACH(address, own_addresses)
        if (add_address(netlink, LOOPBACK_INDEX, *address, 32) < 0)
            return -1;
    if (job->ingress.count && add_address(netlink, LOOPBACK_INDEX, INGRESS_SOURCE, 32) < 0)
        return -1;
    /* The config's sysctls may have switched IPv6 off. */
    if (job->ingress.count)
        add_address(netlink, LOOPBACK_INDEX, INGRESS_SOURCE6, 128);
    return job->has_network ? configure_card(netlink, job) : 0;
}

static struct sockaddr_in6 endpoint(const char *address, uint16_t port)
{
    struct sockaddr_in6 endpoint = {.sin6_family = AF_INET6, .sin6_port = htons(port)};

    inet_pton(AF_INET6, strchr(address, ':') ? address : arena_printf("::ffff:%s", address),
              &endpoint.sin6_addr);
    return endpoint;
}

/* Loopback answers within the call, unless the server's queue is full. */
static int dial(const char *source, const char *address, uint16_t port)
{
    const struct sockaddr_in6 from = endpoint(source, 0), to = endpoint(address, port);
    OWNED_FD int dialler = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int failure = 0;

    if (dialler < 0 || setsockopt(dialler, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(dialler, &from, sizeof(from)) < 0 ||
        (connect(dialler, &to, sizeof(to)) < 0 && errno != EINPROGRESS) ||
        getsockopt(dialler, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof(failure)}) < 0)
        return -1;
    return failure ? -1 : fd_take(&dialler);
}

int network_dial(uint16_t port)
{
    int socket = dial(INGRESS_SOURCE, "127.0.0.1", port);

    FOR_EACH(address, own_addresses)
        if (socket < 0)
            socket = dial(INGRESS_SOURCE, *address, port);
    return socket < 0 ? dial(INGRESS_SOURCE6, "::1", port) : socket;
}
