/* Descriptors: ownership by scope, whole writes, waiting, and passing them over sockets. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Closes the descriptor, keeps errno, and leaves -1 behind. A negative one is left alone. */
void fd_close(int *fd);
void dir_close(DIR **dir);

/* `OWNED_FD int fd = open(...)` closes at the end of the scope, unless fd_take hands it on. */
#define OWNED_FD __attribute__((cleanup(fd_close)))
#define OWNED_DIR __attribute__((cleanup(dir_close)))

static inline int fd_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

int fd_write_all(int fd, const void *bytes, size_t size);
/* The errno of a failed read or write, or 0 if that only says that the other end has gone. */
int fd_fault(int fd, int number);

/* 1 once readable (a pidfd is when its process has ended), 0 after the time. -1 ms is for ever. */
int fd_wait_readable(int fd, int milliseconds);

/* Closes every descriptor from `first` up that isn't listed. Negative entries are skipped. */
int fd_close_others(int first, const int *kept, size_t count);
/* Points standard input, output and error at /dev/null, to let go of the caller's. */
int fd_detach_stdio(void);

/* "/proc/self/fd/N", with "/name" if given, for calls that take no descriptor. Arena memory. */
const char *fd_path(int fd, const char *name);

enum { FD_PASS_MAX = 4 };

/* One message with up to FD_PASS_MAX descriptors. Never raises SIGPIPE. */
int fd_send(int socket, const void *bytes, size_t size, const int *fds, size_t count);
/* The message's length, or 0 once the peer is gone. Slots that get no descriptor are set to -1,
 * and descriptors beyond the slots are closed. */
ssize_t fd_receive(int socket, void *bytes, size_t size, int *fds, size_t count);

/* Unix sockets by file name, free of the 108-byte limit on the folder's path. */
int socket_connect(int dir, const char *path, int type);
int socket_bind(int dir, const char *path, int type);
