/* The connections that the gateway has handed over: the server's handshake, then the client's, then
 * their exchange. */
#pragma once

#include "proxy/site.h"

/* Takes over the descriptors of a struct handover. */
void connection_start(struct site *site, const int fds[3]);
/* Whether some of what a client sent has not gone out yet. */
bool connections_are_delivering(void);
void connections_close(void);
