/* A mount's options, sorted into what each system call takes. */
#pragma once

#include "oci/config.h"

/* For the config of `try`, which snapshots store. With this option a read-only bind of a folder
 * lets even root read only what everyone may. It takes the host's root to mount. */
#define MOUNT_OPTION_PUBLIC "x-agentsbx.public"
/* A mount of this type binds its destination onto itself, so that it cannot be renamed. */
#define MOUNT_TYPE_PIN "x-agentsbx.pin"

struct mount_options {
    unsigned long set, cleared; /* MS_ flags */
    LIST(unsigned long) propagation;
    uint64_t tree_set, tree_cleared; /* MOUNT_ATTR_ flags for every mount below as well */
    bool bind, copy_up, idmap, idmap_tree;
    string_list data; /* for the file system */
};

int mount_options_parse(const struct oci_mount *mount, struct mount_options *options);

/* Those that we act on ourselves, for `features`. */
string_list mount_option_names(void);
