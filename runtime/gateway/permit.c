#include "gateway/permit.h"

#include "base/text.h"
#include "gateway/dns.h"
#include "gateway/routes.h"
#include "linux/netlink.h"

/* `allowed` is `allow`, and `names` that and then `allow-private`. */
static allow_list allowed, private_names, names;
static LIST(int) protected_namespaces;

int permit_set_rules(const struct gateway_rules *rules)
{
    if (allow_parse_list(rules->allow, &allowed) < 0 ||
        allow_parse_list(rules->allow_private, &private_names) < 0)
        return -1;
    names = (allow_list){0};
    FOR_EACH(rule, allowed)
        LIST_APPEND(names, *rule);
    FOR_EACH(rule, private_names)
        LIST_APPEND(names, *rule);
    return 0;
}

bool permit_would_narrow(const struct gateway_rules *rules)
{
    allow_list next, next_private;

    return allow_parse_list(rules->allow, &next) < 0 || !allow_within(allowed, next) ||
           allow_parse_list(rules->allow_private, &next_private) < 0 ||
           !allow_within(private_names, next_private);
}

allow_list permit_names(void)
{
    return names;
}

int permit_protect_namespace(void)
{
    int netlink = netlink_open(NETLINK_ROUTE);

    if (netlink < 0)
        return -1;
    LIST_APPEND(protected_namespaces, netlink);
    return 0;
}

bool permit_name(const char *name, uint16_t port)
{
    return allow_matches_name(names, name, port);
}

bool permit_has_private_name(const char *name)
{
    return allow_has_name(private_names, name);
}

bool permit_exact_name(const char *name)
{
    FOR_EACH(rule, names)
        if (rule->kind == ALLOW_NAME && text_equal(rule->name, name))
            return true;
    return false;
}

int permit_lookup_entry(const char *name)
{
    FOR_EACH(rule, names) {
        allow_list one = {rule, 1, 0};

        if (allow_has_name(one, name) || allow_has_name(one, dns_service_host(name)))
            return (int)(rule - names.items);
    }
    return -1;
}

static bool is_local(const struct in6_addr *address)
{
    FOR_EACH(netlink, protected_namespaces)
        if (routes_is_local(*netlink, address))
            return true;
    return false;
}

/* NAT64 and 6to4 spell an IPv4 address inside an IPv6 one. */
bool permit_is_own(const struct in6_addr *address)
{
    static const struct in6_addr nat64 = {.s6_addr = {0, 0x64, 0xff, 0x9b}},
                                 six_to_four = {.s6_addr = {0x20, 0x02}};
    struct in6_addr carried;

    if (address_within(address, &nat64, 96))
        carried = ip_from_bytes(address->s6_addr + 12, sizeof(struct in_addr));
    else if (address_within(address, &six_to_four, 16))
        carried = ip_from_bytes(address->s6_addr + 2, sizeof(struct in_addr));
    else
        return is_local(address);
    return is_local(address) || is_local(&carried);
}

bool permit_public(const struct in6_addr *address)
{
    return address_is_public(address) && !permit_is_own(address);
}

/* The host's own count too: kube-proxy in IPVS mode gives the host each Service's address. */
bool permit_private(const char *name, const struct in6_addr *address, uint16_t port)
{
    return name && address_is_private(address) && allow_matches_name(private_names, name, port);
}

bool permit_resolved(const char *name, const struct in6_addr *address, uint16_t port)
{
    return permit_listed(address, port) || permit_private(name, address, port) ||
           permit_public(address);
}

bool permit_destination(const char *name, const struct in6_addr *address, uint16_t port)
{
    return (permit_listed(address, port) || permit_any(port) ||
            (name && permit_name(name, port))) &&
           permit_resolved(name, address, port);
}

bool permit_listed(const struct in6_addr *address, uint16_t port)
{
    return allow_matches_address(allowed, address, port);
}

bool permit_any(uint16_t port)
{
    return allow_matches_any(allowed, port);
}
