/* The policy's system call filter. It is loaded as well as the config's, so a call must pass both.
 * A call that is not named here gets ENOSYS, so programs fall back as they do on an older kernel.
 * Among those are io_uring, the keyring, the new mount calls, and clone3, whose flags are in memory
 * where a filter cannot read them. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <linux/capability.h>
#include <linux/net.h>
#include <linux/netlink.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/privileges.h"

/* The 32-bit programs that this machine also runs. */
#if defined(__x86_64__)
#define COMPATIBLE_ARCHITECTURE SCMP_ARCH_X86
#elif defined(__aarch64__)
#define COMPATIBLE_ARCHITECTURE SCMP_ARCH_ARM
#endif

#if defined(__s390__)
enum { CLONE_FLAGS = 1 };
#else
enum { CLONE_FLAGS = 0 };
#endif

/* Up to futex_waitv, of Linux 5.16. */
static const char allowed[] =
    /* Descriptors */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek _llseek close "
    "close_range dup dup2 dup3 pipe pipe2 fcntl fcntl64 flock ioctl sendfile sendfile64 splice tee "
    "vmsplice copy_file_range fallocate fadvise64 fadvise64_64 arm_fadvise64_64 readahead fsync "
    "fdatasync sync syncfs sync_file_range sync_file_range2 arm_sync_file_range io_setup "
    "io_destroy io_submit io_cancel io_getevents io_pgetevents io_pgetevents_time64 "
    /* Files */
    "open openat openat2 creat mknod mknodat mkdir mkdirat rmdir link linkat symlink symlinkat "
    "unlink unlinkat rename renameat renameat2 readlink readlinkat getdents getdents64 truncate "
    "truncate64 ftruncate ftruncate64 chmod fchmod fchmodat chown chown32 fchown fchown32 lchown "
    "lchown32 fchownat utime utimes futimesat utimensat utimensat_time64 access faccessat "
    "faccessat2 stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx statfs statfs64 "
    "fstatfs fstatfs64 getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr "
    "llistxattr flistxattr removexattr lremovexattr fremovexattr name_to_handle_at chdir fchdir "
    "chroot getcwd umask "
    /* Waiting */
    "poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 epoll_create epoll_create1 "
    "epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 inotify_init inotify_init1 "
    "inotify_add_watch inotify_rm_watch futex futex_time64 futex_waitv set_robust_list "
    "get_robust_list pause restart_syscall "
    /* Memory */
    "brk mmap mmap2 munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall "
    "munlockall membarrier memfd_create pkey_alloc pkey_free pkey_mprotect mbind get_mempolicy "
    "set_mempolicy "
    /* Processes, and debugging them */
    "fork vfork execve execveat exit exit_group wait4 waitid waitpid getpid getppid gettid getpgid "
    "setpgid getpgrp getsid setsid set_tid_address rseq prctl personality getrlimit ugetrlimit "
    "setrlimit prlimit64 getrusage times pidfd_open pidfd_getfd process_mrelease ptrace "
    "process_vm_readv process_vm_writev kcmp seccomp landlock_create_ruleset landlock_add_rule "
    "landlock_restrict_self "
    /* Scheduling */
    "sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam "
    "sched_setparam sched_getscheduler sched_setscheduler sched_get_priority_max "
    "sched_get_priority_min sched_rr_get_interval sched_rr_get_interval_time64 getpriority "
    "setpriority nice ioprio_get ioprio_set getcpu "
    /* Credentials */
    "getuid getuid32 geteuid geteuid32 getresuid getresuid32 setuid setuid32 setreuid setreuid32 "
    "setresuid setresuid32 setfsuid setfsuid32 getgid getgid32 getegid getegid32 getresgid "
    "getresgid32 setgid setgid32 setregid setregid32 setresgid setresgid32 setfsgid setfsgid32 "
    "getgroups getgroups32 setgroups setgroups32 capget capset "
    /* Signals */
    "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigpending rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 rt_sigqueueinfo rt_tgsigqueueinfo signal "
    "sigaction sigprocmask sigpending sigreturn sigsuspend sigaltstack signalfd signalfd4 "
    /* Time. Setting a clock with adjtimex takes CAP_SYS_TIME. */
    "time gettimeofday clock_gettime clock_gettime64 clock_getres clock_getres_time64 adjtimex "
    "clock_adjtime clock_adjtime64 nanosleep clock_nanosleep clock_nanosleep_time64 alarm "
    "getitimer setitimer timer_create timer_delete timer_getoverrun timer_gettime timer_gettime64 "
    "timer_settime timer_settime64 timerfd_create timerfd_gettime timerfd_gettime64 "
    "timerfd_settime timerfd_settime64 "
    /* Sockets that exist */
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
    "send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg recvmmsg_time64 "
    /* System V and POSIX IPC */
    "ipc shmget shmat shmdt shmctl semget semop semtimedop semtimedop_time64 semctl msgget msgsnd "
    "msgrcv msgctl mq_open mq_unlink mq_timedsend mq_timedsend_time64 mq_timedreceive "
    "mq_timedreceive_time64 mq_notify mq_getsetattr "
    /* The machine, and single architectures' own */
    "uname sysinfo getrandom arch_prctl get_thread_area set_thread_area get_tls set_tls breakpoint "
    "cacheflush swapcontext riscv_flush_icache s390_runtime_instr";

/* These get the error that a caller without the capability knows from any kernel. */
static const char privileged[] =
    "mount umount umount2 pivot_root setns init_module finit_module delete_module kexec_load "
    "kexec_file_load reboot swapon swapoff acct quotactl quotactl_fd syslog vhangup iopl ioperm "
    "sethostname setdomainname settimeofday stime clock_settime clock_settime64 open_by_handle_at "
    "fanotify_init bpf perf_event_open userfaultfd move_pages migrate_pages";

