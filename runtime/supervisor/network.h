/* The supervisor's side of the gateway, which the first container in a network namespace runs for
 * all of them. Its reports become notices, violations and lines of the audit log. */
#pragma once

#include <sys/types.h>

#include "base/loop.h"

struct supervisor;

struct held_gateway {
    pid_t pid; /* or 0 */
    struct event reports;
};

/* Does nothing where no gateway is wanted, or another container runs it. */
int network_start(struct supervisor *supervisor);
/* Takes the gateway's last reports and ends it. Safe to repeat. */
void network_stop(struct supervisor *supervisor);
