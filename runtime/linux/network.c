#include "linux/network.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

int network_bring_up(const char *name)
{
    OWNED_FD int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    if (control < 0 || ioctl(control, SIOCGIFFLAGS, &request) < 0)
        return error_errno("find interface %s", name);
    request.ifr_flags |= IFF_UP;
    return ioctl(control, SIOCSIFFLAGS, &request) < 0 ? error_errno("bring up %s", name) : 0;
}

static int enter_fresh(void)
{
    if (unshare(CLONE_NEWNET) < 0)
        return error_errno("make a network namespace");
    return network_bring_up("lo");
}

/* A failure is not reported here: network_make then tries for itself, and reports it. */
static _Noreturn void prefetch_namespaces(int socket, size_t count)
{
    while (count-- > 0 && enter_fresh() == 0) {
        int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

        if (namespace < 0 || fd_send(socket, "", 1, &namespace, 1) < 0)
            break;
    }
    _exit(0);
}

void netns_prefetch_start(struct netns_prefetch *prefetch, size_t count)
{
    int ends[2];

    *prefetch = (struct netns_prefetch){0};
    if (count == 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];
    pid_t maker = fork();

    if (maker == 0)
        prefetch_namespaces(its, count);
    if (maker < 0)
        return;
    process_move_aside(maker);
    *prefetch = (struct netns_prefetch){maker, fd_take(&ours)};
}

void netns_prefetch_close(struct netns_prefetch *prefetch)
{
    if (!prefetch->maker)
        return;
    close(prefetch->socket);
    waitpid(prefetch->maker, NULL, 0);
    *prefetch = (struct netns_prefetch){0};
}

int network_make(const struct netns_prefetch *prefetch)
{
    OWNED_FD int namespace = -1;

    if (prefetch->maker)
        fd_receive(prefetch->socket, &(char){0}, 1, &namespace, 1);
    if (namespace < 0)
        return enter_fresh();
    return setns(namespace, CLONE_NEWNET) < 0 ? error_errno("enter a new network namespace") : 0;
}
