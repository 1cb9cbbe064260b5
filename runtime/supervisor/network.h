/* The supervisor's side of the gateway, which the first container in a network namespace runs for
 * all of them. Its reports become notices, violations and lines of the audit log. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/loop.h"

struct supervisor;

struct held_gateway {
    pid_t pid; /* or 0 */
    struct event reports;
    int busy;
    int64_t last_closed; /* the monotonic time at which a connection last ended, or 0 */
};

/* Does nothing where no gateway is wanted, or another container runs it. */
int network_start(struct supervisor *supervisor);
/* Whether a connection through this supervisor's gateway is open now, outbound or by `ingress`. */
bool network_has_connections(const struct supervisor *supervisor);
/* Takes the gateway's last reports and ends it. Safe to repeat. */
void network_stop(struct supervisor *supervisor);
