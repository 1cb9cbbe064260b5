/* The mount calls, by descriptor. mount(2) takes only paths, so they are given as self/fd/N below
 * the runtime's own /proc, which must be the working directory. */
#pragma once

#include <stdbool.h>
#include <sys/mount.h>

/* "self/fd/N". Arena memory. */
const char *mount_path(int fd);

/* `target` keeps pointing beneath the new mount. */
int mount_filesystem(int target, const char *type, const char *source, unsigned long flags,
                     const char *data);

/* A detached copy of the mount at `source`, and with `tree` of those below it. */
int mount_clone(int source, bool tree);
int mount_attach(int clone, int target);
/* Both steps. Returns the new mount. */
int mount_bind(int source, int target, bool tree);

/* Gives a mount exactly the flags in `set`. Those that a user namespace has locked stay, unless
 * `cleared` asks for their removal, which is an error. */
int mount_set_flags(int mount_fd, unsigned long set, unsigned long cleared);
/* Keeps its other flags. */
int mount_make_read_only(int mount_fd);
int mount_propagate(int mount_fd, unsigned long propagation);

bool same_file(int left, int right);
