#include "container/detached.h"
#include "base/log.h"
#include "supervisor/limits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int replace(int *fd, const char *flag, const char *path, int mode)
{
    fd_close(fd);
    *fd = open(path, mode | O_NOCTTY | O_CLOEXEC, 0600);
    return *fd < 0 ? error_errno("--%s %s", flag, path) : 0;
}

/* A FIFO that is open for writing too never ends, so one writer may follow another. */
static int input_mode(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode) ? O_RDWR : O_RDONLY;
}

int detached_open(const struct detached_files *files, int stdio[3])
{
    const char *input = files->input ?: "/dev/null", *output = files->output ?: "/dev/null";

    if ((files->input || stdio[STDIN_FILENO] < 0) &&
        replace(&stdio[STDIN_FILENO], "input", input, input_mode(input)) < 0)
        return -1;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if ((files->output || stdio[fd] < 0) &&
            replace(&stdio[fd], "output", output, O_WRONLY | O_APPEND | O_CREAT) < 0)
            return -1;
    return 0;
}

int detached_run(struct container *container, const struct bundle *bundle,
                 const struct run_options *options, const int stdio[3])
{
    struct run_options detaching = *options;
    int own[] = {-1, -1, -1}, result = 0;

    detaching.create.launch.detach = true;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && result == 0; fd++)
        if ((own[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0 ||
            dup2(stdio[fd], fd) < 0)
            result = error_errno("redirect descriptor %d", fd);

    /* Warnings are for the caller, whose standard error is now elsewhere. */
    int diverted = log_divert_warnings(own[STDERR_FILENO]);
    if (diverted >= 0)
        log_divert_warnings(diverted);
    result =
        result < 0 ? container_discard(container) : container_run(container, bundle, &detaching);
    log_divert_warnings(diverted);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(own[fd], fd);
        fd_close(&own[fd]);
    }
    /* The supervisor's notice has gone where the caller is not looking. */
    if (result == 0 && container->stored.plan.unenforced.count)
        dprintf(STDERR_FILENO, "agentsbx: %s\n",
                limits_unenforced_notice(container->stored.plan.unenforced));
    return result;
}
