/* resolv.conf, read as glibc reads it. c-ares reads it differently from version to version, and
 * since 1.22 does not give out the search list. */
#pragma once

#include <stdbool.h>

#include "base/list.h"

/* What resolv.conf says of short names. */
struct search_list {
    string_list domains; /* with no final dot */
    unsigned dots;       /* a name with fewer is tried under each domain first */
};

struct resolv_conf {
    string_list servers; /* at least one, as inet_ntop spells them */
    const char *zone;    /* the interface of the first link-local server, or NULL */
    struct search_list search;
    bool use_tcp, no_aaaa;
    unsigned timeout; /* seconds, or 0 */
};

/* What makes no sense is skipped. Without a search list, the domain of `hostname` is one. */
struct resolv_conf resolv_conf_parse(const char *text, const char *hostname);
