/* Who the command of `try` runs as. */
#pragma once

#include "template/try.h"

struct account {
    struct oci_user ids;
    const char *name, *home; /* NULL for an id that has no entry */
};

/* --user, else the workspace's owner, else the image's user, else the caller on the host's root and
 * root on any other. Names are those of the root that the sandbox has. */
int account_choose(const struct try_options *options, struct account *account);
