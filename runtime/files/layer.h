/* The writable layer of a container's ephemeral root, from `create` until `delete`. */
#pragma once

#include <stdio.h>

#include "container/container.h"

struct layer {
    int folder;
    int users; /* the container's own user namespace, or -1 */
};

/* Refuses a container that has none, and says how to get one. */
int layer_check(const struct container *container);
int layer_open(const struct container *container, struct layer *layer);
void layer_close(struct layer *layer);

/* Makes the caller root of that user namespace, for good, so that it can read every file of the
 * sandbox and sees their owners as the sandbox does. -1 is no namespace. */
int layer_join_users(int users);
/* The name of one of the overlay's own extended attributes, once joined. */
const char *layer_attribute(const char *name);

/* Appends it as an archive, which create_options.saved_layer takes. Stop the processes first. */
int layer_save(const struct container *container, FILE *out);
