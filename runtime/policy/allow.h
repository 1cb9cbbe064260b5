/* The entries of `allow`: their spellings, their order from tight to loose, and what they match.
 * Addresses are IPv6 throughout, with IPv4 as ::ffff:a.b.c.d. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

enum allow_kind {
    ALLOW_NAME,       /* example.org */
    ALLOW_SUBDOMAINS, /* *.example.org */
    ALLOW_ANY,        /* every name and every public address */
    ALLOW_RANGE,      /* an address or a CIDR range */
};

/* Beside the ports 1 to 65535. */
enum { ALLOW_WEB_PORTS = 0 /* 80 and 443 */, ALLOW_ALL_PORTS = 65536 };

enum { ALLOW_INTERSECTION_LIMIT = 512 };

struct allow_rule {
    enum allow_kind kind;
    const char *name; /* lower case, without "*." or a final dot */
    struct in6_addr network;
    unsigned prefix; /* of 128 bits */
    uint32_t port;
};

typedef LIST(struct allow_rule) allow_list;

int allow_parse(const char *entry, struct allow_rule *rule);
int allow_parse_list(string_list entries, allow_list *rules);
/* The one canonical spelling. Arena memory. */
const char *allow_format(const struct allow_rule *rule);

/* Whether `wide` reaches all that `narrow` does. `*` covers no address entry, since such an entry
 * also opens the host's own addresses. */
bool allow_within(allow_list narrow, allow_list wide);
/* What both reach. Hosts in one list and ports in the other multiply, so the result stops at
 * ALLOW_INTERSECTION_LIMIT entries, and then reaches less. */
allow_list allow_intersect(allow_list left, allow_list right);

/* Matching allocates nothing. Names come in any letter case, with or without a final dot. What is
 * not a host name (an address, a stray byte, an empty label) matches nothing. */

/* On any port: whether the name may be looked up. */
bool allow_has_name(allow_list rules, const char *name);
bool allow_matches_name(allow_list rules, const char *name, uint16_t port);
/* By an address entry: the only way to an address that is not public, or is the host's own. */
bool allow_matches_address(allow_list rules, const struct in6_addr *address, uint16_t port);
/* By `*`: a bare address may be dialled if it is public and not the host's own. */
bool allow_matches_any(allow_list rules, uint16_t port);

/* False for loopback, link-local, private, shared, multicast, reserved and unspecified addresses,
 * also inside an IPv4-mapped, NAT64 or 6to4 one. Documentation ranges are public. */
bool address_is_public(const struct in6_addr *address);
/* Those that networks use within: RFC 1918's, 100.64.0.0/10 and fc00::/7, but for the metadata
 * servers that clouds put there. */
bool address_is_private(const struct in6_addr *address);
/* Either family, as inet_pton spells it. */
bool address_parse(const char *text, struct in6_addr *address);
/* As inet_ntop spells it. Arena memory. */
const char *address_format(const struct in6_addr *address);
/* Whether the first `prefix` bits are the same. */
bool address_within(const struct in6_addr *address, const struct in6_addr *network,
                    unsigned prefix);
/* Letters, digits, "-" and "_" in labels of 1 to 63, whose last one is not a number. */
bool name_is_valid(const char *name);