/* A call goes to the first rule that names it. If a test fails there, it goes on to the next rule,
 * so each group ends in a rule with no tests. */
struct rule {
    const char *names;
    uint32_t verdict;
    struct oci_syscall_arg tests[3];
};

#define ALLOW SCMP_ACT_ALLOW
#define FAIL SCMP_ACT_ERRNO
#define MASKED(index, mask, value) \
    { \
        index, SCMP_CMP_MASKED_EQ, mask, value \
    }
#define IS(index, value) MASKED(index, UINT32_MAX, value)
#define LACKS(index, bits) MASKED(index, bits, 0)

#define NAMESPACES \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
     CLONE_NEWNET)
/* The two families differ in one bit, so one test takes both and no other. */
#define INTERNET MASKED(0, UINT32_MAX ^ AF_INET ^ AF_INET6, AF_INET)
#define TYPE(type) MASKED(1, UINT32_MAX ^ SOCK_CLOEXEC ^ SOCK_NONBLOCK, type)

// clang-format off
static const struct rule confining[] = {
    {allowed, ALLOW, {}},
    {privileged, FAIL(EPERM), {}},

    {"clone", ALLOW, {LACKS(CLONE_FLAGS, NAMESPACES)}},
    {NULL, FAIL(EPERM), {}},
    /* To clone, CLONE_NEWTIME's bit is a part of the exit signal. */
    {"unshare", ALLOW, {LACKS(0, NAMESPACES | CLONE_NEWTIME)}},
    {NULL, FAIL(EPERM), {}},

    /* Any other type or protocol can make the kernel load a module, such as SCTP's. */
    {"socket socketpair", ALLOW, {IS(0, AF_UNIX)}},
    {NULL, ALLOW, {IS(0, AF_NETLINK), IS(2, NETLINK_ROUTE)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_STREAM), IS(2, 0)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_STREAM), IS(2, IPPROTO_TCP)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_DGRAM), IS(2, 0)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_DGRAM), IS(2, IPPROTO_UDP)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_DGRAM), IS(2, IPPROTO_ICMP)}},
    {NULL, ALLOW, {INTERNET, TYPE(SOCK_DGRAM), IS(2, IPPROTO_ICMPV6)}},
    {NULL, FAIL(EPERM), {INTERNET, TYPE(SOCK_RAW)}},
    {NULL, FAIL(EPROTONOSUPPORT), {INTERNET}},
    {NULL, FAIL(EAFNOSUPPORT), {}},
    /* socketcall keeps the family in memory, where a filter cannot read it. */
    {"socketcall", FAIL(EAFNOSUPPORT), {IS(0, SYS_SOCKET)}},
    {NULL, FAIL(EAFNOSUPPORT), {IS(0, SYS_SOCKETPAIR)}},
    {NULL, ALLOW, {}},
};

#define SETID (S_ISUID | S_ISGID)
#define CREATES (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))

/* Every way to a set-id bit or a file capability. supervisor/traps/ is the listener. */
static const struct rule setid_watching[] = {
    {"chmod fchmod creat", ALLOW, {LACKS(1, SETID)}},
    {NULL, SCMP_ACT_NOTIFY, {}},
    {"fchmodat", ALLOW, {LACKS(2, SETID)}},
    {NULL, SCMP_ACT_NOTIFY, {}},
    {"open", ALLOW, {LACKS(1, CREATES)}},
    {NULL, ALLOW, {LACKS(2, SETID)}},
    {NULL, SCMP_ACT_NOTIFY, {}},
    {"openat", ALLOW, {LACKS(2, CREATES)}},
    {NULL, ALLOW, {LACKS(3, SETID)}},
    {NULL, SCMP_ACT_NOTIFY, {}},
    {"mknod", ALLOW, {LACKS(1, SETID)}},
    {NULL, FAIL(EPERM), {}},
    {"mknodat", ALLOW, {LACKS(2, SETID)}},
    {NULL, FAIL(EPERM), {}},
    /* The attribute's name is in memory, but a capability has one of two sizes. */
    {"setxattr lsetxattr fsetxattr", SCMP_ACT_NOTIFY, {IS(3, XATTR_CAPS_SZ_2)}},
    {NULL, SCMP_ACT_NOTIFY, {IS(3, XATTR_CAPS_SZ_3)}},
    {NULL, ALLOW, {}},
    {"openat2 fchmodat2 io_uring_setup", FAIL(ENOSYS), {}},
};
// clang-format on

static void add_rules(struct oci_seccomp *filter, const struct rule *rules, size_t count)
{
    for (const struct rule *rule = rules; rule < rules + count; rule++) {
        struct oci_syscall_rule added = {.names = text_split(rule->names ?: "", " "),
                                         .action = rule->verdict};

        FOR_EACH_IN_ARRAY(test, rule->tests)
            if (test->op)
                LIST_APPEND(added.args, *test);
        LIST_APPEND(filter->syscalls, added);
    }
}

const struct oci_seccomp *privileges_filter(bool confines, bool watches_setid)
{
    struct oci_seccomp *filter = arena_alloc(sizeof(*filter));

    filter->ordered = true;
    filter->default_action = confines ? FAIL(ENOSYS) : ALLOW;
    LIST_APPEND(filter->architectures, seccomp_arch_native());
#ifdef COMPATIBLE_ARCHITECTURE
    LIST_APPEND(filter->architectures, COMPATIBLE_ARCHITECTURE);
#endif
    if (watches_setid)
        add_rules(filter, setid_watching, ARRAY_SIZE(setid_watching));
    if (confines)
        add_rules(filter, confining, ARRAY_SIZE(confining));
    return filter->syscalls.count ? filter : NULL;
}
