/* What a container has changed in its ephemeral root. */
#pragma once

#include "container/container.h"

struct change {
    char kind; /* 'A'dded, 'C'hanged or 'D'eleted */
    const char *path;
};

typedef LIST(struct change) change_list;

/* With the config loaded. A folder comes before what is in it, and names are in order. The caller
 * ends up in the container's user namespace. */
int container_diff(const struct container *container, change_list *changes);
