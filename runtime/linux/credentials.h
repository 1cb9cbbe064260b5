/* The one drop of privilege, for `create` and `exec` alike. */
#pragma once

#include "oci/process.h"

/* A bit for each capability. */
struct capability_sets {
    uint64_t bounding, effective, inheritable, permitted, ambient;
};

/* As the spec asks, one that is unknown or cannot be granted is left out with a warning. In a user
 * namespace of the container's own, all can be granted. */
int capabilities_plan(const struct oci_capabilities *given, bool own_users,
                      struct capability_sets *planned);
/* The kernel's, as "CAP_CHOWN". */
string_list capability_names(void);

/* Sets groups, ids and all five sets exactly. */
int credentials_apply(const struct oci_user *user, const struct capability_sets *sets);
/* Drops every permitted and effective capability but those. */
int credentials_keep_only(uint64_t capabilities);
/* Becomes the root of the user namespace just entered. */
int credentials_become_root(void);

/* Joins, or makes, the container's own session keyring. */
int keyring_join(const char *id);
