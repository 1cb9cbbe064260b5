/* Reports the packets that the firewall drops: UDP, ICMP and all else that is not TCP. */
#pragma once

enum { DROPS_GROUP = 1 };

/* A socket that gets those of the network namespace that we are in now. */
int drops_subscribe(void);
int drops_watch(int socket);
