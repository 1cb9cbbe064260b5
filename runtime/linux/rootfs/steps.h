/* The steps behind rootfs.h, each in a file of its own. */
#pragma once

#include "linux/rootfs/rootfs.h"

/* An O_PATH descriptor of a path on the host, which the parent opens if we may not. */
int rootfs_open_host(const struct rootfs *rootfs, const char *path);
/* File system options joined by commas, with the SELinux context if there is one. */
const char *rootfs_mount_data(const struct rootfs *rootfs, string_list data);

int rootfs_add_mount(struct rootfs *rootfs, size_t index);
/* Returns the new mount. */
int rootfs_mount_cgroups(const struct rootfs *rootfs, size_t index, int target);
/* Returns the new root. */
int rootfs_mount_ephemeral(struct rootfs *rootfs, int image);
/* The options of the tmpfs behind scratch space or an ephemeral root. */
const char *rootfs_backing_data(const struct rootfs *rootfs, uint64_t size);
int rootfs_add_scratch(struct rootfs *rootfs);
int rootfs_add_devices(const struct rootfs *rootfs);
int rootfs_restrict_paths(const struct rootfs *rootfs);

/* Copies what is in one folder into another, following no link. */
int copy_folder(int from, int to);
