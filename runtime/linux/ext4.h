/* An ext4 file system in a sparse file, mounted through a loop device that goes with the mount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { EXT4_BLOCK = 4096 };

/* Checks that the host can do all this, and opens an empty file system with room for a little more
 * than `size` bytes. mkfs.ext4 runs only once for each size: `templates` keeps its result. */
int ext4_prepare(int templates, uint64_t size, bool durable);

/* These two return a detached mount. The image stays locked until the last mount of it has gone.
 * `label` is an SELinux context, or NULL. */

/* Copies that into an empty file. Without `durable`, nothing is ever flushed to the host's disk,
 * and the device begins on the host's page cache, which spares mounting and unmounting any wait. */
int ext4_make(int image, int template, bool durable, const char *label);
/* A durable one again. One that is mounted already is shared. */
int ext4_mount(int image, const char *label);

/* For one that is not durable, once it holds much. Otherwise its data is cached twice, and on
 * cgroup v2 a writer at its memory limit is throttled twice. This waits for the host's disk. */
int ext4_use_direct_io(int fd);
/* Fails all further use, so that unmounting it writes nothing back. The kernel logs this. */
int ext4_shut_down(int folder);
