/* The mounts and streams that tie a container to the host. A checkpoint names them to CRIU, and a
 * restore gives it new ones under those names. */
#pragma once

#include "checkpoint/criu.h"
#include "checkpoint/notes.h"

/* mounts.c */
int mounts_declare(const struct container *container, struct notes *notes);
/* Tells CRIU where mounts_stage will put the root and each mount. */
int mounts_supply(const struct container *container, const struct notes *notes);
/* In CRIU's process: builds the root as `create` would, in a mount namespace of its own. */
int mounts_stage(const struct launch *launch, const struct notes *notes);

/* streams.c */
int streams_declare(const struct container *container, struct notes *notes);
int streams_supply(const struct launch *launch, const struct notes *notes,
                   struct criu_request *request);
