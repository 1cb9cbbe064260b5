/* Addresses as the gateway keeps them, IPv6 with IPv4 as ::ffff:a.b.c.d, and the few that it takes
 * for itself in the inner namespace. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

enum {
    HOST_NAME_SIZE = 256,
    ONE_ADDRESS = 128, /* as a prefix */
    DNS_PORT = 53,
    /* Where the gateway listens inside. IANA leaves it unassigned, and no client is given it. */
    GATEWAY_PORT = 4,
    /* Each connection that waits to be accepted can hold a receive buffer. */
    LISTEN_BACKLOG = 256,
};

typedef LIST(struct in6_addr) address_list;

struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct ip_family {
    int domain;
    unsigned size;                              /* of an address, in bytes */
    unsigned source_offset, destination_offset; /* in a packet */
    struct in6_addr loopback;
    /* Both lie in the first four addresses of the range that is set aside for benchmarks. */
    struct in6_addr gateway, ingress_source;
    unsigned loopback_prefix, gateway_prefix; /* of 128 bits */
};

enum { IPV4, IPV6, IP_FAMILIES };
extern const struct ip_family ip_families[IP_FAMILIES];

const struct ip_family *ip_family_of(const struct in6_addr *address);
/* The 4 or 16 bytes that go in a packet, and the reverse. */
const uint8_t *ip_bytes(const struct in6_addr *address);
struct in6_addr ip_from_bytes(const void *bytes, size_t size);

struct endpoint endpoint_from_socket(const union socket_address *socket_address);
socklen_t endpoint_to_socket(struct endpoint endpoint, union socket_address *socket_address);

/* setsockopt with an int. It sets errno and records no error. */
int endpoint_option(int fd, int level, int option, int value);
