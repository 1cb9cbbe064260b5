#include <fcntl.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "linux/seccomp_shrink.h"

enum { X32_BIT = 0x40000000, X32_OWN_CALLS = 512, ARM_OWN_CALLS = 0xf0000 };

typedef LIST(struct sock_filter) program;

static uint32_t full_action(uint32_t action, optional_uint errno_ret)
{
    if (action != SCMP_ACT_ERRNO(0) && action != SCMP_ACT_TRACE(0))
        return action;
    return action | (errno_ret.set ? (uint32_t)errno_ret.value : EPERM);
}

static int checked(int result, const char *step)
{
    errno = -result;
    return result < 0 ? error_errno("%s", step) : 0;
}

static int add_call(scmp_filter_ctx context, const struct oci_syscall_rule *rule, int call)
{
    struct scmp_arg_cmp *tests = arena_array(rule->args.count, sizeof(*tests));
    uint32_t action = full_action(rule->action, rule->errno_ret), tested = 0;
    unsigned count = 0;
    bool repeats = false;

    FOR_EACH(arg, rule->args) {
        tests[count++] = (struct scmp_arg_cmp){arg->index, arg->op, arg->value, arg->value_two};
        repeats |= tested >> arg->index & 1;
        tested |= 1U << arg->index;
    }
    if (!repeats)
        return seccomp_rule_add_array(context, action, call, count, tests);
    /* A rule can test an argument once. As under runc, several tests of one mean any of them. */
    for (unsigned i = 0; i < count; i++) {
        int result = seccomp_rule_add_array(context, action, call, 1, &tests[i]);

        if (result < 0)
            return result;
    }
    return 0;
}

static int add_rules(scmp_filter_ctx context, const struct oci_seccomp *profile)
{
    uint32_t fallback = full_action(profile->default_action, profile->default_errno_ret);

    FOR_EACH(architecture, profile->architectures) {
        int result = seccomp_arch_add(context, *architecture);

        /* EINVAL, EDOM: unknown, or of the other byte order. Its calls kill, as if unlisted. */
        if (result != -EEXIST && result != -EINVAL && result != -EDOM &&
            checked(result, "add an architecture") < 0)
            return -1;
    }
    FOR_EACH(rule, profile->syscalls) {
        if (full_action(rule->action, rule->errno_ret) == fallback)
            continue;
        FOR_EACH(name, rule->names) {
            int call = seccomp_syscall_resolve_name(*name);

            if (call != __NR_SCMP_ERROR && checked(add_call(context, rule, call), *name) < 0)
                return -1;
        }
    }
    return 0;
}

static void emit(program *code, uint16_t operation, uint32_t operand, uint8_t yes, uint8_t no)
{
    LIST_APPEND(*code, (struct sock_filter){operation, yes, no, operand});
}

static void emit_load(program *code, size_t offset)
{
    emit(code, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

/* A call newer than any that the profile names gets ENOSYS, so that libc falls back to an old one.
 * Numbers from `end` up are a range of the architecture's own, and stay with the profile. */
static void emit_enosys(program *code, const struct oci_seccomp *profile, uint32_t architecture)
{
    bool x32 = architecture == SCMP_ARCH_X32;
    int end = x32                             ? X32_BIT + X32_OWN_CALLS
              : architecture == SCMP_ARCH_ARM ? ARM_OWN_CALLS
                                              : X32_BIT;
    int newest = -1;

    FOR_EACH(rule, profile->syscalls) {
        FOR_EACH(name, rule->names) {
            int number = seccomp_syscall_resolve_name_arch(architecture, *name);

            if (number > newest && number < end)
                newest = number;
        }
    }
    if (newest < 0)
        return;
    emit_load(code, offsetof(struct seccomp_data, arch));
    emit(code, BPF_JMP | BPF_JEQ | BPF_K, x32 ? SCMP_ARCH_X86_64 : architecture, 0, 4);
    emit_load(code, offsetof(struct seccomp_data, nr));
    emit(code, BPF_JMP | BPF_JGT | BPF_K, (uint32_t)newest, 0, 2);
    emit(code, BPF_JMP | BPF_JGE | BPF_K, (uint32_t)end, 1, 0);
    emit(code, BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
}

static program enosys_preamble(const struct oci_seccomp *profile)
{
    uint32_t fallback = profile->default_action;
    program code = {0};

    if (fallback == SCMP_ACT_ALLOW || fallback == SCMP_ACT_LOG || fallback == SCMP_ACT_TRACE(0))
        return code;
    emit_enosys(&code, profile, seccomp_arch_native());
    FOR_EACH(architecture, profile->architectures)
        if (*architecture != seccomp_arch_native())
            emit_enosys(&code, profile, *architecture);
    return code;
}

static int export_program(scmp_filter_ctx context, program *code)
{
    OWNED_FD int file = memfd_create("seccomp", MFD_CLOEXEC);
    size_t size;

    if (file < 0)
        return error_errno("make a memory file");
    if (checked(seccomp_export_bpf(context, file), "compile") < 0)
        return -1;
    const struct sock_filter *body =
        (void *)file_read_back(file, UINT16_MAX * sizeof(*body), &size);
    if (!body)
        return -1;
    for (size_t i = 0; i < size / sizeof(*body); i++)
        LIST_APPEND(*code, body[i]);
    if (code->count > BPF_MAXINSNS)
        return error_new("the program has %zu instructions and the kernel takes %d: use fewer "
                         "rules",
                         code->count, BPF_MAXINSNS);
    return 0;
}

int seccomp_program_compile(const struct oci_seccomp *profile, struct seccomp_program *filter)
{
    if (profile->ordered) {
        *filter = seccomp_compile_ordered(profile);
        return 0;
    }

    scmp_filter_ctx context =
        seccomp_init(full_action(profile->default_action, profile->default_errno_ret));
    program code = enosys_preamble(profile);
    if (!context)
        return error_new("defaultAction: this kernel doesn't support it");
    int result = add_rules(context, profile) < 0 ? -1 : export_program(context, &code);
    seccomp_release(context);
    if (result == 0)
        *filter =
            seccomp_shrink((struct seccomp_program){.code = code.items, .length = code.count});
    return result;
}
