/* A command in the guest, from the fork to the exec of its program. */
#pragma once

#include "engine/guest/guest.h"
#include "engine/job.h"
#include "engine/link.h"

/* Returns its pid once the program runs, with our ends of its descriptors as the link's lanes.
 * `files` holds those of kind LANE_FILE. */
pid_t workload_start(const struct guest *guest, const struct engine_job *job,
                     const struct session_run *run, const int files[SESSION_LANES],
                     struct link *link);
