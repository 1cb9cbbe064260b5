#include "linux/seccomp.h"

#include <linux/seccomp.h> // NOLINT(readability-duplicate-include)
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "linux/seccomp_cache.h"

static uint32_t load_flags(const struct oci_seccomp *profile)
{
    /* The default is runc's. With one thread there is nothing for TSYNC to do. */
    uint32_t flags = profile->flags.set ? profile->flags.value : SECCOMP_FILTER_FLAG_SPEC_ALLOW;

    flags &= ~(uint32_t)SECCOMP_FILTER_FLAG_TSYNC;
    if (!oci_seccomp_notifies(profile))
        return flags & ~(uint32_t)SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    /* Our own listener acts for the caller, so a signal must not make the call start again. */
    if (profile->ordered && seccomp_flag_supported(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV))
        flags |= SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    return flags | SECCOMP_FILTER_FLAG_NEW_LISTENER;
}

int seccomp_program_prepare(const struct oci_seccomp *profile, const char *cache,
                            struct seccomp_program *filter)
{
    *filter = (struct seccomp_program){0};
    if (!profile)
        return 0;
    if (!seccomp_cache_get(cache, profile, filter)) {
        if (seccomp_program_compile(profile, filter) < 0)
            return error_wrap("linux.seccomp");
        seccomp_cache_put(cache, profile, filter);
    }
    filter->flags = load_flags(profile);
    return 0;
}

bool seccomp_program_notifies(const struct seccomp_program *filter)
{
    return filter->flags & SECCOMP_FILTER_FLAG_NEW_LISTENER;
}

int seccomp_program_load(const struct seccomp_program *filter, int *listener)
{
    struct sock_fprog program = {(uint16_t)filter->length, filter->code};

    *listener = -1;
    if (!filter->code)
        return 0;
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, filter->flags, &program);
    if (result < 0)
        return error_errno("load the seccomp filter");
    if (seccomp_program_notifies(filter))
        *listener = (int)result;
    return 0;
}

bool seccomp_flag_supported(uint32_t flag)
{
    if (flag == SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        flag |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
    /* The kernel checks the flags before it reads the program. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flag, NULL) < 0 && errno == EFAULT;
}
