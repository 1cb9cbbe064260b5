#include "linux/confine.h"

#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/list.h"
#include "base/nobody.h"
#include "base/process.h"

/* The block that execve filled and /proc/PID/environ shows. `environ` loses track of it at the
 * first setenv or clearenv, so its bounds are noted before main. */
static char *environment_start, *environment_end;

__attribute__((constructor)) static void find_environment(void)
{
    for (char **entry = environ; *entry; entry++) {
        /* The loader points GLIBC_TUNABLES at a copy of its own. */
        if (*entry < (char *)environ)
            continue;
        environment_start = environment_start ?: *entry;
        environment_end = *entry + strlen(*entry);
    }
}

static void wipe_environment(void)
{
    clearenv();
    if (environment_start)
        explicit_bzero(environment_start, (size_t)(environment_end - environment_start));
}

/* Without root on the host, there may be no other user to become. */
static int become(uid_t user)
{
    bool required = geteuid() == 0 && !process_in_user_namespace();

    if ((setgroups(0, NULL) < 0 || setresgid(user, user, user) < 0 ||
         setresuid(user, user, user) < 0) &&
        required)
        return error_errno("become user %u", user);
    return 0;
}

static int drop_capabilities(void)
{
    cap_t none = cap_init();
    int result = none ? cap_set_proc(none) : -1;

    cap_free(none);
    return result < 0 ? error_errno("drop capabilities") : 0;
}

/* These are also all that a sanitizer's run time cannot do without. */
static const struct confine_call basic_calls[] = {
    CONFINE_ANY(brk),          CONFINE_ANY(munmap),
    CONFINE_ANY(mremap),       CONFINE_ANY(madvise),
    CONFINE_ANY(getrandom),    CONFINE_ANY(clock_gettime),
    CONFINE_ANY(gettimeofday), CONFINE_ANY(rt_sigreturn),
    CONFINE_ANY(sigaltstack),  CONFINE_ANY(restart_syscall),
    CONFINE_ANY(exit_group),   {SCMP_SYS(mmap), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
};

static int allow(scmp_filter_ctx filter, const struct confine_call *calls, size_t count)
{
    int result = 0;

    for (const struct confine_call *call = calls; call < calls + count && !result; call++)
        result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call->number,
                                        call->argument.op != 0, &call->argument);
    return result;
}

static int load_filter(const struct confine_call *calls, size_t count)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? allow(filter, basic_calls, ARRAY_SIZE(basic_calls)) : -ENOMEM;

    result = result ?: allow(filter, calls, count);
    /* seccomp_load also sets no_new_privs. */
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -result;
    return result ? error_errno("load its system call filter") : 0;
}

int confine_process(const struct confine_call *calls, size_t count)
{
    return confine_process_as(NOBODY, calls, count);
}

int confine_process_as(uid_t user, const struct confine_call *calls, size_t count)
{
    wipe_environment();
    if (become(user) < 0 || drop_capabilities() < 0)
        return -1;
    /* A change of user resets PR_SET_DUMPABLE and PR_SET_PDEATHSIG, so they come after it. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_errno("prctl");
    return load_filter(calls, count);
}
