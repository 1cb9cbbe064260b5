/* The host's files in a sandbox of `try`: the workspace, --ro, --rw and --hide. */
#pragma once

#include "template/try.h"

/* After the root's own mounts. `as_nobody`: the policy runs the command as nobody, not as root. */
int binds_add(const struct try_options *options, bool as_nobody, struct oci_config *config,
              struct volume_request *volumes);
