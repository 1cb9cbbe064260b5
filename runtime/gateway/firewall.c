#include "gateway/firewall.h"

#include <netinet/icmp6.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter_ipv4.h>

#include "base/error.h"
#include "gateway/drops.h"
#include "gateway/nftables.h"

/* Packets that the gateway takes although they are meant for loopback. */
struct service {
    uint8_t protocol;
    const struct in6_addr *network;
    unsigned prefix;
    uint32_t port; /* or ALLOW_ALL_PORTS */
};

typedef LIST(struct service) service_list;

static void accept_to(const struct in6_addr *network, unsigned prefix)
{
    nftables_begin_rule();
    nftables_match_address(PACKET_DESTINATION, network, prefix);
    nftables_end_rule(NF_ACCEPT);
}

static void accept_to_loopback(const struct ip_family *family)
{
    accept_to(&family->loopback, family->loopback_prefix);
    accept_to(&family->gateway, family->gateway_prefix);
}

static void accept_to_own(address_list own)
{
    FOR_EACH(address, own)
        accept_to(address, ONE_ADDRESS);
}

static void end_by_nat(const struct ip_family *family)
{
    nftables_dnat((struct endpoint){family->gateway, GATEWAY_PORT});
    nftables_end_rule(NF_ACCEPT);
}

static void redirect(const struct ip_family *family, uint8_t protocol, uint32_t port)
{
    nftables_begin_rule();
    nftables_match_protocol(protocol);
    if (port != ALLOW_ALL_PORTS)
        nftables_match_port(PACKET_DESTINATION, (uint16_t)port);
    end_by_nat(family);
}

static void begin_udp_rule(enum packet_end end, uint16_t port)
{
    nftables_begin_rule();
    nftables_match_protocol(IPPROTO_UDP);
    nftables_match_port(end, port);
}

static void add_guard_chain(const struct ip_family *family, address_list own)
{
    nftables_begin_chain("guard", "filter", NF_INET_LOCAL_OUT, NF_IP_PRI_FILTER);
    /* NAT has led all TCP inside, but for late packets of closed connections: those get no notice.
     */
    nftables_begin_rule();
    nftables_match_protocol(IPPROTO_TCP);
    nftables_end_rule(NF_ACCEPT);
    accept_to_loopback(family);
    accept_to_own(own);
    nftables_begin_rule();
    nftables_log(DROPS_GROUP);
    /* An IPv6 ping socket is not told of a drop. */
    if (family->domain == AF_INET6)
        nftables_reject(ICMP6_DST_UNREACH_ADMIN);
    nftables_end_rule(NF_DROP);
}

/* Whether a packet has a socket is known only on its way in, too late for NAT, so a query to
 * loopback comes by TPROXY. Its answer needs NAT to seem to come from port 53, which works only if
 * the query left no entry for the same two ports. */
static void add_answer_chains(const struct ip_family *family)
{
    nftables_begin_chain("untracked", "filter", NF_INET_LOCAL_OUT, NF_IP_PRI_RAW);
    for (enum packet_end end = PACKET_SOURCE; end <= PACKET_DESTINATION; end++) {
        begin_udp_rule(end, DNS_PORT);
        nftables_match_address(end, &family->loopback, family->loopback_prefix);
        nftables_notrack();
        nftables_end_rule(NF_ACCEPT);
    }
    nftables_begin_chain("answers", "nat", NF_INET_POST_ROUTING, NF_IP_PRI_NAT_SRC);
    begin_udp_rule(PACKET_SOURCE, GATEWAY_PORT);
    nftables_snat_port(DNS_PORT);
    nftables_end_rule(NF_ACCEPT);
}

static void begin_service_rule(struct service service)
{
    nftables_begin_rule();
    nftables_match_protocol(service.protocol);
    if (service.port != ALLOW_ALL_PORTS)
        nftables_match_port(PACKET_DESTINATION, (uint16_t)service.port);
    nftables_match_address(PACKET_DESTINATION, service.network, service.prefix);
}

static void end_at_gateway(const struct ip_family *family)
{
    nftables_tproxy((struct endpoint){family->gateway, GATEWAY_PORT});
    nftables_end_rule(NF_ACCEPT);
}

/* The gateway's sockets are the transparent ones. */
static void serve_unless_taken(const struct ip_family *family, struct service service)
{
    begin_service_rule(service);
    nftables_match_socket(NFT_SOCKET_TRANSPARENT, false);
    nftables_end_rule(NF_ACCEPT);
    begin_service_rule(service);
    end_at_gateway(family);
}

