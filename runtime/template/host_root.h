/* A root that shows the host's programs and libraries, read-only, and nothing else of it. */
#pragma once

#include "oci/config.h"

/* Makes the config's root.path in `folder`, with a made-up /etc, and adds the mounts. */
int host_root_frame(int folder, struct oci_config *config);
