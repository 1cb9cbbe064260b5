#include "linux/network.h"

#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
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

int network_make(void)
{
    if (unshare(CLONE_NEWNET) < 0)
        return error_errno("make a network namespace");
    return network_bring_up("lo");
}
