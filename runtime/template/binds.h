/* The host's files in a sandbox of `try`: the workspace, --ro, --rw and --hide. */
#pragma once

#include "template/try.h"

/* After the root's own mounts, and with the process's user set. */
int binds_add(const struct try_options *options, const struct policy *policy,
              struct oci_config *config, struct volume_request *volumes);
