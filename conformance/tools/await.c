/* await exit PID... | file PATH | text PATH STRING
 * Waits for an event, and fails after AWAIT_SECONDS (default 30). */
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "tool.h"

static int timer;

static bool readable_in_time(int fd)
{
    struct pollfd events[] = {{fd, POLLIN, 0}, {timer, POLLIN, 0}};

    MUST(poll(events, 2, -1));
    return events[0].revents != 0;
}

static void await_exit(const char *pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, (pid_t)number(pid), 0);

    /* A process that is being reaped gives one of the other two, by the kernel's version. */
    if (pidfd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
        return;
    if (!readable_in_time(MUST(pidfd)))
        errx(1, "process %s has not ended", pid);
    close(pidfd);
}

static bool file_holds(const char *path, const char *text)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return false;
    if (!*text || status.st_size == 0)
        return !*text;

    size_t size = (size_t)status.st_size;
    int fd = MUST(open(path, O_RDONLY | O_CLOEXEC));
    void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        err(1, "map %s", path);
    bool found = memmem(bytes, size, text, strlen(text)) != NULL;
    munmap(bytes, size);
    close(fd);
    return found;
}

static void await_text(const char *path, const char *text)
{
    int changes = MUST(inotify_init1(IN_CLOEXEC));
    char folder[4096], events[4096];

    snprintf(folder, sizeof(folder), "%s", path);
    MUST(inotify_add_watch(changes, dirname(folder), IN_CREATE | IN_MODIFY | IN_MOVED_TO));
    while (!file_holds(path, text)) {
        if (!readable_in_time(changes))
            errx(1, *text ? "%s never held: %s" : "%s never appeared%s", path, text);
        MUST(read(changes, events, sizeof(events)));
    }
}

int main(int argc, char **argv)
{
    const char *seconds = getenv("AWAIT_SECONDS");
    struct itimerspec when = {.it_value.tv_sec = seconds ? number(seconds) : 30};

    timer = MUST(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    MUST(timerfd_settime(timer, 0, &when, NULL));
    if (argc >= 3 && strcmp(argv[1], "exit") == 0) {
        for (char **pid = argv + 2; *pid; pid++)
            await_exit(*pid);
    } else if (argc == 3 && strcmp(argv[1], "file") == 0) {
        await_text(argv[2], "");
    } else if (argc == 4 && strcmp(argv[1], "text") == 0) {
        await_text(argv[2], argv[3]);
    } else {
        errx(2, "usage: await exit PID... | file PATH | text PATH STRING");
    }
    return 0;
}
