/* On what terms a client's work runs: as whom, where, and for how long. */
#pragma once

#include "agent/guest_link.h"
#include "agent/serve/lease.h"

/* The time that the client asked for, or with 0 as long as can be, within the ceiling. */
int64_t terms_timeout(int64_t asked);

/* Sets the user, and for another than the sandbox's own, its variables and working directory. Then
 * `cwd` applies, which may start with ~. Both may be NULL. An unknown user is ENOKEY. */
int terms_apply(const struct lease *lease, const char *user, const char *cwd,
                struct sandbox_command *command);

/* The directory that commands start in. NULL on error. */
const char *terms_default_cwd(const struct lease *lease);

/* Starts the guest on those terms. */
int terms_start_guest(struct guest_link *link, const struct lease *lease, const char *user,
                      string_list args);

/* Whether work that was killed went with its sandbox. Waits for a kill or pause that is under way.
 */
bool terms_sandbox_ended(const struct lease *lease);

/* A subfolder of the lease's, made if need be and open. */
int terms_folder(const struct lease *lease, const char *name);
