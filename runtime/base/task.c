#include "base/task.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

int task_start(struct task *task, int (*work)(void *context), void *context)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("make a pipe");
    OWNED_FD int reading = ends[0];
    OWNED_FD int writing = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("start a process");
    if (pid > 0) {
        *task = (struct task){pid, fd_take(&reading)};
        return 0;
    }
    if (work(context) == 0)
        _exit(0);

    struct error cause = error_save();
    fd_write_all(writing, &cause, sizeof(cause));
    _exit(1);
}

int task_finish(struct task *task)
{
    OWNED_FD int report = fd_take(&task->report);
    struct error cause;
    int status;

    if (process_reap(task->pid, &status) < 0)
        return -1;
    if (status == 0)
        return 0;
    if (read(report, &cause, sizeof(cause)) != sizeof(cause))
        return error_new("a child process %s", process_describe_end("ended with code", status));
    error_restore(&cause);
    return -1;
}
