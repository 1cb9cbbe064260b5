#include "gateway/routes.h"

#include "base/error.h"
#include "base/fd.h"
#include "linux/netlink.h"

enum { LOOPBACK_INDEX = 1, CHANGE = NLM_F_CREATE | NLM_F_REPLACE };

int routes_add_address(int netlink, const struct in6_addr *address, unsigned prefix)
{
    const struct ip_family *family = ip_family_of(address);
    struct ifaddrmsg header = {.ifa_family = (uint8_t)family->domain,
                               .ifa_prefixlen = (uint8_t)(prefix - ONE_ADDRESS + family->size * 8),
                               .ifa_flags = IFA_F_NODAD,
                               .ifa_index = LOOPBACK_INDEX};
    struct netlink_request request = netlink_request(RTM_NEWADDR, CHANGE, &header, sizeof(header));

    netlink_put(&request, IFA_LOCAL, ip_bytes(address), family->size);
    if (netlink_ask(netlink, &request.header, NULL, NULL) < 0)
        return error_errno("add an address to loopback");
    return 0;
}

/* IPv6 turns a route to loopback that is not of the local type into one that rejects. */
static int add_default_route(int netlink, const struct ip_family *family)
{
    struct rtmsg header = {.rtm_family = (uint8_t)family->domain,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_scope = RT_SCOPE_LINK,
                           .rtm_type = family->domain == AF_INET ? RTN_UNICAST : RTN_LOCAL};
    struct netlink_request request = netlink_request(RTM_NEWROUTE, CHANGE, &header, sizeof(header));

    netlink_put(&request, RTA_OIF, &(uint32_t){LOOPBACK_INDEX}, sizeof(uint32_t));
    /* A gateway that starts late finds the sandbox's own addresses on loopback before its own. */
    if (family->domain == AF_INET)
        netlink_put(&request, RTA_PREFSRC, ip_bytes(&family->gateway), family->size);
    if (netlink_ask(netlink, &request.header, NULL, NULL) < 0)
        return error_errno("add a default route");
    return 0;
}

int routes_lead_to_loopback(const struct ip_family *family)
{
    OWNED_FD int netlink = netlink_open(NETLINK_ROUTE);

    if (netlink < 0)
        return -1;
    /* Without an address other than 127.0.0.1, glibc's AI_ADDRCONFIG finds no IPv4 host. */
    if (family->domain == AF_INET &&
        routes_add_address(netlink, &family->gateway, family->gateway_prefix) < 0)
        return -1;
    return add_default_route(netlink, family);
}

static void take_type(struct nlmsghdr *answer, void *type)
{
    if (answer->nlmsg_type == RTM_NEWROUTE)
        *(unsigned *)type = ((const struct rtmsg *)NLMSG_DATA(answer))->rtm_type;
}

bool routes_is_local(int netlink, const struct in6_addr *address)
{
    const struct ip_family *family = ip_family_of(address);
    struct rtmsg header = {.rtm_family = (uint8_t)family->domain,
                           .rtm_dst_len = (uint8_t)(family->size * 8)};
    struct netlink_request request = netlink_request(RTM_GETROUTE, 0, &header, sizeof(header));
    unsigned type = RTN_UNSPEC;

    netlink_put(&request, RTA_DST, ip_bytes(address), family->size);
    if (netlink_ask(netlink, &request.header, take_type, &type) == 0)
        return type != RTN_UNICAST;
    /* No route, one of the three kinds that reject, or a kernel without the family. */
    return errno != ENETUNREACH && errno != EHOSTUNREACH && errno != EACCES && errno != EINVAL &&
           errno != EOPNOTSUPP;
}
