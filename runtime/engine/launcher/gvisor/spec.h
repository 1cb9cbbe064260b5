/* The config that runsc is given. Its process is our agent. */
#pragma once

#include "engine/job.h"

/* In a mount namespace of our own, where it binds the sources of the config's mounts. */
const char *gvisor_spec(const struct engine_job *job);
