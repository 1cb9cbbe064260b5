/* Building a container's root. Every step but the last works on a descriptor of the root, from
 * outside it, and resolves the container's paths with safepath.h. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "linux/backing.h"
#include "linux/mount_options.h"

/* The source that mountinfo shows for a volume's tmpfs or overlay. */
#define VOLUME_SOURCE "agentsbx-scratch"

/* What a process in a user namespace cannot do for itself. */
struct rootfs_parent {
    int (*open_path)(void *context, const char *path);
    int (*idmap)(void *context, size_t index, int clone); /* of that mount's source */
    void *context;
};

/* See base/engine_root.h. */
struct rootfs_engine {
    string_map files; /* a path in it, to one of the host's */
    bool bare, makes_namespaces;
};

struct rootfs {
    const struct oci_config *config; /* with absolute paths */
    struct mount_options *options;   /* for each of its mounts */
    const char *mount_label;         /* NULL without SELinux */
    string_map cgroups;              /* folder name, "" on v2, to the container's own cgroup */
    bool own_namespace, no_pivot;
    string_list pinned; /* folders that the sandbox must not rename */
    volume_list volumes;
    struct backing backing;             /* opened by the parent */
    bool needs_tmp;                     /* an ephemeral root gets a /tmp if the image has none */
    FILE *saved_layer;                  /* an archive to fill the volumes from, or NULL */
    const struct rootfs_engine *engine; /* or NULL */
    struct rootfs_parent parent;

    int proc, root;
    int top;                   /* of the backing, while the root is assembled */
    uint64_t restored;         /* the bytes that saved files take there */
    int layer;                 /* the same for the supervisor, once assembled */
    LIST(int) read_only_later; /* mounts that must first get their mount points and devices */
};

/* In the parent, before anything is changed. */
int rootfs_plan(const struct oci_config *config, struct rootfs *rootfs);
/* In the parent: its side of rootfs_parent, for the child with that pid. */
int rootfs_open_for(pid_t child, const char *path);
int rootfs_idmap_for(pid_t child, const struct rootfs *rootfs, size_t index, int clone);

/* Binds the root, and adds scratch space, the config's mounts and devices. */
int rootfs_assemble(struct rootfs *rootfs);
/* Binds a terminal at /dev/console. */
int rootfs_add_console(const struct rootfs *rootfs, int terminal);
/* Pins, makes read-only and masks what the config says. The working directory must be `proc`. */
int rootfs_restrict_paths(const struct rootfs *rootfs);
/* Does that, then moves the caller in. */
int rootfs_enter(struct rootfs *rootfs);
/* With an engine, that is the engine's root. This goes on into the sandbox's, and returns the
 * first.
 */
int rootfs_enter_from_engine(void);

/* To undo rootfs_assemble where it runs in the runtime's own mount namespace: note the mount that
 * holds the path beforehand, and later unmount what lies on top of that. */
int rootfs_mount_id(const char *path, uint64_t *id);
int rootfs_unmount(const char *path, uint64_t beneath);
