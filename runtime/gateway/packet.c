#include "gateway/packet.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "gateway/reader.h"

bool packet_parse(const uint8_t *bytes, size_t size, struct packet *packet)
{
    if (size < sizeof(struct iphdr))
        return false;
    bool ipv4 = bytes[0] >> 4 == IPVERSION;
    const struct ip_family *family = &ip_families[ipv4 ? IPV4 : IPV6];
    if (!ipv4 && size < sizeof(struct ip6_hdr))
        return false;
    size_t protocol = ipv4 ? offsetof(struct iphdr, protocol) : offsetof(struct ip6_hdr, ip6_nxt);
    struct reader reader = {bytes, size, false};

    reader_take(&reader, ipv4 ? (size_t)(bytes[0] & 0xf) * 4 : sizeof(struct ip6_hdr));
    reader_take(&reader, offsetof(struct udphdr, dest));
    packet->is_udp = bytes[protocol] == IPPROTO_UDP;
    packet->to.address = ip_from_bytes(bytes + family->destination_offset, family->size);
    packet->to.port = packet->is_udp ? (uint16_t)reader_number(&reader, 2) : 0;
    return true;
}
