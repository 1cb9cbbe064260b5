/* Whole files and folders at paths that we trust. For a container's paths, see safepath.h. */
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include "base/list.h"

/* The contents in the arena, with a NUL after them, or NULL. More than `limit` bytes is EFBIG.
 * `size` may be NULL. */
char *file_read(int dir, const char *path, size_t limit, size_t *size);
char *file_read_fd(int fd, size_t limit, size_t *size);
/* The same from the start, for a file that has just been written. */
char *file_read_back(int fd, size_t limit, size_t *size);

/* One write to a file that exists, as the kernel's control files want. */
int file_write(int dir, const char *path, const char *text);
/* Readers see the old contents or the new, never a part. */
int file_replace(int dir, const char *path, const void *bytes, size_t size, mode_t mode);

/* Fails if this or any earlier write to standard output has failed. */
int stdout_flush(void);

/* Like mkdir -p. Returns the folder, open for reading. */
int dir_make(int dir, const char *path, mode_t mode);
/* The names in a folder, sorted, without "." and "..". */
int dir_list(int dir, const char *path, string_list *names);
/* Like rm -r, following no link. What is already gone is no error. */
int dir_remove(int dir, const char *path);
