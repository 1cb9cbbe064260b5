/* The addresses that the engine gave the sandbox, and wrote into its hosts file and variables. They
 * are on an interface of the outer namespace, so the inner one's loopback gets them too: a server
 * can then bind its own host name, and be reached by it. No gateway is needed for that. */
#pragma once

#include "gateway/endpoint.h"

/* Those of a namespace that the engine made, or those that an inner one was given. */
int own_addresses_of_namespace(int namespace, address_list *addresses);
/* On the host's network, only those that a hosts file gives the host name. */
int own_addresses_of_hostname(const char *hosts, const char *hostname, address_list *addresses);

/* One of a family that is switched off there is left out. */
int own_addresses_assign(int inner, address_list addresses);
