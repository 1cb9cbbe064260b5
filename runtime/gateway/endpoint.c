#include "gateway/endpoint.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>
#include <string.h>

#include "policy/allow.h"

const struct ip_family ip_families[IP_FAMILIES] = {
    [IPV4] = {.domain = AF_INET,
              .size = sizeof(struct in_addr),
              .source_offset = offsetof(struct iphdr, saddr),
              .destination_offset = offsetof(struct iphdr, daddr),
              .loopback.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1},
              .gateway.s6_addr = {[10] = 0xff, 0xff, 198, 18, 0, 1},
              .ingress_source.s6_addr = {[10] = 0xff, 0xff, 198, 18, 0, 2},
              .loopback_prefix = 104,
              .gateway_prefix = 126},
    [IPV6] = {.domain = AF_INET6,
              .size = sizeof(struct in6_addr),
              .source_offset = offsetof(struct ip6_hdr, ip6_src),
              .destination_offset = offsetof(struct ip6_hdr, ip6_dst),
              .loopback.s6_addr = {[15] = 1},
              .gateway.s6_addr = {0x20, 0x01, 0, 2, [15] = 1},
              .ingress_source.s6_addr = {0x20, 0x01, 0, 2, [15] = 2},
              .loopback_prefix = 128,
              .gateway_prefix = 126},
};

const struct ip_family *ip_family_of(const struct in6_addr *address)
{
    return &ip_families[IN6_IS_ADDR_V4MAPPED(address) ? IPV4 : IPV6];
}

const uint8_t *ip_bytes(const struct in6_addr *address)
{
    return address->s6_addr + sizeof(*address) - ip_family_of(address)->size;
}

struct in6_addr ip_from_bytes(const void *bytes, size_t size)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};

    memcpy(address.s6_addr + sizeof(address) - size, bytes, size);
    return address;
}

struct endpoint endpoint_from_socket(const union socket_address *socket_address)
{
    const struct sockaddr_in *v4 = &socket_address->v4;

    if (socket_address->any.sa_family == AF_INET6)
        return (struct endpoint){socket_address->v6.sin6_addr, ntohs(socket_address->v6.sin6_port)};
    return (struct endpoint){ip_from_bytes(&v4->sin_addr, sizeof(v4->sin_addr)),
                             ntohs(v4->sin_port)};
}

socklen_t endpoint_to_socket(struct endpoint endpoint, union socket_address *socket_address)
{
    if (!IN6_IS_ADDR_V4MAPPED(&endpoint.address)) {
        socket_address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                                   .sin6_port = htons(endpoint.port),
                                                   .sin6_addr = endpoint.address};
        return sizeof(socket_address->v6);
    }
    socket_address->v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                              .sin_port = htons(endpoint.port),
                                              .sin_addr.s_addr = endpoint.address.s6_addr32[3]};
    return sizeof(socket_address->v4);
}

int endpoint_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof(value));
}
