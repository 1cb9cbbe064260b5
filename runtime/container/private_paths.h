/* Keeps the runtime's own state, records, stores and policy file out of a sandbox's binds. */
#pragma once

#include "container/container.h"

/* Refuses a bind of what lies in one of them, and masks each in the binds that hold it, the root
 * among them. The plan gets the folders above the masks, which the sandbox must not rename. A
 * folder that a bind would hold is made if it is missing, so that the sandbox cannot make it. */
int private_paths_hide(struct container *container);
