/* A mount's options, sorted into what each system call takes. */
#pragma once

#include "oci/config.h"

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
