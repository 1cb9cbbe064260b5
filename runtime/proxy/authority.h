/* A sandbox's certificate authority, which may sign only for its credentials' hosts. It signs for
 * those at once, and then its key is erased. */
#pragma once

#include "proxy/roots.h"
#include "proxy/site.h"

/* Gives the authority's own certificate. Its key is derived from the salt and the credentials'
 * values, so that processes which come back from memory still trust it though no key was stored.
 * With no values it is random. */
int authority_create(site_list sites, const char *salt, const char *values,
                     struct root *certificate);
/* Makes the connection a server for that site. */
bool authority_vouch(SSL *tls, const struct site *site);
