/* Asks the engine's DNS servers, through c-ares, no faster than `connection-rate`. */
#pragma once

#include "gateway/endpoint.h"
#include "gateway/resolv_conf.h"

enum { RESOLUTION_LIMIT = 8 };

struct resolution {
    struct in6_addr addresses[RESOLUTION_LIMIT]; /* IPv4 first */
    size_t count;
    /* With no address: whether the servers said that there is none, or failed to say. */
    bool missing;
};

struct resolver_query {
    const char *name;
    uint16_t type; /* ns_t_a asks for the addresses of both families */
    bool is_proxy; /* any other name must be allowed still when its turn comes */
    void (*finished)(struct resolver_query *query);
    bool pending;
    /* The result for ns_t_a. */
    struct resolution resolution;
    int time_to_live; /* seconds */
    /* For other types: an ns_r_ code, and the server's message if it has records. Good only until
     * `finished` returns. */
    unsigned code;
    const uint8_t *answer;
    size_t answer_size;
    /* The resolver's own. */
    struct resolver_query *next;
    unsigned awaited, attempts;
};

int resolver_load(void);
/* Reads the file now, and no file later. */
int resolver_configure(const char *resolv_conf);
/* From the network namespace in which the servers are to be reached. */
int resolver_open(uint64_t per_second);
const struct search_list *resolver_search_list(void);

/* Calls `finished` once, from resolver_advance or the poller. */
void resolver_ask(struct resolver_query *query);

/* The milliseconds until resolver_advance has work, or -1. */
int resolver_wait_time(void);
void resolver_advance(void);
