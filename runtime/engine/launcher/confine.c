#include "engine/launcher/confine.h"

#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"
#include "base/nobody.h"

/* The launcher is static, and libseccomp is not packaged for that everywhere. */
#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define ALLOW(call) SKIP_UNLESS(BPF_JEQ, SYS_##call, 1), RETURN(SECCOMP_RET_ALLOW)
#define REFUSE RETURN(SECCOMP_RET_ERRNO | EPERM)

// clang-format off
static const struct sock_filter relaying[] = {
    LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0), REFUSE,
    LOAD(nr),
#ifdef SYS_poll
    ALLOW(poll),
#endif
    ALLOW(ppoll), ALLOW(read), ALLOW(write), ALLOW(recvfrom), ALLOW(sendto), ALLOW(sendmsg),
    ALLOW(recvmsg),
    ALLOW(pread64), ALLOW(lseek), ALLOW(close), ALLOW(close_range), ALLOW(shutdown), ALLOW(accept4),
    ALLOW(socketpair), ALLOW(fcntl), ALLOW(wait4), ALLOW(getpid), ALLOW(kill), ALLOW(rt_sigaction),
    ALLOW(rt_sigprocmask), ALLOW(brk), ALLOW(mmap), ALLOW(mremap), ALLOW(munmap), ALLOW(getrandom),
    ALLOW(clock_gettime), ALLOW(restart_syscall), ALLOW(exit_group),
    SKIP_UNLESS(BPF_JEQ, SYS_ioctl, 4),
        LOAD(args[1]), SKIP_UNLESS(BPF_JEQ, TIOCGWINSZ, 1), RETURN(SECCOMP_RET_ALLOW), REFUSE,
    SKIP_UNLESS(BPF_JEQ, SYS_clone, 4),
        LOAD(args[0]), SKIP_UNLESS(BPF_JSET, CLONE_NEWUSER, 1), REFUSE, RETURN(SECCOMP_RET_ALLOW),
    REFUSE,
};

static const struct sock_filter no_listeners[] = {
    LOAD(nr), SKIP_UNLESS(BPF_JEQ, SYS_seccomp, 3),
        LOAD(args[1]), SKIP_UNLESS(BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER, 1),
        RETURN(SECCOMP_RET_ERRNO | EINVAL),
    RETURN(SECCOMP_RET_ALLOW),
};
// clang-format on

static int load(const struct sock_filter *code, size_t length)
{
    const struct sock_fprog program = {(unsigned short)length, (struct sock_filter *)code};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) < 0)
        return error_errno("load the launcher's system call filter");
    return 0;
}

/* Without root on the host, there may be no other user to become. */
static int become_nobody(void)
{
    if ((setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
         setresuid(NOBODY, NOBODY, NOBODY) < 0) &&
        errno != EPERM && errno != EINVAL)
        return error_errno("become user %d", NOBODY);
    return 0;
}

int launcher_confine(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    if (become_nobody() < 0)
        return -1;
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno("drop the launcher's privileges");
    return load(relaying, ARRAY_SIZE(relaying));
}

int launcher_refuse_listeners(void)
{
    return load(no_listeners, ARRAY_SIZE(no_listeners));
}
