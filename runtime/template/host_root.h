/* A root that shows the host's programs and libraries, read-only, and nothing else of it. */
#pragma once

#include "template/try.h"

/* Makes the config's root.path in `folder`, and adds the mounts. Returns that root, open. */
int host_root_frame(int folder, const struct policy *policy, struct oci_config *config,
                    struct volume_request *volumes);

/* Whether it shows the program at that real path. */
bool host_root_shows(const char *path);
