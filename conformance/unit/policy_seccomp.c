/* The policy's system call filter, as compiled, on every way into the kernel. Most of these calls
 * fail in a container anyway for want of a capability, so the program is run here by itself. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "conformance/unit/policy_test.h"
#include "conformance/unit/verdict.h"
#include "policy/privileges.h"

#define HIGH_BIT (UINT64_C(1) << 32)
#define ALLOW SCMP_ACT_ALLOW
#define FAIL SCMP_ACT_ERRNO
#define NOTIFY SCMP_ACT_NOTIFY

enum { NUMBERS = 1024 };

#if defined(__x86_64__)
static const uint32_t architectures[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86};
#elif defined(__aarch64__)
static const uint32_t architectures[] = {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM};
#endif

static struct seccomp_program filter;
static const char *names_of[ARRAY_SIZE(architectures)][NUMBERS];

static int compile(__attribute__((unused)) void **state)
{
    for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
        for (int number = 0; number < NUMBERS; number++) {
            char *name = seccomp_syscall_resolve_num_arch(architectures[i], number);

            names_of[i][number] = arena_strdup(name ?: "");
            free(name);
        }
    }
    return seccomp_program_compile(privileges_filter(true, false), &filter);
}

/* On each architecture that has the call. */
static void assert_calls(uint32_t expected, const char *names, struct seccomp_data call)
{
    string_list list = text_split(names, " ");

    FOR_EACH(name, list)
        assert_int_not_equal(seccomp_syscall_resolve_name(*name), __NR_SCMP_ERROR);
    for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
        call.arch = architectures[i];
        for (call.nr = 0; call.nr < NUMBERS; call.nr++)
            if (text_listed(list, names_of[i][call.nr]) && verdict(filter, call) != expected)
                fail_msg("%s(%#llx, %#llx, %#llx) on %#x gave %#x", names_of[i][call.nr],
                         call.args[0], call.args[1], call.args[2], call.arch,
                         verdict(filter, call));
    }
}

#define ASSERT_CALLS(expected, names, ...) \
    assert_calls(expected, names, (struct seccomp_data){.args = {__VA_ARGS__}})

TEST(whole_calls_are_denied)
{
    ASSERT_CALLS(FAIL(EPERM),
                 "mount umount umount2 pivot_root setns init_module finit_module delete_module "
                 "kexec_load kexec_file_load bpf perf_event_open userfaultfd syslog move_pages",
                 0);
    ASSERT_CALLS(FAIL(ENOSYS),
                 "clone3 io_uring_setup io_uring_enter io_uring_register add_key keyctl "
                 "request_key fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr "
                 "modify_ldt vm86 uselib ustat sysfs remap_file_pages memfd_secret",
                 0);
    ASSERT_CALLS(ALLOW,
                 "read fork vfork ptrace execve chroot memfd_create seccomp personality "
                 "connect shmget openat2 futex_waitv",
                 0);
}

TEST(a_call_that_is_newer_or_has_no_name_gets_enosys)
{
    for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
        for (int number = -1; number < NUMBERS; number++)
            if (number < 0 || number >= 450 || !*names_of[i][number])
                assert_int_equal(
                    verdict(filter, (struct seccomp_data){number, architectures[i], 0, {0}}),
                    FAIL(ENOSYS));
}

TEST(every_name_in_the_list_is_a_call)
{
    const struct oci_seccomp *profile = privileges_filter(true, false);

    FOR_EACH(rule, profile->syscalls)
        FOR_EACH(name, rule->names)
            if (seccomp_syscall_resolve_name(*name) == __NR_SCMP_ERROR)
                fail_msg("libseccomp knows no %s", *name);
}

TEST(each_namespace_flag_is_denied_and_threads_are_not)
{
    static const uint64_t flags[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                     CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET};

    FOR_EACH_IN_ARRAY(flag, flags) {
        ASSERT_CALLS(FAIL(EPERM), "clone unshare", *flag | CLONE_FILES);
        ASSERT_CALLS(FAIL(EPERM), "clone unshare", *flag | HIGH_BIT);
    }
    ASSERT_CALLS(FAIL(EPERM), "unshare", CLONE_NEWTIME);
    ASSERT_CALLS(ALLOW, "clone unshare", CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD);
}

