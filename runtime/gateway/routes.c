#include "gateway/routes.h"

#include <linux/rtnetlink.h>

#include "base/error.h"
#include "base/fd.h"
#include "gateway/netlink.h"

enum { LOOPBACK_INDEX = 1, CHANGE = NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK };

/* Without an address other than 127.0.0.1, glibc's AI_ADDRCONFIG finds no IPv4 host. */
static int add_address(int netlink, const struct ip_family *family)
{
    NETLINK_BUFFER(buffer);
    struct ifaddrmsg header = {.ifa_family = (uint8_t)family->domain,
                               .ifa_prefixlen = (uint8_t)(family->gateway_prefix % 32),
                               .ifa_index = LOOPBACK_INDEX};
    struct nlmsghdr *request = netlink_begin(buffer, RTM_NEWADDR, CHANGE, &header, sizeof(header));

    lazy_mnl_attr_put(request, IFA_LOCAL, family->size, ip_bytes(&family->gateway));
    return netlink_ask(netlink, request, request->nlmsg_len, NULL, NULL);
}

/* IPv6 turns a route to loopback that is not of the local type into one that rejects. */
static int add_default_route(int netlink, const struct ip_family *family)
{
    NETLINK_BUFFER(buffer);
    struct rtmsg header = {.rtm_family = (uint8_t)family->domain,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_scope = RT_SCOPE_LINK,
                           .rtm_type = family->domain == AF_INET ? RTN_UNICAST : RTN_LOCAL};
    struct nlmsghdr *request = netlink_begin(buffer, RTM_NEWROUTE, CHANGE, &header, sizeof(header));

    lazy_mnl_attr_put_u32(request, RTA_OIF, LOOPBACK_INDEX);
    return netlink_ask(netlink, request, request->nlmsg_len, NULL, NULL);
}

int routes_lead_to_loopback(const struct ip_family *family)
{
    OWNED_FD int netlink = netlink_open(NETLINK_ROUTE);

    if (netlink < 0)
        return -1;
    if (family->domain == AF_INET && add_address(netlink, family) < 0)
        return error_errno("add an address to loopback");
    if (add_default_route(netlink, family) < 0)
        return error_errno("add a default route");
    return 0;
}

static int take_type(const struct nlmsghdr *answer, void *type)
{
    if (answer->nlmsg_type == RTM_NEWROUTE)
        *(unsigned *)type = ((const struct rtmsg *)NLMSG_DATA(answer))->rtm_type;
    return MNL_CB_OK;
}

bool routes_is_local(int netlink, const struct in6_addr *address)
{
    NETLINK_BUFFER(buffer);
    const struct ip_family *family = ip_family_of(address);
    struct rtmsg header = {.rtm_family = (uint8_t)family->domain,
                           .rtm_dst_len = (uint8_t)(family->size * 8)};
    struct nlmsghdr *request = netlink_begin(buffer, RTM_GETROUTE, 0, &header, sizeof(header));
    unsigned type = RTN_UNSPEC;

    lazy_mnl_attr_put(request, RTA_DST, family->size, ip_bytes(address));
    if (netlink_ask(netlink, request, request->nlmsg_len, take_type, &type) == 0)
        return type != RTN_UNICAST;
    /* No route, one of the three kinds that reject, or a kernel without the family. */
    return errno != ENETUNREACH && errno != EHOSTUNREACH && errno != EACCES && errno != EINVAL &&
           errno != EOPNOTSUPP;
}
