/* Opens the files from which the credential proxy makes a sandbox's bundles, and those bundles. The
 * proxy does the reading, and takes only certificates. */
#pragma once

#include "gateway/proxy_protocol.h"
#include "supervisor/spawn.h"

/* In a container's state folder. The sandbox has it at TRUST_MOUNT. */
#define TRUST_FOLDER "trust"
/* There, for a container that joins another's network namespace: that one's authority. */
#define TRUST_ADOPTED "adopted.pem"

/* Sets `host_roots` and the descriptors after it, even when it fails. */
int trust_open(const struct supervisor_job *job, struct proxy_settings *settings);
void trust_close(struct proxy_settings *settings);
