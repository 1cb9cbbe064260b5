/* The steps of the guest's boot, each in a file of its own. */
#pragma once

#include "base/error.h"
#include "engine/job.h"
#include "engine/microvm.h"

#define GUEST_CGROUP "/sys/fs/cgroup/sandbox"

/* Moves the caller into the sandbox's root, with the guest's own /proc, /sys and /dev. */
int root_enter(const struct engine_job *job);

/* In the sandbox's root, since it reads resolv.conf. */
int network_configure(const struct engine_job *job);
/* A socket that connects to the workload's server on that port, or -1 if none listens. */
int network_dial(uint16_t port);
