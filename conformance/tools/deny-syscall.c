/* deny-syscall NAME[:ERRNO[:INDEX:MASK]][,...] COMMAND...
 * Runs the command as on an older kernel: the calls fail with ENOSYS or the given errno, always, or
 * only when the argument at INDEX has the bits of MASK. */
#include <seccomp.h>

#include "tool.h"

static void deny(scmp_filter_ctx filter, char *rule)
{
    const char *name = strsep(&rule, ":");
    const char *error = strsep(&rule, ":");
    const char *index = strsep(&rule, ":");
    uint32_t action = SCMP_ACT_ERRNO(error ? number(error) : ENOSYS);
    uint64_t mask = rule ? (uint64_t)number(rule) : 0;
    struct scmp_arg_cmp has_bits = {index ? (unsigned)number(index) : 0, SCMP_CMP_MASKED_EQ, mask,
                                    mask};
    int call = seccomp_syscall_resolve_name(name);

    if (seccomp_rule_add_array(filter, action, call, index ? 1 : 0, &has_bits) < 0)
        errx(2, "cannot deny %s", name);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: deny-syscall NAME[:ERRNO[:INDEX:MASK]][,...] COMMAND...");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    /* Root can load a filter without no_new_privs, which the container would inherit. */
    MUST(seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, geteuid() != 0));
    for (char *rules = argv[1]; rules;)
        deny(filter, strsep(&rules, ","));
    MUST(seccomp_load(filter));
    return MUST(execvp(argv[2], argv + 2));
}
