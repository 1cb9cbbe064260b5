#include "gateway/permit.h"

#include "base/text.h"
#include "gateway/dns.h"
#include "gateway/routes.h"
#include "linux/netlink.h"

static allow_list allowed;
static LIST(int) protected_namespaces;

void permit_set_rules(allow_list rules)
{
    allowed = rules;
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
    return allow_matches_name(allowed, name, port);
}

bool permit_exact_name(const char *name)
{
    FOR_EACH(rule, allowed)
        if (rule->kind == ALLOW_NAME && text_equal(rule->name, name))
            return true;
    return false;
}

int permit_lookup_entry(const char *name)
{
    FOR_EACH(rule, allowed) {
        allow_list one = {rule, 1, 0};

        if (allow_has_name(one, name) || allow_has_name(one, dns_service_host(name)))
            return (int)(rule - allowed.items);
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
static bool is_own(const struct in6_addr *address)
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
    return address_is_public(address) && !is_own(address);
}

bool permit_resolved(const struct in6_addr *address, uint16_t port)
{
    return permit_listed(address, port) || permit_public(address);
}

bool permit_listed(const struct in6_addr *address, uint16_t port)
{
    return allow_matches_address(allowed, address, port);
}

bool permit_any(uint16_t port)
{
    return allow_matches_any(allowed, port);
}
