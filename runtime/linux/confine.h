/* How a forked process that will read hostile bytes gives up all that it could misuse. */
#pragma once

#include <seccomp.h>
#include <stddef.h>
#include <sys/types.h>

/* A system call to allow: only where `argument` holds, or with any as CONFINE_ANY(read). */
struct confine_call {
    int number;
    struct scmp_arg_cmp argument;
};
#define CONFINE_ANY(call) \
    { \
        .number = SCMP_SYS(call) \
    }

/* Becomes nobody (where there is such a user to become) with no capability, wipes the environment
 * from memory, and can no longer be dumped or traced. Then every system call fails with EPERM but
 * those listed and those of malloc, the clock and _exit. The process dies with its parent.
 * As root it needs CAP_SETUID and CAP_SETGID. Pointers from getenv are void afterwards. */
int confine_process(const struct confine_call *calls, size_t count);
/* The same as another user, who is also its group. */
int confine_process_as(uid_t user, const struct confine_call *calls, size_t count);
