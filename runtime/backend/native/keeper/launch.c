#include "backend/native/keeper/launch.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"
#include "linux/credentials.h"
#include "linux/seal.h"

__asm__(".pushsection .rodata\n"
        "keeper_program: .incbin \"" KEEPER_PROGRAM "\"\n"
        "keeper_program_end:\n"
        ".popsection\n");
extern const char keeper_program[] __attribute__((visibility("hidden")));
extern const char keeper_program_end[] __attribute__((visibility("hidden")));

pid_t keeper_fork(void)
{
    sigset_t all;

    /* Blocked from before the fork, so that the keeper misses none. */
    sigfillset(&all);
    if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 || setsid() < 0 || chdir("/") < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        return error_errno("prepare the keeper");
    return process_clone(CLONE_FS, NULL);
}

static int drop_privileges(void)
{
    /* It must signal a workload of any user. */
    const uint64_t kill_only = UINT64_C(1) << CAP_KILL;
    const struct capability_sets sets = {kill_only, kill_only, .permitted = kill_only};

    if (credentials_apply(&(struct oci_user){.uid = geteuid(), .gid = getegid()}, &sets) < 0)
        return -1;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? error_errno("set no_new_privs") : 0;
}

int keeper_become(struct keeper_pipes pipes, pid_t workload, int errors)
{
    /* The kernel keeps a program that cannot be read non-dumpable from its first instruction. */
    size_t size = (uintptr_t)keeper_program_end - (uintptr_t)keeper_program;
    OWNED_FD int program = seal_program("agentsbx-keeper", keeper_program, size, 0111);
    int pid_holder = eventfd((unsigned)workload, EFD_CLOEXEC);
    const int kept[] = {program, errors};

    if (program < 0)
        return -1;
    if (pid_holder < 0 || dup2(pipes.orders, KEEPER_ORDERS) < 0 ||
        dup2(pipes.reports, KEEPER_REPORTS) < 0 || dup2(pid_holder, KEEPER_WORKLOAD) < 0)
        return error_errno("give the keeper its descriptors");
    if (fd_close_others(KEEPER_WORKLOAD + 1, kept, ARRAY_SIZE(kept)) < 0 || drop_privileges() < 0)
        return -1;
    fexecve(program, (char *[]){"agentsbx-keeper", NULL}, (char *[]){NULL});
    return error_errno("execute the keeper");
}
