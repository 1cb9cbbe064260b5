/* The DNS server that the workload sees, whatever address its resolv.conf names. A name that is
 * not allowed gets "no such name" and goes no further. */
#pragma once

#include "gateway/netns_helper.h"

/* `hostname` is the container's own, or NULL. */
int nameserver_open(const struct inner_sockets *inner, const char *hostname);
/* Takes over a TCP connection. */
void nameserver_adopt(int fd);
