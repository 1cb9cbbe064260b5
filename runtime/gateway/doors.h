/* Where connections arrive and are judged: the workload's, in the inner namespace, and those to the
 * `ingress` ports, in the namespace that we are in now. */
#pragma once

#include "gateway/inside.h"

int doors_open(const struct policy *policy, const struct inside_sockets *inside);

/* Connections over `connection-rate` wait in the kernel's queue. This is the milliseconds until
 * doors_reopen will let the next one in, or -1 if none is waiting. */
int doors_wait_time(void);
void doors_reopen(void);
