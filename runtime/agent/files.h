/* Files in a sandbox. A path resolves there, from the working directory, and with the rights of
 * `user` (UID[:GID], or NULL for the sandbox's). ENOENT, EISDIR and EACCES are in error_number. */
#pragma once

#include <stdint.h>

/* A descriptor of an exact copy, neither capped nor redacted. More than `limit` bytes is EFBIG. */
int sandbox_file_open(const char *id, const char *user, const char *path, uint64_t limit);
/* Writes all that `input` gives, and makes missing folders. The file keeps its mode and links. */
int sandbox_file_write(const char *id, const char *user, const char *path, int input);
