/* The system call filter of `privileges=reduced` and `dropped`. It only denies, and is loaded as
 * well as the config's, so a call must pass both. */
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

#include <linux/netlink.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/privileges.h"

/* Calls of an architecture that isn't listed kill the caller. That closes x32, which Debian's
 * kernels disable anyway. */
static const uint32_t architectures[] = {
#if defined(__x86_64__)
    SCMP_ARCH_X86_64,
    SCMP_ARCH_X86,
#elif defined(__aarch64__)
    SCMP_ARCH_AARCH64,
    SCMP_ARCH_ARM,
#else
    SCMP_ARCH_NATIVE,
#endif
};

#if defined(__s390__)
enum { CLONE_FLAGS_ARGUMENT = 1 };
#else
enum { CLONE_FLAGS_ARGUMENT = 0 };
#endif

static const char forbidden[] = "mount umount umount2 pivot_root setns "
                                "init_module finit_module delete_module kexec_load kexec_file_load "
                                "bpf perf_event_open userfaultfd";

/* Callers fall back where the kernel seems to lack these. clone3 keeps its flags in memory, where a
 * filter cannot read them. 467 is open_tree_attr, which libseccomp 2.5 cannot name. */
static const char absent[] =
    "clone3 io_uring_setup io_uring_enter io_uring_register add_key keyctl request_key "
    "fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr 467";

static struct oci_syscall_rule denial(const char *names, int error)
{
    return (struct oci_syscall_rule){.names = text_split(names, " "),
                                     .action = SCMP_ACT_ERRNO(0),
                                     .errno_ret = {(uint64_t)error, true}};
}

static void deny_when(struct oci_seccomp *filter, struct oci_syscall_rule rule, uint32_t index,
                      uint32_t comparison, uint64_t value)
{
    uint64_t masked = comparison == SCMP_CMP_MASKED_EQ ? value : 0;

    LIST_APPEND(rule.args, (struct oci_syscall_arg){index, comparison, value, masked});
    LIST_APPEND(filter->syscalls, rule);
}

static void deny_namespaces(struct oci_seccomp *filter)
{
    static const uint64_t flags[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                     CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET};
    struct oci_syscall_rule by_clone = denial("clone", EPERM),
                            by_unshare = denial("unshare", EPERM);

    FOR_EACH_IN_ARRAY(flag, flags) {
        deny_when(filter, by_clone, CLONE_FLAGS_ARGUMENT, SCMP_CMP_MASKED_EQ, *flag);
        deny_when(filter, by_unshare, 0, SCMP_CMP_MASKED_EQ, *flag);
    }
    /* To clone, this bit is a part of the exit signal. */
    deny_when(filter, by_unshare, 0, SCMP_CMP_MASKED_EQ, CLONE_NEWTIME);
}

/* The kernel reads only the low half of each argument. One with a high bit set compares as above
 * AF_NETLINK, or as other than NETLINK_ROUTE, and is denied. socketcall keeps its arguments in
 * memory, so libseccomp turns these rules into a denial of all its ways to make a socket. */
static void deny_socket_families(struct oci_seccomp *filter)
{
    struct oci_syscall_rule rule = denial("socket socketpair", EAFNOSUPPORT);

    for (uint64_t family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            deny_when(filter, rule, 0, SCMP_CMP_EQ, family);
    deny_when(filter, rule, 0, SCMP_CMP_GT, AF_NETLINK);
    LIST_APPEND(rule.args, (struct oci_syscall_arg){0, SCMP_CMP_EQ, AF_NETLINK, 0});
    deny_when(filter, rule, 2, SCMP_CMP_NE, NETLINK_ROUTE);
}

const struct oci_seccomp *privileges_filter(void)
{
    struct oci_seccomp *filter = arena_alloc(sizeof(*filter));

    filter->default_action = SCMP_ACT_ALLOW;
    FOR_EACH_IN_ARRAY(architecture, architectures)
        if (*architecture != SCMP_ARCH_NATIVE)
            LIST_APPEND(filter->architectures, *architecture);
    LIST_APPEND(filter->syscalls, denial(forbidden, EPERM));
    LIST_APPEND(filter->syscalls, denial(absent, ENOSYS));
    deny_namespaces(filter);
    deny_socket_families(filter);
    return filter;
}
