/* The DNS server that the workload sees, whatever address its resolv.conf names. A name that is
 * not allowed gets "no such name" and goes no further. */
#pragma once

#include "gateway/inside.h"

/* `hostname` is the container's own, or NULL. */
int nameserver_open(const struct inside_sockets *inside, allow_list rules, const char *hostname);
/* Takes over a TCP connection. */
void nameserver_adopt(int fd);
