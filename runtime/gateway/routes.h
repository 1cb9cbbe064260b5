/* Addresses and routes. */
#pragma once

#include "gateway/endpoint.h"

/* Gives loopback another address, through a NETLINK_ROUTE socket. The prefix is of 128 bits. */
int routes_add_address(int netlink, const struct in6_addr *address, unsigned prefix);
/* Routes every destination of a family to loopback, where the firewall takes over. */
int routes_lead_to_loopback(const struct ip_family *family);

/* Whether the address belongs to the namespace of a NETLINK_ROUTE socket, at this moment. True
 * also when the kernel won't say. */
bool routes_is_local(int netlink, const struct in6_addr *address);
