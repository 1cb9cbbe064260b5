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

/* A failure leaves the stock short. Whoever needs the namespace then tries, and reports it. */
static _Noreturn void fill_stock(int socket, size_t count)
{
    while (count-- > 0 && enter_fresh() == 0) {
        int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

        if (namespace < 0 || fd_send(socket, "", 1, &namespace, 1) < 0)
            break;
    }
    _exit(0);
}

/* If the other processors are busy at the fork, it would queue behind us until we next sleep. */
static void move_off_our_processor(pid_t maker)
{
    cpu_set_t others;

    if (sched_getaffinity(0, sizeof(others), &others) < 0)
        return;
    CPU_CLR((size_t)sched_getcpu(), &others);
    sched_setaffinity(maker, sizeof(others), &others);
}

void network_stock_order(struct network_stock *stock, size_t count)
{
    int ends[2];

    *stock = (struct network_stock){0};
    if (count == 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];
    pid_t maker = fork();

    if (maker == 0)
        fill_stock(its, count);
    if (maker < 0)
        return;
    move_off_our_processor(maker);
    *stock = (struct network_stock){maker, fd_take(&ours)};
}

void network_stock_close(struct network_stock *stock)
{
    if (!stock->maker)
        return;
    close(stock->socket);
    waitpid(stock->maker, NULL, 0);
    *stock = (struct network_stock){0};
}

int network_make(const struct network_stock *stock)
{
    OWNED_FD int namespace = -1;

    if (stock->maker)
        fd_receive(stock->socket, &(char){0}, 1, &namespace, 1);
    if (namespace < 0)
        return enter_fresh();
    return setns(namespace, CLONE_NEWNET) < 0 ? error_errno("enter a new network namespace") : 0;
}
