/* A host and port that credentials go to, and their values. */
#pragma once

#include "oci/schema.h"
#include "proxy/mask.h"

/* A server may still repeat a value that was rotated out, so a few of those stay known. */
enum { SECRET_VALUES = 4 };

struct secret {
    const char *name, *placeholder;
    const char *header;          /* or NULL for the usual ones */
    char *values[SECRET_VALUES]; /* the newest first */
};

struct site {
    const char *host;
    uint16_t port;
    LIST(struct secret) secrets;
    struct spellings spellings;
    struct ssl_session_st *session; /* the last with its verified server, or NULL */
};
typedef LIST(struct site) site_list;

site_list sites_of(string_list entries, string_map headers);
struct site *site_find(site_list sites, const char *host, uint16_t port);
void site_set_value(struct site *site, struct secret *secret, const char *value);

/* The header's value with each credential that it carries put in, whose names are added to `used`.
 * NULL if one cannot be. Arena memory. */
const char *site_fill_header(const struct site *site, struct pair field, string_list *used);
