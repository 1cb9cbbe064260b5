#include "gateway/own_addresses.h"

#include "base/error.h"
#include "base/fd.h"
#include "gateway/hosts.h"
#include "gateway/routes.h"
#include "linux/netlink.h"
#include "linux/netns.h"
#include "policy/allow.h"

/* Each costs the firewall some rules. */
enum { OWN_ADDRESS_LIMIT = 6 };

static void add(address_list *addresses, struct in6_addr address)
{
    const struct ip_family *family = ip_family_of(&address);

    if (addresses->count < OWN_ADDRESS_LIMIT &&
        !address_within(&address, &family->gateway, family->gateway_prefix) &&
        !address_within(&address, &family->loopback, family->loopback_prefix))
        LIST_APPEND(*addresses, address);
}

/* IFA_ADDRESS is the peer's on a point-to-point link, and otherwise all that IPv6 gives. */
static void on_address(struct nlmsghdr *message, void *addresses)
{
    const struct ifaddrmsg *header = NLMSG_DATA(message);
    const struct rtattr *local = netlink_attribute(message, sizeof(*header), IFA_LOCAL)
                                     ?: netlink_attribute(message, sizeof(*header), IFA_ADDRESS);

    if (local && header->ifa_scope == RT_SCOPE_UNIVERSE &&
        (header->ifa_family == AF_INET || header->ifa_family == AF_INET6))
        add(addresses, ip_from_bytes(RTA_DATA(local), RTA_PAYLOAD(local)));
}

static int list_here(void *addresses)
{
    OWNED_FD int netlink = netlink_open(NETLINK_ROUTE);
    struct ifaddrmsg all = {0};
    struct netlink_request request = netlink_request(RTM_GETADDR, NLM_F_DUMP, &all, sizeof(all));

    if (netlink < 0 || netlink_ask(netlink, &request.header, on_address, addresses) < 0)
        return error_errno("list the container's addresses");
    return 0;
}

int own_addresses_of_namespace(int namespace, address_list *addresses)
{
    return netns_call(namespace, list_here, addresses);
}

int own_addresses_of_hostname(const char *hosts, const char *hostname, address_list *addresses)
{
    struct resolution found;

    if (hosts_read(hosts) < 0)
        return -1;
    hosts_resolve(hostname, &found);
    for (size_t i = 0; i < found.count; i++)
        add(addresses, found.addresses[i]);
    return 0;
}

/* EACCES and EOPNOTSUPP say that IPv6 is off, and the others that no host can have the address. */
static int assign_here(void *addresses)
{
    OWNED_FD int netlink = netlink_open(NETLINK_ROUTE);

    if (netlink < 0)
        return -1;
    FOR_EACH(address, *(address_list *)addresses)
        if (routes_add_address(netlink, address, ONE_ADDRESS) < 0 && error_number() != EACCES &&
            error_number() != EOPNOTSUPP && error_number() != EADDRNOTAVAIL)
            return -1;
    return 0;
}

int own_addresses_assign(int inner, address_list addresses)
{
    return addresses.count ? netns_call(inner, assign_here, &addresses) : 0;
}
