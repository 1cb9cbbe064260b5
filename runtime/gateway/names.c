#include "gateway/names.h"

#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "gateway/hosts.h"
#include "gateway/poller.h"

/* 198.18.16.0 to 198.19.255.255: an address is a place in the table and how often it was reused. */
#define FIRST_ADDRESS UINT32_C(0xc6121000)
enum { GENERATIONS = 31, QUERY_LIMIT = 512 };

static struct name names[NAMES_LIMIT];
/* Apart from the names, so that a search reads little memory. */
static struct {
    uint32_t hash;
    uint64_t last_use;
} summaries[NAMES_LIMIT];
static size_t name_count, query_count;
static uint64_t uses;
static unsigned first_generation;

void names_set_generation(uint64_t generation)
{
    first_generation = generation % GENERATIONS;
}

/* FNV-1a. */
static uint32_t hash_of(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 16777619U;
    return hash;
}

static struct name *use(size_t place)
{
    summaries[place].last_use = ++uses;
    return &names[place];
}

/* There are fewer queries than names, so one is always free of them. */
static size_t make_room(void)
{
    uint64_t oldest = UINT64_MAX;
    size_t place = 0;

    if (name_count < NAMES_LIMIT) {
        names[name_count].generation = first_generation;
        return name_count++;
    }
    for (size_t i = 0; i < NAMES_LIMIT; i++) {
        if (summaries[i].last_use < oldest && !names[i].query.pending) {
            oldest = summaries[i].last_use;
            place = i;
        }
    }
    names[place] = (struct name){.generation = (names[place].generation + 1) % GENERATIONS};
    return place;
}

struct name *names_get(const char *text)
{
    uint32_t hash = hash_of(text);

    for (size_t i = 0; i < name_count; i++)
        if (summaries[i].hash == hash && strcmp(names[i].text, text) == 0)
            return use(i);
    size_t place = make_room();
    summaries[place].hash = hash;
    snprintf(names[place].text, sizeof(names[place].text), "%s", text);
    return use(place);
}

struct in6_addr names_address(const struct name *name)
{
    uint32_t address =
        htonl(FIRST_ADDRESS + name->generation * NAMES_LIMIT + (uint32_t)(name - names));

    return ip_from_bytes(&address, sizeof(address));
}

static uint32_t offset_of(const struct in6_addr *address)
{
    return ntohl(address->s6_addr32[3]) - FIRST_ADDRESS;
}

bool names_cover(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address) && offset_of(address) < GENERATIONS * NAMES_LIMIT;
}

struct name *names_at(const struct in6_addr *address)
{
    size_t place = offset_of(address) % NAMES_LIMIT;

    if (!names_cover(address) || place >= name_count ||
        names[place].generation != offset_of(address) / NAMES_LIMIT)
        return NULL;
    return use(place);
}

static void on_finished(struct resolver_query *query)
{
    struct name *name = OWNER_OF(query, struct name, query);

    query_count--;
    if (query->resolution.count) {
        name->known = query->resolution;
        name->expiry = clock_monotonic() + query->time_to_live * SECOND;
    }
    while (name->waiters) {
        struct name_waiter *waiter = name->waiters;

        names_cancel(waiter);
        waiter->resolved(waiter, &query->resolution);
    }
}

void names_resolve(struct name *name, struct name_waiter *waiter)
{
    struct resolution listed;

    if (hosts_resolve(name->text, &listed))
        name->known = listed;
    if (listed.count || clock_monotonic() < name->expiry) {
        waiter->resolved(waiter, &name->known);
        return;
    }
    if (!name->query.pending && query_count == QUERY_LIMIT) {
        waiter->resolved(waiter, &(struct resolution){0});
        return;
    }
    waiter->name = name;
    waiter->next = name->waiters;
    name->waiters = waiter;
    if (name->query.pending)
        return;
    query_count++;
    name->query = (struct resolver_query){
        .name = name->text, .type = ns_t_a, .is_proxy = name->is_proxy, .finished = on_finished};
    resolver_ask(&name->query);
}

void names_cancel(struct name_waiter *waiter)
{
    if (!waiter->name)
        return;
    struct name_waiter **link = &waiter->name->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    waiter->name = NULL;
}
