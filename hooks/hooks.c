#include "hooks/hooks.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"

enum { QUOTED_BYTES = 400 };

static _Noreturn void become_hook(const struct oci_hook *hook, const struct hook_context *context,
                                  int input, int output)
{
    const char *bare[] = {hook->path, NULL};

    process_reset_signals();
    /* A group of its own, so that a timeout ends its children too. */
    if (setpgid(0, 0) == 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0 && (context->folder < 0 || fchdir(context->folder) == 0) &&
        fd_close_others(STDERR_FILENO + 1, NULL, 0) == 0)
        execve(hook->path, (char *const *)(hook->args.count ? hook->args.items : bare),
               hook->env.items ? (char *const *)hook->env.items : context->env);
    error_errno("execute");
    dprintf(STDERR_FILENO, "%s", error_message());
    _exit(127);
}

static int await(const struct oci_hook *hook, pid_t pid, int *status)
{
    int ended = 1;

    if (hook->timeout) {
        OWNED_FD int pidfd = process_pidfd(pid);
        int milliseconds = hook->timeout < INT_MAX / 1000 ? hook->timeout * 1000 : -1;

        ended = pidfd < 0 ? -1 : fd_wait_readable(pidfd, milliseconds);
    }
    if (ended <= 0) {
        kill(-pid, SIGKILL);
        kill(pid, SIGKILL);
    }
    if (process_reap(pid, status) < 0 || ended < 0)
        return -1;
    return ended ? 0 : error_new("ran past its timeout of %ds", hook->timeout);
}

static const char *last_words(int output)
{
    char *text = arena_alloc(QUOTED_BYTES + 1);
    off_t size = lseek(output, 0, SEEK_END);

    if (pread(output, text, QUOTED_BYTES, size > QUOTED_BYTES ? size - QUOTED_BYTES : 0) <= 0)
        return "";
    return arena_printf(": %s", text_trim(text));
}

static int run_hook(const struct oci_hook *hook, const struct hook_context *context)
{
    /* Files, not pipes: nothing blocks if it reads no input or leaves a child holding its output.
     */
    OWNED_FD int input = memfd_create("hook-input", MFD_CLOEXEC);
    OWNED_FD int output = memfd_create("hook-output", MFD_CLOEXEC);
    int status;

    if (input < 0 || output < 0 ||
        fd_write_all(input, context->state, strlen(context->state)) < 0 ||
        lseek(input, 0, SEEK_SET) < 0)
        return error_errno("prepare its input");
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("fork");
    if (pid == 0)
        become_hook(hook, context, input, output);
    if (await(hook, pid, &status) < 0)
        return -1;
    if (status != 0)
        return error_new("%s%s", process_describe_end("exit status", status), last_words(output));
    return 0;
}

int hooks_run(const char *stage, oci_hook_list hooks, const struct hook_context *context)
{
    FOR_EACH(hook, hooks)
        if (run_hook(hook, context) < 0)
            return error_wrap("error running %s hook #%td (%s)", stage, hook - hooks.items,
                              hook->path);
    return 0;
}
