/* The steps behind rootfs.h, each in a file of its own. */
#pragma once

#include <sys/stat.h>

#include "linux/rootfs/rootfs.h"

/* An O_PATH descriptor of a path on the host, which the parent opens if we may not. */
int rootfs_open_host(const struct rootfs *rootfs, const char *path);
/* File system options joined by commas, with the SELinux context if there is one. */
const char *rootfs_mount_data(const struct rootfs *rootfs, string_list data);

int rootfs_add_mount(struct rootfs *rootfs, size_t index);
/* A detached mount for a bind with MOUNT_OPTION_PUBLIC. */
int rootfs_public_view(const struct rootfs *rootfs, const struct oci_mount *entry);
/* Returns the new mount. */
int rootfs_mount_cgroups(const struct rootfs *rootfs, size_t index, int target);

/* Before the root is mounted, and fills it with any saved files. */
int rootfs_mount_backing(struct rootfs *rootfs, int image);
/* After the last volume is mounted: leaves exactly their size to write. */
int rootfs_finish_backing(struct rootfs *rootfs);
/* Opens a folder in the backing. A new one gets that owner and mode. */
int rootfs_make_upper(const struct rootfs *rootfs, const char *name, const struct stat *like);

struct overlay {
    const char *part; /* of a volume that has several, or "" */
    int lower, upper, target;
    unsigned long flags;
};

int rootfs_mount_overlay(const struct rootfs *rootfs, const struct volume *volume,
                         struct overlay overlay);
/* Mounts the volume at `target`, with `lower` showing through it. */
int rootfs_cover(const struct rootfs *rootfs, const struct volume *volume, int lower, int target);
/* An overlay shows no mount that lies in its lower folder. This binds them over it, read-only. */
int rootfs_show_inner_mounts(const struct rootfs *rootfs, const struct volume *volume, int lower);
/* Both, on top of a bind that was just made, if the plan has a volume for it. */
int rootfs_cover_bind(const struct rootfs *rootfs, const struct oci_mount *entry, int bound);
int rootfs_add_scratch(const struct rootfs *rootfs);

/* Moves the finished root into a new one for the engine, which it returns. */
int rootfs_make_engine_root(struct rootfs *rootfs);

int rootfs_add_devices(const struct rootfs *rootfs);

/* Copies what is in one folder into another, following no link. */
int copy_folder(int from, int to);
