/* What the test tools and the payload share. They use none of the runtime's code, so that a fault
 * there cannot hide itself. */
#pragma once

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The value of a call that must not fail. */
#define MUST(call) ({ (typeof(call))must((long)(call), #call); })

static inline long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static inline long long number(const char *text)
{
    char *end;
    long long value = strtoll(text, &end, 0);

    if (end == text || *end)
        errx(2, "not a number: %s", text);
    return value;
}

static inline void write_all(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = MUST(write(fd, bytes, size));

        bytes += written;
        size -= (size_t)written;
    }
}

/* The name appears only once the socket is ready, so `await file PATH` is a safe wait. */
static inline int unix_server(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = MUST(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));

    snprintf(address.sun_path, sizeof(address.sun_path), "%s.new", path);
    MUST(bind(fd, (struct sockaddr *)&address, sizeof(address)));
    if (type != SOCK_DGRAM)
        MUST(listen(fd, 8));
    MUST(rename(address.sun_path, path));
    return fd;
}

/* One message, as a string, that must carry one descriptor. */
static inline int receive_fd(int connection, char *text, size_t size)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec data = {text, size - 1};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    int fd;

    text[MUST(recvmsg(connection, &message, MSG_CMSG_CLOEXEC))] = '\0';
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_RIGHTS)
        errx(1, "the message carries no descriptor");
    memcpy(&fd, CMSG_DATA(header), sizeof(fd));
    return fd;
}
