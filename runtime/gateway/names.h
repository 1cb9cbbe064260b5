/* The allowed names that the workload has asked for: each with its real addresses, and a stand-in
 * IPv4 address for the workload to use if none of those is public and IPv4 (see leases.h).
 * The table has a fixed size. The name that went unused the longest makes room, and its address
 * is not given out again for a long time. */
#pragma once

#include "gateway/resolver.h"

enum { NAMES_LIMIT = 4096 };

struct name_waiter {
    void (*resolved)(struct name_waiter *waiter, const struct resolution *resolution);
    /* The table's. */
    struct name *name;
    struct name_waiter *next;
};

struct name {
    char text[HOST_NAME_SIZE];
    struct resolution known; /* the last that was found, however old */
    bool is_proxy;           /* the operator's, which is in no table and needs no entry */
    /* The table's. */
    unsigned generation;
    int64_t expiry;
    struct resolver_query query;
    struct name_waiter *waiters;
};

/* A restored workload may remember addresses from that many earlier gateways. Ours will be others,
 * so that it is refused, rather than led to the wrong host. */
void names_set_generation(uint64_t generation);

/* Finds or adds a name, which must be in lower case. The pointer is good until the next call, or
 * until the waiter of a names_resolve has been called. */
struct name *names_get(const char *text);
/* Its stand-in. */
struct in6_addr names_address(const struct name *name);

/* Whether the address is a stand-in, and the name that has it now, or NULL. */
bool names_cover(const struct in6_addr *address);
struct name *names_at(const struct in6_addr *address);

/* Calls the waiter once, perhaps before it returns. The hosts file comes before DNS. */
void names_resolve(struct name *name, struct name_waiter *waiter);
/* Does nothing if the waiter is not waiting. */
void names_cancel(struct name_waiter *waiter);
