/* Asks the engine's DNS servers for addresses, through c-ares. */
#pragma once

#include "base/list.h"
#include "gateway/endpoint.h"

enum { RESOLUTION_LIMIT = 8 };

struct resolution {
    struct in6_addr addresses[RESOLUTION_LIMIT]; /* IPv4 first */
    size_t count;
    /* With no address: whether the servers said that there is none, or failed to say. */
    bool missing;
};

struct resolver_query {
    void (*finished)(struct resolver_query *query);
    struct resolution resolution;
    int time_to_live; /* seconds */
    unsigned pending;
};

/* What resolv.conf says of short names. */
struct search_list {
    string_list domains;
    unsigned dots; /* a name with fewer is tried under each domain first */
};

int resolver_load(void);
/* Reads the file now, and no file later. */
int resolver_open(const char *resolv_conf);
const struct search_list *resolver_search_list(void);

/* Calls `finished` once, perhaps before it returns. A name with a dot goes out as it stands. */
void resolver_ask(const char *name, struct resolver_query *query);

/* The milliseconds until resolver_expire has work, or -1. */
int resolver_wait_time(void);
void resolver_expire(void);
