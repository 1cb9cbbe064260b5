#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/task.h"
#include "cli/command.h"
#include "record/history.h"
#include "record/store.h"

static const char *exec_id;
static bool follow;

static const struct flag flags[] = {
    {"exec", .text = &exec_id, .value_name = "EXEC", .help = "that of an `exec --background`"},
    {"follow", 'f', .on = &follow, .help = "go on printing until the command has ended"},
    {0},
};

/* Prints from `offset` to the present end, and moves `offset` there. */
static int print_new(int log, off_t *offset)
{
    static char bytes[64 << 10];

    for (off_t dropped = 0;;) {
        ssize_t size = pread(log, bytes, sizeof(bytes), *offset);
        /* Asked after the read, since the supervisor may have freed those bytes during it. */
        off_t end = lseek(log, 0, SEEK_END), oldest = end - RECORD_LOG_LIMIT;

        if (size < 0 || end < 0)
            return error_errno("read the log");
        if (*offset > end) {
            *offset = 0;
        } else if (*offset < oldest) {
            dropped += oldest - *offset;
            *offset = oldest;
        } else {
            if (dropped)
                dprintf(STDOUT_FILENO, "%s[agentsbx: %jd bytes dropped]\n",
                        *offset > dropped ? "\n" : "", (intmax_t)dropped);
            if (size == 0)
                return 0;
            if (fd_write_all(STDOUT_FILENO, bytes, (size_t)size) < 0)
                return error_wrap("standard output");
            *offset += size;
            dropped = 0;
        }
    }
}

/* A lock cannot be polled, so a child waits for the supervisor's to go. */
static int await_writer(void *path)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    OWNED_FD int log = fd_detach_stdio() < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
    return log < 0 || flock(log, LOCK_EX) < 0 ? error_errno("wait for the command's end") : 0;
}

static int print_until_end(int log)
{
    OWNED_FD int changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct task waiter;
    off_t offset = 0;
    char events[4096];

    if (changes < 0 || inotify_add_watch(changes, fd_path(log, NULL), IN_MODIFY) < 0)
        return error_errno("watch the log (see fs.inotify.max_user_instances)");
    if (task_start(&waiter, await_writer, (void *)fd_path(log, NULL)) < 0)
        return -1;

    struct pollfd watched[] = {{waiter.report, POLLIN, 0}, {changes, POLLIN, 0}};
    while (print_new(log, &offset) == 0) {
        if (watched[0].revents)
            return task_finish(&waiter);
        if (poll(watched, ARRAY_SIZE(watched), -1) < 0 ||
            (watched[1].revents && read(changes, events, sizeof(events)) < 0))
            return error_errno("watch the log");
    }
    return -1;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct history history;

    if (history_find(runtime->records, arguments.items[0], &history) < 0 ||
        (exec_id && !history_exec(&history, exec_id, false) && error_number() == ENOENT))
        return -1;

    const char *path = record_log_path(history.folder, exec_id);
    OWNED_FD int log = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (log < 0 && errno == ENOENT)
        return error_new(
            "no output of %s is kept: only `exec --background`, and `try --detach` or `fork` "
            "without --output, keep theirs",
            exec_id ?: history.id);
    if (log < 0)
        return error_errno("open %s", path);
    /* As with cat, `logs | head` ends quietly. */
    signal(SIGPIPE, SIG_DFL);
    return follow ? print_until_end(log) : print_new(log, &(off_t){0});
}

const struct command command_logs = {
    .name = "logs",
    .usage = "ID",
    .summary = "print the output of a command that runs, or ran, in the background",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
