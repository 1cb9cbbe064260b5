/* Where connections arrive and are judged: the workload's, in the inner namespace, and those to the
 * `ingress` ports, in the namespace that we are in now. */
#pragma once

#include "gateway/netns_helper.h"

int listeners_open(const struct gateway_settings *settings, const struct inner_sockets *inner);

/* Connections over `connection-rate` wait in the kernel's queue. This is the milliseconds until
 * listeners_reopen will let the next one in, or -1 if none is waiting. */
int listeners_wait_time(void);
void listeners_reopen(void);
