#include "linux/network.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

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
static void *fill_stock(void *context)
{
    struct network_stock *stock = context;

    while (stock->count < stock->wanted && enter_fresh() == 0) {
        int namespace = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);

        if (namespace < 0)
            break;
        stock->namespaces[stock->count++] = namespace;
    }
    return NULL;
}

void network_stock_order(struct network_stock *stock, size_t count)
{
    *stock = (struct network_stock){.wanted = MIN(count, ARRAY_SIZE(stock->namespaces))};
    stock->making = count && pthread_create(&stock->maker, NULL, fill_stock, stock) == 0;
}

void network_stock_await(struct network_stock *stock)
{
    if (stock->making)
        pthread_join(stock->maker, NULL);
    stock->making = false;
}

void network_stock_close(struct network_stock *stock)
{
    network_stock_await(stock);
    while (stock->count)
        fd_close(&stock->namespaces[--stock->count]);
}

int network_make(struct network_stock *stock)
{
    if (stock->count == 0)
        return enter_fresh();

    OWNED_FD int namespace = stock->namespaces[--stock->count];
    return setns(namespace, CLONE_NEWNET) < 0 ? error_errno("enter a new network namespace") : 0;
}