static void serve_always(const struct ip_family *family, struct service service)
{
    begin_service_rule(service);
    end_by_nat(family);
}

/* Docker's and systemd's resolvers. A server on 0.0.0.0 doesn't displace those. */
static void serve_stub_resolvers(const struct ip_family *family, uint8_t protocol)
{
    static const struct in6_addr stubs[] = {{.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 11}},
                                            {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 53}}};

    FOR_EACH_IN_ARRAY(stub, stubs) {
        if (ip_family_of(stub) != family)
            continue;
        begin_service_rule((struct service){protocol, stub, ONE_ADDRESS, DNS_PORT});
        nftables_match_socket(NFT_SOCKET_WILDCARD, true);
        end_at_gateway(family);
    }
}

static void add_entry(service_list *services, const struct allow_rule *rule,
                      const struct in6_addr *network, unsigned prefix)
{
    struct service service = {IPPROTO_TCP, network, prefix, rule->port};

    if (rule->port == ALLOW_WEB_PORTS) {
        service.port = 80;
        LIST_APPEND(*services, service);
        service.port = 443;
    }
    LIST_APPEND(*services, service);
}

static service_list list_services(const struct ip_family *family, allow_list rules,
                                  address_list own)
{
    struct service dns = {IPPROTO_UDP, &family->loopback, family->loopback_prefix, DNS_PORT};
    service_list services = {0};

    LIST_APPEND(services, dns);
    dns.protocol = IPPROTO_TCP;
    LIST_APPEND(services, dns);
    FOR_EACH(rule, rules) {
        if (rule->kind != ALLOW_RANGE || ip_family_of(&rule->network) != family)
            continue;
        if (rule->prefix >= family->loopback_prefix &&
            address_within(&rule->network, &family->loopback, family->loopback_prefix))
            add_entry(&services, rule, &rule->network, rule->prefix);
        FOR_EACH(address, own)
            if (address_within(address, &rule->network, rule->prefix))
                add_entry(&services, rule, address, ONE_ADDRESS);
    }
    return services;
}

/* What came in by `ingress` is for the workload alone. */
static void accept_from_ingress(const struct ip_family *family)
{
    nftables_begin_rule();
    nftables_match_address(PACKET_SOURCE, &family->ingress_source, ONE_ADDRESS);
    nftables_end_rule(NF_ACCEPT);
}

static void add_arrivals_chain(const struct ip_family *family, service_list services)
{
    nftables_begin_chain("arrivals", "filter", NF_INET_PRE_ROUTING, NF_IP_PRI_MANGLE);
    accept_from_ingress(family);
    serve_stub_resolvers(family, IPPROTO_UDP);
    serve_stub_resolvers(family, IPPROTO_TCP);
    FOR_EACH(service, services)
        serve_unless_taken(family, *service);
}

/* NAT and not TPROXY, whose sockets would occupy port 443 against the workload's own servers. */
static void add_outbound_chain(const struct ip_family *family, service_list services,
                               address_list own)
{
    nftables_begin_chain("outbound", "nat", NF_INET_LOCAL_OUT, NF_IP_PRI_NAT_DST);
    if (services.count)
        accept_from_ingress(family);
    FOR_EACH(service, services)
        serve_always(family, *service);
    accept_to_loopback(family);
    redirect(family, IPPROTO_UDP, DNS_PORT);
    redirect(family, IPPROTO_TCP, DNS_PORT);
    accept_to_own(own);
    redirect(family, IPPROTO_TCP, ALLOW_ALL_PORTS);
}

static int install(const struct ip_family *family, service_list services, address_list own,
                   bool nat_only)
{
    nftables_begin_table(family);
    add_outbound_chain(family, nat_only ? services : (service_list){0}, own);
    add_guard_chain(family, own);
    if (!nat_only) {
        add_answer_chains(family);
        add_arrivals_chain(family, services);
    }
    return nftables_commit();
}

int firewall_install(const struct ip_family *family, allow_list rules, address_list own)
{
    /* Each refused batch makes the kernel run modprobe, so the second family doesn't try. */
    static bool nat_only;
    address_list of_family = {0};

    FOR_EACH(address, own)
        if (ip_family_of(address) == family)
            LIST_APPEND(of_family, *address);

    service_list services = list_services(family, rules, of_family);
    int result = install(family, services, of_family, nat_only);
    if (result == 0 || nat_only || error_number() != ENOENT)
        return result;
    nat_only = true;
    return install(family, services, of_family, nat_only);
}
