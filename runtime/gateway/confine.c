#include "gateway/confine.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"

enum { NOBODY = 65534 };

static bool already_in(int network)
{
    struct stat ours, wanted;

    return stat("/proc/self/ns/net", &ours) == 0 && fstat(network, &wanted) == 0 &&
           ours.st_dev == wanted.st_dev && ours.st_ino == wanted.st_ino;
}

int confine_enter(int network, int user)
{
    if (already_in(network) || setns(network, CLONE_NEWNET) == 0)
        return 0;
    if (errno != EPERM || user < 0 || setns(user, CLONE_NEWUSER) < 0 ||
        setns(network, CLONE_NEWNET) < 0)
        return error_errno("join the network namespace");
    return 0;
}

/* Without root on the host, there may be no other user to become. */
static int become_nobody(void)
{
    bool required = geteuid() == 0 && !process_in_user_namespace();

    if ((setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
         setresuid(NOBODY, NOBODY, NOBODY) < 0) &&
        required)
        return error_errno("become user %d", NOBODY);
    return 0;
}

static int drop_capabilities(void)
{
    cap_t none = cap_init();
    int result = none ? cap_set_proc(none) : -1;

    cap_free(none);
    return result < 0 ? error_errno("drop capabilities") : 0;
}

static const int plain_calls[] = {
    SCMP_SYS(splice),       SCMP_SYS(recvfrom),      SCMP_SYS(sendto),
    SCMP_SYS(recvmsg),      SCMP_SYS(sendmsg),       SCMP_SYS(read),
    SCMP_SYS(writev),       SCMP_SYS(accept4),       SCMP_SYS(connect),
    SCMP_SYS(bind),         SCMP_SYS(shutdown),      SCMP_SYS(close),
    SCMP_SYS(getsockopt),   SCMP_SYS(setsockopt),    SCMP_SYS(getsockname),
    SCMP_SYS(epoll_ctl),    SCMP_SYS(epoll_wait),    SCMP_SYS(epoll_pwait),
    SCMP_SYS(brk),          SCMP_SYS(munmap),        SCMP_SYS(madvise),
    SCMP_SYS(getrandom),    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(exit_group),    SCMP_SYS(restart_syscall),
};

static const struct narrow_call {
    int number;
    struct scmp_arg_cmp argument;
} narrow_calls[] = {
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET, 0}},
    {SCMP_SYS(socket), {0, SCMP_CMP_EQ, AF_INET6, 0}},
    {SCMP_SYS(mmap), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    /* Not F_SETOWN, which would let it send signals. */
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFD, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_GETFL, 0}},
    {SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, F_SETFL, 0}},
};

static int load_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? 0 : -ENOMEM;

    FOR_EACH_IN_ARRAY(call, plain_calls)
        result = result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, *call, 0);
    FOR_EACH_IN_ARRAY(call, narrow_calls)
        result =
            result ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, call->number, 1, call->argument);
    /* This also sets no_new_privs. */
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -result;
    return result ? error_errno("load its system call filter") : 0;
}

int confine_process(void)
{
    if (become_nobody() < 0 || drop_capabilities() < 0)
        return -1;
    /* A change of user resets both. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_errno("prctl");
    return load_filter();
}
