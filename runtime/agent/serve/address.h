/* Where the server listens, and the names under which it may be asked. */
#pragma once

#include <stdbool.h>

/* Listens at ADDRESS:PORT, [ADDRESS]:PORT or PORT. `url` is for clients on this machine. */
int address_listen(const char *text, const char **url);

/* Whether a Host header names this server. A web page can point its own name at loopback, so the
 * only name is localhost. Any port will do, since tunnels change it. */
bool address_is_ours(const char *host);
