/* A gateway for a network namespace whose sandbox is running already. Its supervisors have given up
 * the privilege to start one, so a command does that and hands it over. */
#pragma once

#include "container/container.h"

/* Both are for a container whose config is loaded, and do nothing if its policy wants no gateway.
 */

/* Starts one unless a container in the namespace has it. */
int late_gateway_ensure(const struct container *container);
/* The same after `update`, which may also have changed what the firewall must lead to it. */
int late_gateway_update(const struct container *container);
