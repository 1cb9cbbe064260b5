/* The part of the host's /etc and /var that its programs need, in the frame of `try`. */
#pragma once

#include "oci/config.h"

/* Makes etc in `frame`, which lies in the state folder `folder`, and adds the mounts. `reusable`:
 * nothing else will be made in it, but for the files of identity.h. */
int host_settings_add(int folder, int frame, bool reusable, struct oci_config *config);
