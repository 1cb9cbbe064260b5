/* An ext4 file system in a sparse file, mounted through a loop device that goes with the mount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { EXT4_BLOCK = 4096 };

/* Makes an empty file into a file system with room for a little more than `size` bytes. mkfs.ext4
 * runs only once for each size: its result is kept in the folder `templates`. */
int ext4_format(int image, int templates, uint64_t size, bool journal);

/* A detached mount. The image stays locked until the last mount of it has gone, and one that is
 * mounted already is shared. Without `durable`, nothing is ever flushed to the host's disk.
 * `label` is an SELinux context, or NULL. */
int ext4_mount(int image, bool durable, const char *label);
