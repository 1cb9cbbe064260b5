/* linux.seccomp. Actions, operators, architectures and flags hold libseccomp's and the kernel's
 * own values. */
#pragma once

#include "oci/schema.h"

struct oci_syscall_arg {
    uint32_t index, op;
    uint64_t value, value_two;
};

struct oci_syscall_rule {
    string_list names;
    uint32_t action; /* without its errno */
    optional_uint errno_ret;
    LIST(struct oci_syscall_arg) args;
};

struct oci_seccomp {
    uint32_t default_action;
    optional_uint default_errno_ret;
    LIST(uint32_t) architectures;
    OPTIONAL(uint32_t) flags;
    const char *listener_path, *listener_metadata;
    LIST(struct oci_syscall_rule) syscalls;
    /* Only in the policy's own. A call goes to the first rule that names it, and on from there
     * until one matches. Tests are masked comparisons of an argument's low half, actions hold their
     * errno, and the native architecture is listed. */
    bool ordered;
};

extern const struct schema oci_seccomp_schema;
extern const struct word oci_seccomp_actions[], oci_seccomp_operators[],
    oci_seccomp_architectures[], oci_seccomp_flags[];

int oci_seccomp_validate(const struct oci_seccomp *seccomp);
bool oci_seccomp_notifies(const struct oci_seccomp *seccomp);
