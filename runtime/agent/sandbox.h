/* A sandbox's life. It has no main command, and all work in it is an exec. */
#pragma once

#include "oci/json.h"

enum sandbox_status { SANDBOX_GONE, SANDBOX_STOPPED, SANDBOX_PAUSED, SANDBOX_RUNNING };

/* `try --detach` with these flags, such as invocation.try_flags. Where `notices` is not NULL, it
 * gets what the runtime said meanwhile. EINTR: it was killed or its answer was lost, and there may
 * be something to delete. */
int sandbox_create(const char *id, string_list try_flags, const char **notices);
/* A sandbox that is already gone is no error. */
int sandbox_delete(const char *id);
/* One that sleeps counts as paused. */
enum sandbox_status sandbox_status(const char *id);

/* A private folder of the host's for FIFOs and the like, made if need be. It goes with the sandbox,
 * at `delete` and at `rollback`. NULL on error. */
const char *sandbox_folder(const char *id);
