/* What the proxy asks of the supervisor, and tells it. Without the supervisor it exits. */
#pragma once

#include "proxy/exchange.h"

void reports_open(int socket);
/* Sends the current error if `result` is -1, and returns `result`. */
int reports_ready(int result);
/* Returns once the notice is on its way. */
void reports_refusal(const struct site *site, const char *cause);
/* The value as it is now, or NULL. */
const char *reports_fetch_value(const char *name);

extern const struct exchange_events reports_events;
