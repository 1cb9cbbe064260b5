/* Compiles a profile whose rules hold in order, which libseccomp cannot do. The program is a plain
 * list, and seccomp_shrink makes a tree of it. */
#include <endian.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "linux/seccomp_shrink.h"

enum { NUMBERS = 512, ARM_OWN_CALLS = 0xf0000, ARM_OWN_COUNT = 8 };
enum { LOW_HALF = BYTE_ORDER == BIG_ENDIAN ? sizeof(uint32_t) : 0 };

typedef LIST(struct sock_filter) program;

#define EMIT(code, operation, operand, yes, no) \
    LIST_APPEND(*(code), (struct sock_filter){operation, yes, no, (uint32_t)(operand)})
#define EMIT_LOAD(code, offset) EMIT(code, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
#define EMIT_SKIP_UNLESS(code, value, steps) EMIT(code, BPF_JMP | BPF_JEQ | BPF_K, value, 0, steps)

/* By number, since libseccomp gives x86's socket calls none by name. */
static const struct oci_syscall_rule *first_rule(const struct oci_seccomp *profile,
                                                 uint32_t architecture, int number)
{
    char *name = seccomp_syscall_resolve_num_arch(architecture, number);
    const struct oci_syscall_rule *found = NULL;

    FOR_EACH(rule, profile->syscalls)
        if (name && !found && text_listed(rule->names, name))
            found = rule;
    free(name);
    return found;
}

/* Each call's jump holds the index of its rule, until link_jumps. */
static void emit_calls(program *code, const struct oci_seccomp *profile, uint32_t architecture,
                       int first, int count)
{
    for (int number = first; number < first + count; number++) {
        const struct oci_syscall_rule *rule = first_rule(profile, architecture, number);

        if (!rule)
            continue;
        EMIT_SKIP_UNLESS(code, number, 1);
        EMIT(code, BPF_JMP | BPF_JA, rule - profile->syscalls.items, 0, 0);
    }
}

static void emit_rule(program *code, const struct oci_syscall_rule *rule)
{
    enum { STEPS_PER_TEST = 3 };
    size_t left = rule->args.count;

    FOR_EACH(test, rule->args) {
        EMIT_LOAD(code, offsetof(struct seccomp_data, args[test->index]) + LOW_HALF);
        EMIT(code, BPF_ALU | BPF_AND | BPF_K, test->value, 0, 0);
        EMIT_SKIP_UNLESS(code, test->value_two, --left * STEPS_PER_TEST + 1);
    }
    EMIT(code, BPF_RET | BPF_K, rule->action, 0, 0);
}

static void link_jumps(program code, const size_t *starts)
{
    FOR_EACH(step, code)
        if (step->code == (BPF_JMP | BPF_JA))
            step->k = starts[step->k] - (step - code.items) - 1;
}

struct seccomp_program seccomp_compile_ordered(const struct oci_seccomp *profile)
{
    size_t rules = profile->syscalls.count, count = profile->architectures.count;
    size_t *starts = arena_array(rules + count, sizeof(*starts));
    program code = {0};

    EMIT_LOAD(&code, offsetof(struct seccomp_data, arch));
    for (size_t i = 0; i < count; i++) {
        EMIT_SKIP_UNLESS(&code, profile->architectures.items[i], 1);
        EMIT(&code, BPF_JMP | BPF_JA, rules + i, 0, 0);
    }
    EMIT(&code, BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS, 0, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t architecture = profile->architectures.items[i];

        starts[rules + i] = code.count;
        EMIT_LOAD(&code, offsetof(struct seccomp_data, nr));
        /* Beyond the architectures' own ranges lie x32's calls, under the same `arch`. */
        EMIT(&code, BPF_JMP | BPF_JGE | BPF_K, ARM_OWN_CALLS + ARM_OWN_COUNT, 0, 1);
        EMIT(&code, BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS), 0, 0);
        emit_calls(&code, profile, architecture, 0, NUMBERS);
        emit_calls(&code, profile, architecture, ARM_OWN_CALLS, ARM_OWN_COUNT);
        EMIT(&code, BPF_RET | BPF_K, profile->default_action, 0, 0);
    }
    for (size_t i = 0; i < rules; i++) {
        starts[i] = code.count;
        emit_rule(&code, &profile->syscalls.items[i]);
    }
    link_jumps(code, starts);
    return seccomp_shrink((struct seccomp_program){.code = code.items, .length = code.count});
}
