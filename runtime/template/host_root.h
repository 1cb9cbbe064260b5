/* A root that shows the host's programs and libraries, read-only. Its frame is a small folder of
 * links and mount points in the sandbox's state folder. */
#pragma once

#include <sys/stat.h>

#include "policy/volumes.h"

/* Fills an empty frame, all but its etc, and adds the mounts. `destinations` are of the binds
 * that follow. */
int host_root_fill(int frame, bool ephemeral, string_list destinations, struct oci_config *config,
                   struct volume_request *volumes);

/* Whether it shows the program at that real path. */
bool host_root_shows(const char *path);

/* Shows one more folder, read-only. */
void host_root_bind(const char *folder, struct oci_config *config);
/* Whether everyone may read a file, or enter a folder. */
bool host_root_is_public(const struct stat *status);
/* Masks all below a folder that is not public. */
void host_root_mask_private(const char *folder, struct oci_config *config);
