/* The drop of privilege in the static programs, which have no libcap for linux/credentials.h. */
#pragma once

#include "engine/job.h"

/* With no `user`, the ids stay. Capabilities that the caller lacks are left out, since a guest's
 * kernel may know fewer than the host's. */
int engine_become(const struct oci_user *user, const struct job_capabilities *sets);
