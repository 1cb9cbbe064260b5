/* Relayed connections: checking the server name, moving the bytes, and reporting each
 * when it ends. Their number is fixed at the start. */
#pragma once

#include "gateway/names.h"

/* `limit` may be POLICY_NONE. The limit on open files can lower it. The eventfd `busy` is kept
 * readable while any is open. */
int tunnels_open(uint64_t limit, int busy);
/* Whether some of what the workload sent may not have gone out yet. */
bool tunnels_are_delivering(void);
/* After the rules have narrowed: resets and reports those that they no longer permit. */
void tunnels_end_forbidden(void);
/* Ends and reports them all. */
void tunnels_close(void);

/* Each of these takes over an accepted socket, whose destination the caller found to be allowed. */

/* To the addresses of a name that are fit to be dialled. */
void tunnel_to_name(int client, struct name *name, uint16_t port);
/* `name` is the one for whose sake the address is allowed, and `others` are its addresses, to try
 * if that one fails. Either may be NULL. */
void tunnel_to_address(int client, const char *name, struct endpoint to,
                       const struct resolution *others);
/* To the workload's server, on loopback or one of the sandbox's own addresses. */
void tunnel_inward(int client, const struct in6_addr *from, uint16_t port, address_list own);

/* Closes with a reset, so that the peer sees a failure and not an empty answer. */
void tunnel_reset(int *fd);
