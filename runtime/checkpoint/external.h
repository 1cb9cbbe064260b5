/* What CRIU takes as given: mounts, the files behind some of them, and streams. A checkpoint names
 * them to CRIU, and a restore gives it new ones under those names. */
#pragma once

#include "checkpoint/criu.h"
#include "checkpoint/metadata.h"

/* mounts.c */
int mounts_declare(const struct container *container, struct metadata *metadata);
/* Tells CRIU where mounts_stage will put the root and each mount. */
int mounts_supply(const struct launch *launch, const struct metadata *metadata);
/* In CRIU's process, which has its own mount namespace: builds the root as `create` would. */
int mounts_stage(const struct launch *launch, const struct metadata *metadata);
/* Once the processes are back, and before they run. */
int mounts_finish(const struct launch *launch);

/* files.c. What it saves, if anything, is for create_options.saved_layer. */
int files_save(const struct container *container, int images, struct metadata *metadata);
FILE *files_open(int images);

/* streams.c */
int streams_declare(const struct container *container, struct metadata *metadata);
int streams_supply(const struct launch *launch, const struct metadata *metadata,
                   struct criu_request *request);
