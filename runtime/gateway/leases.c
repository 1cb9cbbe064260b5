#include "gateway/leases.h"

#include <strings.h>

#include "gateway/permit.h"

/* Both addresses are IPv4. A stand-in names a place in the table of names, and is void once that
 * place has been reused. */
static struct lease {
    uint32_t address, stand_in;
    uint64_t given;
} leases[2 * NAMES_LIMIT];
static size_t lease_count;

static void add(uint32_t address, uint32_t stand_in)
{
    static uint64_t given;
    struct lease *oldest = leases, *lease = leases, *end = leases + lease_count;

    for (; lease < end && (lease->address != address || lease->stand_in != stand_in); lease++)
        if (lease->given < oldest->given)
            oldest = lease;
    if (lease == leases + ARRAY_SIZE(leases))
        lease = oldest;
    lease_count += lease == end;
    *lease = (struct lease){address, stand_in, ++given};
}

struct in6_addr leases_choose(const struct name *name, const struct resolution *resolution)
{
    struct in6_addr stand_in = names_address(name);

    for (size_t i = 0; i < resolution->count; i++) {
        const struct in6_addr *address = &resolution->addresses[i];

        if (IN6_IS_ADDR_V4MAPPED(address) && permit_public(address)) {
            add(address->s6_addr32[3], stand_in.s6_addr32[3]);
            return *address;
        }
    }
    return stand_in;
}

/* NULL if the lease is for another address, or its name has left the table. */
static struct name *holder(const struct lease *lease, const struct in6_addr *address)
{
    if (lease->address != address->s6_addr32[3] || !IN6_IS_ADDR_V4MAPPED(address))
        return NULL;
    struct in6_addr stand_in = ip_from_bytes(&lease->stand_in, sizeof(lease->stand_in));
    return names_at(&stand_in);
}

struct name *leases_find(const struct in6_addr *address, uint16_t port)
{
    struct name *best = NULL;
    uint64_t best_rank = 0;

    for (const struct lease *lease = leases; lease < leases + lease_count; lease++) {
        struct name *name = holder(lease, address);
        uint64_t rank = name ? (uint64_t)permit_name(name->text, port) << 63 | lease->given : 0;

        if (rank > best_rank) {
            best = name;
            best_rank = rank;
        }
    }
    return best;
}

bool leases_include(const struct in6_addr *address, const char *name)
{
    for (const struct lease *lease = leases; lease < leases + lease_count; lease++) {
        const struct name *found = holder(lease, address);

        if (found && strcasecmp(found->text, name) == 0)
            return true;
    }
    return false;
}
