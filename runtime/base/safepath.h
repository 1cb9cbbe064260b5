/* Paths that a container can influence. They resolve as if `root` were "/", through no magic link,
 * and the result is a descriptor, so that nothing can be swapped between the check and the use. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens with open(2)'s flags, close-on-exec. */
int safepath_open(int root, const char *path, int flags);
/* openat2 with the caller's own RESOLVE_ flags. */
int safepath_resolve(int dir, const char *path, int flags, uint64_t resolve);

/* An O_PATH descriptor of the path, which is made if missing, with the folders above it, as an
 * S_IFDIR or an empty S_IFREG. A dangling link leads to where it points inside the root. */
int safepath_make(int root, const char *path, mode_t type);

/* The contents of a regular file, or NULL. A FIFO or device is refused without being opened.
 * `proc` is a trusted /proc. */
char *safepath_read(int proc, int root, const char *path, size_t limit);

/* By the letters alone: an absolute path with no ".", ".." or repeated slash. Arena memory. */
char *path_clean(const char *path);
/* Whether a clean path is the folder or lies below it. */
bool path_within(const char *path, const char *folder);
/* The path itself if absolute, else under `base`. */
const char *path_under(const char *base, const char *path);
