/* Ways to hold disk space that are hard to measure. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "payload.h"

static void park(int socket, int fd)
{
    char control[CMSG_SPACE(sizeof(fd))] = {0}, byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_len = CMSG_LEN(sizeof(fd));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &fd, sizeof(fd));
    MUST(sendmsg(socket, &message, 0));
}

static void *hoard(void *context)
{
    char **arguments = context;
    int pair[2];

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    for (long left = number(arguments[2]); left > 0; left--) {
        int fd = MUST(open(arguments[1], O_TMPFILE | O_RDWR, 0600));

        MUST(TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, 1 << 20)));
        if (strcmp(arguments[0], "socket") == 0)
            park(pair[0], fd);
        else
            MUST((long)mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
        close(fd);
    }
    write_all(STDOUT_FILENO, "holding\n", strlen("holding\n"));
    for (;;)
        pause();
    return NULL;
}

VERB(hoard, 3, "socket|mapped FOLDER MIB (keeps unnamed files, after its main thread has left)")
{
    pthread_t thread;

    return pthread_create(&thread, NULL, hoard, arguments) ?: (int)syscall(SYS_exit, 0);
}

VERB(descriptors, 2, "PROCESSES COUNT (leaves that many processes, with that many open each)")
{
    for (long left = number(arguments[1]); left > 0; left--)
        MUST(dup(STDIN_FILENO));
    for (long left = number(arguments[0]); left > 0; left--)
        if (MUST(fork()) == 0)
            for (;;)
                pause();
    return 0;
}
