/* The operator's `proxy`: which connections go through it, and what is said to it. */
#pragma once

#include "gateway/names.h"

/* `setting` is the key's value, or NULL. Reads the password now, and no file later. */
int http_proxy_configure(const char *setting);

/* Whether the proxy is to resolve this allowed name, so that we need not. */
bool http_proxy_resolves(const char *name);
/* Whether it resolves some, so that our own servers may know no outside name. */
bool http_proxy_resolves_any(void);
/* Whether a connection to this address goes through it. `name` may be NULL. */
bool http_proxy_carries(const char *name, struct endpoint to);

/* Calls the waiter with the proxy's own addresses, perhaps before it returns. */
void http_proxy_find(struct name_waiter *waiter);
uint16_t http_proxy_port(void);
/* Sends a CONNECT for the name, or with none for the address. Sets errno and records no error. */
int http_proxy_ask(int fd, const char *name, struct endpoint to);
