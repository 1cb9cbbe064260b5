#include "hooks/violation.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

/* As a shell has it. */
enum { NOT_RUN = 127 };

static _Noreturn void execute(const char *program, const char *input)
{
    const char *const arguments[] = {program, NULL};
    const char *const environment[] = {
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", NULL};
    int file = memfd_create("violation", MFD_CLOEXEC);

    setpgid(0, 0);
    process_reset_signals();
    if (fd_write_all(file, input, strlen(input)) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
        dup2(file, STDIN_FILENO) >= 0)
        execve(program, (char *const *)arguments, (char *const *)environment);
    _exit(NOT_RUN);
}

/* How it failed, or NULL. */
static const char *attend(const char *program, const char *input)
{
    int status;

    if (setsid() < 0 || fd_detach_stdio() < 0 || fd_close_others(STDERR_FILENO + 1, NULL, 0) < 0)
        return error_message();
    prctl(PR_SET_NAME, "agentsbx-hook");
    pid_t hook = fork();
    if (hook == 0)
        execute(program, input);
    if (hook < 0)
        return "no process could be made for it";

    OWNED_FD int ended = process_pidfd(hook);
    bool in_time = fd_wait_readable(ended, VIOLATION_HOOK_SECONDS * 1000) > 0;
    /* Not yet reaped, so its pid can mean nothing else. */
    kill(-hook, SIGKILL);
    kill(hook, SIGKILL);
    if (process_reap(hook, &status) < 0 || !in_time)
        return "timed out";
    return status ? process_describe_end("exit code", status) : NULL;
}

void violation_hook_start(const char *program, const char *input, violation_hook_failed *failed,
                          const void *context)
{
    pid_t parent = fork();

    if (parent > 0)
        process_reap(parent, &(int){0});
    if (parent != 0)
        return;
    const char *how = fork() == 0 ? attend(program, input) : NULL;

    if (how)
        failed(context, how);
    _exit(0);
}
