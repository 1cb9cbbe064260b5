#include "oci/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <seccomp.h>

#include "base/error.h"
#include "base/text.h"

// clang-format off
#define NAMED(constant) {#constant, constant}

const struct word oci_seccomp_actions[] = {
    NAMED(SCMP_ACT_ALLOW), {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0)}, NAMED(SCMP_ACT_KILL),
    NAMED(SCMP_ACT_KILL_PROCESS), NAMED(SCMP_ACT_KILL_THREAD), NAMED(SCMP_ACT_LOG),
    NAMED(SCMP_ACT_NOTIFY), {"SCMP_ACT_TRACE", SCMP_ACT_TRACE(0)}, NAMED(SCMP_ACT_TRAP), {0}};

const struct word oci_seccomp_operators[] = {
    NAMED(SCMP_CMP_EQ), NAMED(SCMP_CMP_GE), NAMED(SCMP_CMP_GT), NAMED(SCMP_CMP_LE),
    NAMED(SCMP_CMP_LT), NAMED(SCMP_CMP_MASKED_EQ), NAMED(SCMP_CMP_NE), {0}};

const struct word oci_seccomp_architectures[] = {
    NAMED(SCMP_ARCH_AARCH64), NAMED(SCMP_ARCH_ARM), NAMED(SCMP_ARCH_MIPS), NAMED(SCMP_ARCH_MIPS64),
    NAMED(SCMP_ARCH_MIPS64N32), NAMED(SCMP_ARCH_MIPSEL), NAMED(SCMP_ARCH_MIPSEL64),
    NAMED(SCMP_ARCH_MIPSEL64N32), NAMED(SCMP_ARCH_PARISC), NAMED(SCMP_ARCH_PARISC64),
    NAMED(SCMP_ARCH_PPC), NAMED(SCMP_ARCH_PPC64), NAMED(SCMP_ARCH_PPC64LE),
    NAMED(SCMP_ARCH_RISCV64), NAMED(SCMP_ARCH_S390), NAMED(SCMP_ARCH_S390X), NAMED(SCMP_ARCH_X32),
    NAMED(SCMP_ARCH_X86), NAMED(SCMP_ARCH_X86_64),
    /* libseccomp names these from 2.6 on; its values are the kernel's. */
    {"SCMP_ARCH_LOONGARCH64", AUDIT_ARCH_LOONGARCH64}, {"SCMP_ARCH_M68K", AUDIT_ARCH_M68K},
    {"SCMP_ARCH_SH", AUDIT_ARCH_SHEL}, {"SCMP_ARCH_SHEB", AUDIT_ARCH_SH}, {0}};

const struct word oci_seccomp_flags[] = {
    NAMED(SECCOMP_FILTER_FLAG_TSYNC), NAMED(SECCOMP_FILTER_FLAG_LOG),
    NAMED(SECCOMP_FILTER_FLAG_SPEC_ALLOW), NAMED(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV), {0}};

#define ERRNO_RET AN_OPTIONAL(AN_INTEGER(uint64_t, 0, UINT16_MAX))

#define THIS struct oci_syscall_arg
static const struct schema syscall_arg = STRUCT(
    REQUIRED("index", index, AN_INTEGER(uint32_t, 0, 5)),
    REQUIRED("value", value, &schema_uint64),
    FIELD("valueTwo", value_two, &schema_uint64),
    REQUIRED("op", op, A_WORD(oci_seccomp_operators)));
#undef THIS

#define THIS struct oci_syscall_rule
static const struct schema syscall_rule = STRUCT(
    REQUIRED("names", names, &schema_strings),
    REQUIRED("action", action, A_WORD(oci_seccomp_actions)),
    FIELD("errnoRet", errno_ret, ERRNO_RET),
    FIELD("args", args, LIST_OF(&syscall_arg)));
#undef THIS

#define THIS struct oci_seccomp
const struct schema oci_seccomp_schema = STRUCT(
    REQUIRED("defaultAction", default_action, A_WORD(oci_seccomp_actions)),
    FIELD("defaultErrnoRet", default_errno_ret, ERRNO_RET),
    FIELD("architectures", architectures, LIST_OF(A_WORD(oci_seccomp_architectures))),
    FIELD("flags", flags, AN_OPTIONAL(FLAGS_OF(oci_seccomp_flags))),
    FIELD("listenerPath", listener_path, &schema_string),
    FIELD("listenerMetadata", listener_metadata, &schema_string),
    FIELD("syscalls", syscalls, LIST_OF(&syscall_rule)));
#undef THIS
// clang-format on

static bool takes_errno(uint32_t action)
{
    return action == SCMP_ACT_ERRNO(0) || action == SCMP_ACT_TRACE(0);
}

bool oci_seccomp_notifies(const struct oci_seccomp *seccomp)
{
    FOR_EACH(rule, seccomp->syscalls)
        if (rule->action == SCMP_ACT_NOTIFY)
            return true;
    return false;
}

int oci_seccomp_validate(const struct oci_seccomp *seccomp)
{
    if (seccomp->default_errno_ret.set && !takes_errno(seccomp->default_action))
        return error_new("defaultErrnoRet: goes only with SCMP_ACT_ERRNO or SCMP_ACT_TRACE");
    /* The listener is handed over with sendmsg, so nobody could answer for that call. */
    if (seccomp->default_action == SCMP_ACT_NOTIFY)
        return error_new("defaultAction: SCMP_ACT_NOTIFY cannot be the default: list the calls");
    FOR_EACH(rule, seccomp->syscalls) {
        size_t index = (size_t)(rule - seccomp->syscalls.items);

        if (rule->errno_ret.set && !takes_errno(rule->action))
            return error_new("syscalls[%zu].errnoRet: goes only with SCMP_ACT_ERRNO or "
                             "SCMP_ACT_TRACE",
                             index);
        if (rule->action == SCMP_ACT_NOTIFY && text_listed(rule->names, "sendmsg"))
            return error_new("syscalls[%zu]: SCMP_ACT_NOTIFY cannot be used for sendmsg", index);
    }
    if (oci_seccomp_notifies(seccomp) && text_empty(seccomp->listener_path))
        return error_new("listenerPath is missing: SCMP_ACT_NOTIFY needs it");
    return 0;
}
