/* Containers that share an outer network namespace, as a pod's do, share the inner one and its
 * policy. A folder under ROOT, named after the outer namespace, links to each of them. */
#pragma once

#include "container/container.h"

/* Enters the container in that folder. Returns a lock, to hold until its supervisor can answer. */
int shared_netns_join(const struct container *container, int outer);
int shared_netns_leave(const struct container *container);

/* If a running neighbour has set the network keys, takes them over, with its inner namespace or -1,
 * and returns 1. Refuses a policy that is tighter. */
int shared_netns_adopt(const struct container *container, int outer, struct policy *policy,
                       int *inner);
