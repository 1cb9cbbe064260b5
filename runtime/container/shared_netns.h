/* Containers that share an outer network namespace, as a pod's do, share the inner one and its
 * policy. A folder under ROOT, named after the outer namespace, links to each of them. */
#pragma once

#include "container/container.h"

/* Enters the container in that folder. Returns a lock, to hold until its supervisor can answer. */
int shared_netns_join(const struct container *container, int outer);
int shared_netns_leave(const struct container *container);
/* Keeps others from joining, and from changing any member's stored plan. `lock` stays -1 for a
 * container in no such folder. Take the container's own lock first. */
int shared_netns_lock(const struct container *container, int *lock);

typedef LIST(struct container) container_list;

/* Appends the others that are in its inner namespace now, with their configs loaded. */
int shared_netns_neighbours(const struct container *container, container_list *members);

/* If a running neighbour has set the network keys, takes them over, with its inner namespace or -1,
 * and returns 1. Refuses a policy that is tighter. */
int shared_netns_adopt(const struct container *container, int outer, struct policy *policy,
                       int *inner);
