#include "base/fd.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/arena.h"

void fd_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void dir_close(DIR **dir)
{
    int saved = errno;

    if (*dir)
        closedir(*dir);
    *dir = NULL;
    errno = saved;
}

int fd_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *rest = bytes; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, rest, size));

        if (written < 0)
            return error_errno("write");
        rest += written;
        size -= (size_t)written;
    }
    return 0;
}

int fd_fault(int fd, int number)
{
    struct stat file;
    /* A terminal that has hung up gives EIO. */
    bool hung_up = number == EIO && fstat(fd, &file) == 0 && S_ISCHR(file.st_mode);

    return number == EPIPE || number == ECONNRESET || hung_up ? 0 : number;
}

int fd_wait_readable(int fd, int milliseconds)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    int ready = (int)TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds));

    return ready < 0 ? error_errno("poll") : ready;
}

/* gVisor refuses a range that ends above INT_MAX. */
int fd_close_others(int first, const int *kept, size_t count)
{
    for (unsigned from = (unsigned)first;;) {
        unsigned next_kept = INT_MAX;

        for (size_t i = 0; i < count; i++)
            if (kept[i] >= 0 && (unsigned)kept[i] >= from && (unsigned)kept[i] < next_kept)
                next_kept = (unsigned)kept[i];
        if (next_kept > from && close_range(from, next_kept - 1, 0) < 0)
            return error_errno("close descriptors");
        if (next_kept == INT_MAX)
            return 0;
        from = next_kept + 1;
    }
}

int fd_detach_stdio(void)
{
    OWNED_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null < 0)
        return error_errno("open /dev/null");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(null, fd) < 0)
            return error_errno("redirect descriptor %d", fd);
    return 0;
}

const char *fd_path(int fd, const char *name)
{
    return arena_printf("/proc/self/fd/%d%s%s", fd, name ? "/" : "", name ?: "");
}

union passed_fds {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FD_PASS_MAX * sizeof(int))];
};

int fd_send(int socket, const void *bytes, size_t size, const int *fds, size_t count)
{
    union passed_fds control = {.bytes = {0}};
    struct iovec data = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (count > FD_PASS_MAX)
        return error_new("send: too many descriptors");
    if (count) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        memcpy(CMSG_DATA(&control.header), fds, count * sizeof(int));
    }
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0)
        return error_errno("send");
    return 0;
}

ssize_t fd_receive(int socket, void *bytes, size_t size, int *fds, size_t count)
{
    union passed_fds control;
    struct iovec data = {bytes, size};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};

    for (size_t i = 0; i < count; i++)
        fds[i] = -1;
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    /* A peer that left with our messages unread: its own last words are still queued. */
    if (length < 0 && errno == ECONNRESET)
        length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (length < 0)
        return error_errno("receive");

    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return length;
    for (size_t i = 0; i < (header->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        int fd;

        memcpy(&fd, CMSG_DATA(header) + i * sizeof(int), sizeof(int));
        if (i < count)
            fds[i] = fd;
        else
            close(fd);
    }
    return length;
}

static int socket_at(int dir, const char *path, int type, bool binding)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder_path[PATH_MAX];

    snprintf(folder_path, sizeof(folder_path), "%.*s.", (int)(name - path), path);
    OWNED_FD int folder = openat(dir, folder_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    if (snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder, name) >=
        (int)sizeof(address.sun_path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    OWNED_FD int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || (binding ? bind : connect)(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return -1;
    return fd_take(&fd);
}

int socket_connect(int dir, const char *path, int type)
{
    int fd = socket_at(dir, path, type, false);

    return fd < 0 ? error_errno("connect to %s", path) : fd;
}

int socket_bind(int dir, const char *path, int type)
{
    int fd = socket_at(dir, path, type, true);

    return fd < 0 ? error_errno("listen on %s", path) : fd;
}