/* The kernel reads only the low half of each argument. */
TEST(only_four_socket_families_are_open)
{
    for (uint64_t family = 0; family < 64; family++) {
        bool open = family == AF_UNIX || family == AF_INET || family == AF_INET6;

        ASSERT_CALLS(open || family == AF_NETLINK ? ALLOW : FAIL(EAFNOSUPPORT), "socket socketpair",
                     family, SOCK_DGRAM, 0);
        ASSERT_CALLS(open ? ALLOW : FAIL(EAFNOSUPPORT), "socket socketpair", family | HIGH_BIT,
                     SOCK_STREAM, 6 | HIGH_BIT);
    }
}

static uint32_t internet_verdict(uint64_t type, uint64_t protocol)
{
    bool datagram =
        protocol == IPPROTO_UDP || protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;

    if ((type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
        (type == SOCK_DGRAM && (protocol == 0 || datagram)))
        return ALLOW;
    return type == SOCK_RAW ? FAIL(EPERM) : FAIL(EPROTONOSUPPORT);
}

TEST(only_tcp_udp_and_ping_are_open)
{
    for (uint64_t type = 0; type < 16; type++) {
        for (uint64_t protocol = 0; protocol < IPPROTO_MAX; protocol++) {
            struct seccomp_data call = {
                SCMP_SYS(socket), architectures[0], 0, {AF_INET, type, protocol}};

            assert_int_equal(verdict(filter, call), internet_verdict(type, protocol));
            call.args[0] = AF_INET6;
            call.args[1] |= SOCK_CLOEXEC | SOCK_NONBLOCK;
            assert_int_equal(verdict(filter, call), internet_verdict(type, protocol));
        }
    }
}

#if defined(__x86_64__)
TEST(socketcall_makes_no_socket_and_x32_is_closed)
{
    enum { SOCKET = 1, CONNECT = 3, SOCKETPAIR = 8, X32_BIT = 0x40000000 };

    ASSERT_CALLS(FAIL(EAFNOSUPPORT), "socketcall", SOCKET);
    ASSERT_CALLS(FAIL(EAFNOSUPPORT), "socketcall", SOCKETPAIR);
    ASSERT_CALLS(ALLOW, "socketcall", CONNECT);
    assert_int_equal(
        verdict(filter, (struct seccomp_data){X32_BIT | SCMP_SYS(read), SCMP_ARCH_X86_64, 0, {0}}),
        FAIL(ENOSYS));
}
#endif

static void assert_setid_is_watched(uint64_t mode, uint32_t expected)
{
    ASSERT_CALLS(expected, "chmod fchmod creat", 3, mode);
    ASSERT_CALLS(expected, "fchmodat", 3, 0, mode);
    ASSERT_CALLS(expected, "open", 0, O_CREAT, mode);
    ASSERT_CALLS(expected, "openat", 3, 0, O_CREAT | O_WRONLY, mode);
    ASSERT_CALLS(expected, "openat", 3, 0, O_TMPFILE | O_WRONLY, mode);
    /* Without these flags, the mode's register holds anything. */
    ASSERT_CALLS(ALLOW, "open openat", 3, 0, O_DIRECTORY, mode);
    ASSERT_CALLS(expected == ALLOW ? ALLOW : FAIL(EPERM), "mknod mknodat", 0, mode, mode);
}

TEST(every_way_to_a_setid_file_is_watched)
{
    for (int confines = 0; confines <= 1; confines++) {
        assert_ok(seccomp_program_compile(privileges_filter(confines, true), &filter));
        assert_setid_is_watched(01777, ALLOW);
        assert_setid_is_watched(04755, NOTIFY);
        assert_setid_is_watched(02755 | HIGH_BIT, NOTIFY);
        ASSERT_CALLS(NOTIFY, "setxattr lsetxattr fsetxattr", 0, 0, 0, 20);
        ASSERT_CALLS(ALLOW, "setxattr lsetxattr fsetxattr", 0, 0, 0, 28);
        ASSERT_CALLS(FAIL(ENOSYS), "openat2 io_uring_setup", 0);
        ASSERT_CALLS(confines ? FAIL(EPERM) : ALLOW, "mount", 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_calls_are_denied),
        cmocka_unit_test(a_call_that_is_newer_or_has_no_name_gets_enosys),
        cmocka_unit_test(every_name_in_the_list_is_a_call),
        cmocka_unit_test(each_namespace_flag_is_denied_and_threads_are_not),
        cmocka_unit_test(only_four_socket_families_are_open),
        cmocka_unit_test(only_tcp_udp_and_ping_are_open),
#if defined(__x86_64__)
        cmocka_unit_test(socketcall_makes_no_socket_and_x32_is_closed),
#endif
        cmocka_unit_test(every_way_to_a_setid_file_is_watched),
    };

    return cmocka_run_group_tests(tests, compile, NULL);
}
