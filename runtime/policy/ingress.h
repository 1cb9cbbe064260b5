/* The entries of `ingress`: [ADDRESS:][HOSTPORT:]PORT, as in `docker run -p`. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct ingress_rule {
    bool has_address;
    struct in6_addr address; /* with IPv4 as ::ffff:a.b.c.d */
    uint16_t host_port, port;
};

/* False if it is no such entry. */
bool ingress_parse(const char *entry, struct ingress_rule *rule);
/* The one canonical spelling. Arena memory. */
const char *ingress_format(const struct ingress_rule *rule);
/* Whether `wide` opens the same ports as `narrow`, to all who can reach that one. */
bool ingress_covers(const char *wide, const char *narrow);
