/* The policy's system call filter, as compiled, on every way into the kernel. Most of these calls
 * fail in a container anyway for want of a capability, so the program is run here by itself. */
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

#include "conformance/unit/policy_test.h"
#include "conformance/unit/verdict.h"
#include "policy/privileges.h"

#define HIGH_BIT (UINT64_C(1) << 32)

enum { OPEN_TREE_ATTR = 467 };

#if defined(__x86_64__)
static const uint32_t architectures[] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86};
#elif defined(__aarch64__)
static const uint32_t architectures[] = {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM};
#endif

static struct seccomp_program filter;

static int compile(__attribute__((unused)) void **state)
{
    return seccomp_program_compile(privileges_filter(), &filter);
}

/* For x86, libseccomp gives the socket calls no number of their own. */
static int number_of(uint32_t architecture, const char *name)
{
    if (architecture == SCMP_ARCH_X86 && text_after(name, "socket") &&
        !text_equal(name, "socketcall"))
        return text_equal(name, "socket") ? 359 : 360;
    if (text_equal(name, "open_tree_attr"))
        return OPEN_TREE_ATTR;
    assert_int_not_equal(seccomp_syscall_resolve_name(name), __NR_SCMP_ERROR);
    return seccomp_syscall_resolve_name_arch(architecture, name);
}

/* On each architecture that has the call. An error of 0 is for one that passes. */
static void assert_calls(const char *names, uint64_t first, uint64_t third, uint32_t error)
{
    string_list list = text_split(names, " ");
    size_t entries = (first | third) >= HIGH_BIT ? 1 : ARRAY_SIZE(architectures);

    FOR_EACH(name, list) {
        for (size_t i = 0; i < entries; i++) {
            struct seccomp_data call = {
                number_of(architectures[i], *name), architectures[i], 0, {first, 0, third}};

            if (call.nr >= 0 &&
                verdict(filter, call) != (error ? SCMP_ACT_ERRNO(error) : SCMP_ACT_ALLOW))
                fail_msg("%s(%#llx) on %#x gave %#x", *name, call.args[0], call.arch,
                         verdict(filter, call));
        }
    }
}

TEST(whole_calls_are_denied)
{
    assert_calls("mount umount umount2 pivot_root setns init_module finit_module delete_module "
                 "kexec_load kexec_file_load bpf perf_event_open userfaultfd",
                 0, 0, EPERM);
    assert_calls(
        "clone3 io_uring_setup io_uring_enter io_uring_register add_key keyctl request_key "
        "fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr open_tree_attr",
        0, 0, ENOSYS);
    assert_calls("read fork vfork ptrace execve chroot memfd_create seccomp personality", 0, 0, 0);
}

TEST(each_namespace_flag_is_denied_and_threads_are_not)
{
    static const uint64_t flags[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                     CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET};

    FOR_EACH_IN_ARRAY(flag, flags) {
        assert_calls("clone unshare", *flag | CLONE_FILES, 0, EPERM);
        assert_calls("clone unshare", *flag | HIGH_BIT, 0, EPERM);
    }
    assert_calls("unshare", CLONE_NEWTIME, 0, EPERM);
    assert_calls("clone unshare", CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD, 0, 0);
}

TEST(only_four_socket_families_are_open)
{
    for (uint64_t family = 0; family < 64; family++) {
        bool open = family == AF_UNIX || family == AF_INET || family == AF_INET6;

        assert_calls("socket socketpair", family, 0,
                     open || family == AF_NETLINK ? 0 : EAFNOSUPPORT);
        assert_calls("socket socketpair", family, 6, open ? 0 : EAFNOSUPPORT);
        if (!open)
            assert_calls("socket socketpair", family | HIGH_BIT, 6, EAFNOSUPPORT);
    }
    assert_calls("socket", AF_NETLINK, 6 | HIGH_BIT, EAFNOSUPPORT);
}

#if defined(__x86_64__)
TEST(socketcall_makes_no_socket_and_x32_is_closed)
{
    enum { SOCKET = 1, CONNECT = 3, SOCKETPAIR = 8, X32_BIT = 0x40000000 };

    assert_calls("socketcall", SOCKET, 0, EAFNOSUPPORT);
    assert_calls("socketcall", SOCKETPAIR, 0, EAFNOSUPPORT);
    assert_calls("socketcall", CONNECT, 0, 0);
    assert_int_equal(
        verdict(filter, (struct seccomp_data){X32_BIT | SCMP_SYS(mount), SCMP_ARCH_X86_64, 0, {0}}),
        SCMP_ACT_KILL);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_calls_are_denied),
        cmocka_unit_test(each_namespace_flag_is_denied_and_threads_are_not),
        cmocka_unit_test(only_four_socket_families_are_open),
#if defined(__x86_64__)
        cmocka_unit_test(socketcall_makes_no_socket_and_x32_is_closed),
#endif
    };

    return cmocka_run_group_tests(tests, compile, NULL);
}
