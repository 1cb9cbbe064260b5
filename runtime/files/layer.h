/* A container's volumes from outside it, from `create` until `delete`. */
#pragma once

#include <stdio.h>

#include "base/volume.h"
#include "container/container.h"

struct layer {
    int folder;
    int users; /* the container's own user namespace, or -1 */
};

/* Refuses a container with neither an ephemeral root nor lasting files, and says what to do. */
int layer_check(const struct container *container);
/* `which` is a volume's index, or LAYER_ROOT. Lasting volumes open even if nothing runs. */
int layer_open(const struct container *container, int which, struct layer *layer);

/* Makes the caller root of that user namespace, for good, so that it can read every file of the
 * sandbox and sees their owners as the sandbox does. -1 is no namespace. */
int layer_join_users(int users);
/* The name of one of the overlay's own extended attributes, once joined. */
const char *layer_attribute(const struct volume *volume, const char *name);

/* Appends an archive of each volume, for create_options.saved_layer. Stop the processes first. */
int layer_save(const struct container *container, FILE *out);
/* Refuses files that a restore could not fit in `memory`. */
int layer_check_restorable(const struct container *container);
