/* One look-up by a program is many queries: two types, each under every search domain. This finds
 * the name that the program meant, once for each look-up. It decides only what is reported. */
#pragma once

#include "gateway/dns.h"
#include "gateway/resolv_conf.h"
#include "policy/allow.h"

enum { SEARCH_MEMORY = 32 };

struct search_history {
    struct search_lookup {
        /* The query that began it, and its name without the search domain. */
        char first[HOST_NAME_SIZE], stem[HOST_NAME_SIZE];
        uint16_t type;
        int64_t time;
    } lookups[SEARCH_MEMORY];
    size_t next;
};

/* The name to report for a refused query, or NULL if the query is part of a look-up that was
 * reported already, or that an allowed name will satisfy. It is good until the next call. */
const char *search_meant_name(struct search_history *history, const struct search_list *search,
                              allow_list rules, const struct dns_query *query, int64_t now);
