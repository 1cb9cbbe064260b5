/* A root that shows the host's programs and libraries, read-only, and nothing else of it. */
#pragma once

#include "template/user.h"

/* Makes the config's root.path in `folder`, with a made-up /etc, and adds the mounts. */
int host_root_frame(int folder, const struct try_options *options, const struct account *account,
                    struct oci_config *config);
