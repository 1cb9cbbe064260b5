#include "gateway/confine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/list.h"
#include "linux/confine.h"

static const struct confine_call calls[] = {
    CONFINE_ANY(splice),
    CONFINE_ANY(recvfrom),
    CONFINE_ANY(sendto),
    CONFINE_ANY(recvmsg),
    CONFINE_ANY(sendmsg),
    CONFINE_ANY(read),
    CONFINE_ANY(lseek),
    CONFINE_ANY(write),
    CONFINE_ANY(writev),
    CONFINE_ANY(accept4),
    CONFINE_ANY(connect),
    CONFINE_ANY(bind),
    CONFINE_ANY(shutdown),
    CONFINE_ANY(close),
    CONFINE_ANY(getsockopt),
    CONFINE_ANY(setsockopt),
    CONFINE_ANY(getsockname),
    CONFINE_ANY(epoll_ctl),
    CONFINE_ANY(epoll_wait),
    CONFINE_ANY(epoll_pwait),
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET, 0}},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET6, 0}},
    {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_PDEATHSIG, 0}},
    /* Unlike a pair of datagram sockets, these can reach nothing but each other. */
    {SCMP_SYS(socketpair), {1, SCMP_CMP_EQ, SOCK_SEQPACKET | SOCK_CLOEXEC, 0}},
    /* Not F_SETOWN, which would let it send signals. */
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFD, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_GETFL, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFL, 0}},
};

int confine_to_sockets(void)
{
    return confine_process(calls, ARRAY_SIZE(calls));
}
