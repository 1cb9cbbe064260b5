/* A shrunk program decides as the one that it was made from. */
#include "linux/seccomp_shrink.h"

#include <seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "conformance/unit/verdict.h"

#define X32_BIT UINT32_C(0x40000000)

enum { CALLS = 460 };

static unsigned seed = 1;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)rand_r(&seed) % limit;
}

static void assert_alike(struct seccomp_program old, struct seccomp_program shrunk,
                         struct seccomp_data call)
{
    if (verdict(shrunk, call) != verdict(old, call))
        fail_msg("call %#x on %#x gave %#x and not %#x", call.nr, call.arch, verdict(shrunk, call),
                 verdict(old, call));
}

/* Runs of calls with one action, and a few that depend on an argument. */
static struct seccomp_program from_libseccomp(uint32_t run_length, bool as_tree)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ERRNO(9));
    OWNED_FD int file = memfd_create("program", MFD_CLOEXEC);
    uint32_t action = SCMP_ACT_ALLOW;
    size_t size;

    seccomp_arch_add(context, SCMP_ARCH_X86);
    seccomp_arch_add(context, SCMP_ARCH_X32);
    assert_int_equal(seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, 1 + as_tree), 0);
    for (int call = 0; call < CALLS; call++) {
        if (below(run_length) == 0)
            action = below(2) ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(below(4));
        seccomp_rule_add(context, action, call, below(50) == 0, SCMP_A1(SCMP_CMP_GE, below(3)));
    }
    assert_int_equal(seccomp_export_bpf(context, file), 0);
    seccomp_release(context);
    lseek(file, 0, SEEK_SET);

    struct seccomp_program filter = {.code = (void *)file_read_fd(file, 1 << 20, &size)};
    filter.length = size / sizeof(*filter.code);
    return filter;
}

TEST(programs_of_libseccomp_keep_every_verdict)
{
    static const uint32_t architectures[] = {
        SCMP_ARCH_X86_64, SCMP_ARCH_X86, SCMP_ARCH_AARCH64, SCMP_ARCH_X86 + 1, 0, UINT32_MAX};
    static const uint32_t bases[] = {0, X32_BIT - 2, -(uint32_t)CALLS};

    for (uint32_t round = 0; round < 12; round++) {
        struct seccomp_program old = from_libseccomp(2 + round, round % 2),
                               shrunk = seccomp_shrink(old);

        assert_in_range(shrunk.length, 1, old.length - 1);
        FOR_EACH_IN_ARRAY(architecture, architectures)
            FOR_EACH_IN_ARRAY(base, bases)
                for (uint32_t i = 0; i < 3 * 2 * CALLS; i++)
                    assert_alike(
                        old, shrunk,
                        (struct seccomp_data){(int)(*base + i / 3), *architecture, 0, {0, i % 3}});
    }
}

static struct sock_filter random_step(uint32_t following)
{
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE};
    static const uint32_t fields[] = {offsetof(struct seccomp_data, nr),
                                      offsetof(struct seccomp_data, arch),
                                      offsetof(struct seccomp_data, args)};
    uint32_t kind = below(40), farthest = below(30) ? 6 : UINT8_MAX + 1;
    uint32_t reach = MIN(following, farthest);

    if (kind == 0 || following == 0)
        return (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, below(5));
    if (kind < 3)
        return (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, below(8));
    if (kind < 5)
        return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, below(reach));
    if (kind < 15)
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, fields[below(3)]);
    return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[below(3)] | BPF_K, below(8) - 1,
                                        below(reach), below(reach));
}

/* Their constants are from -1 to 6, so these calls take every path. */
TEST(random_programs_keep_every_verdict)
{
    size_t shortened = 0;

    for (int round = 0; round < 300; round++) {
        struct seccomp_program old = {.length = 1 + below(900)};

        old.code = arena_array(old.length, sizeof(*old.code));
        for (size_t i = 0; i < old.length; i++)
            old.code[i] = random_step(old.length - 1 - i);

        struct seccomp_program shrunk = seccomp_shrink(old);
        assert_in_range(shrunk.length, 1, old.length);
        shortened += shrunk.length < old.length;
        for (uint32_t i = 0; i < 1000; i++)
            assert_alike(
                old, shrunk,
                (struct seccomp_data){(int)(i % 10) - 2, i / 10 % 10 - 2, 0, {i / 100 - 2}});
    }
    assert_true(shortened > 200);
}

TEST(jumps_at_the_end_of_their_reach_keep_every_verdict)
{
    for (uint32_t calls = 240; calls < 300; calls++) {
        struct seccomp_program old = {.length = 2 * calls + 2};
        struct sock_filter *step = old.code = arena_array(old.length, sizeof(*old.code));

        *step++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
        for (uint32_t call = 0; call < calls; call++) {
            *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
            *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, call % 3);
        }
        *step = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 3);

        struct seccomp_program shrunk = seccomp_shrink(old);
        assert_in_range(shrunk.length, calls, old.length - 1);
        for (uint32_t call = 0; call <= calls; call++)
            assert_alike(old, shrunk, (struct seccomp_data){.nr = (int)call});
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_of_libseccomp_keep_every_verdict),
        cmocka_unit_test(random_programs_keep_every_verdict),
        cmocka_unit_test(jumps_at_the_end_of_their_reach_keep_every_verdict),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
