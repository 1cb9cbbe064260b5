/* reaper FOLDER COMMAND...
 * Runs the command and adopts every orphan below it, as an engine's shim does. The exit code of
 * each goes to FOLDER/exited/PID. A line "PID SECONDS" on the FIFO FOLDER/deadline says that a test
 * has begun: if it takes longer, all that it started is killed and FOLDER/timed-out appears. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "tool.h"

static int folder;

static void leave_note(const char *name, int value)
{
    int fd = MUST(openat(folder, "note", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));

    dprintf(fd, "%d\n", value);
    close(fd);
    MUST(renameat(folder, "note", folder, name));
}

static void kill_below(pid_t parent, pid_t spared)
{
    char path[64], word[16];

    snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, parent);
    FILE *children = fopen(path, "re");
    if (!children)
        return;
    while (fscanf(children, "%15s", word) == 1) {
        pid_t child = (pid_t)number(word);

        if (child != spared) {
            kill_below(child, 0);
            kill(child, SIGKILL);
        }
    }
    fclose(children);
}

/* Whether the command was among those that have ended. */
static bool reap(pid_t command, int *command_code)
{
    bool ended = false;
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        char name[32];

        snprintf(name, sizeof(name), "exited/%d", pid);
        leave_note(name, code);
        if (pid == command) {
            *command_code = code;
            ended = true;
        }
    }
    return ended;
}

/* Returns the test's pid. Zero seconds stop the timer. */
static pid_t set_deadline(int requests, int timer)
{
    char lines[4096] = "";
    char *end = lines;
    pid_t test = 0;

    MUST(read(requests, lines, sizeof(lines) - 1));
    while (*end) {
        test = (pid_t)strtol(end, &end, 10);
        long seconds = strtol(end, &end, 10);
        struct itimerspec when = {.it_value.tv_sec = seconds, .it_interval.tv_sec = seconds};

        MUST(timerfd_settime(timer, 0, &when, NULL));
        end += *end != '\0';
    }
    return test;
}

static int supervise(pid_t command, int signals, int requests)
{
    int timer = MUST(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    struct pollfd events[] = {{signals, POLLIN, 0}, {requests, POLLIN, 0}, {timer, POLLIN, 0}};
    struct signalfd_siginfo info;
    pid_t test = 0;
    int code = 1;

    while (!reap(command, &code)) {
        MUST(poll(events, 3, -1));
        if (events[0].revents) {
            MUST(read(signals, &info, sizeof(info)));
            if (info.ssi_signo != SIGCHLD)
                kill_below(getpid(), 0);
        } else if (events[1].revents) {
            test = set_deadline(requests, timer);
        } else {
            uint64_t ticks;

            MUST(read(timer, &ticks, sizeof(ticks)));
            leave_note("timed-out", test);
            kill_below(test, 0);
            kill_below(getpid(), command);
        }
    }
    return code;
}

int main(int argc, char **argv)
{
    sigset_t handled, before;

    if (argc < 3)
        errx(2, "usage: reaper FOLDER COMMAND...");
    folder = MUST(open(argv[1], O_DIRECTORY | O_CLOEXEC));
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    sigprocmask(SIG_BLOCK, &handled, &before);
    int requests = MUST(openat(folder, "deadline", O_RDWR | O_CLOEXEC));

    leave_note("reaper", getpid());
    pid_t command = MUST(fork());
    if (command == 0) {
        /* A shell starts background jobs with these ignored, and tests would inherit that. */
        signal(SIGINT, SIG_DFL);
        signal(SIGQUIT, SIG_DFL);
        signal(SIGPIPE, SIG_DFL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        MUST(execvp(argv[2], argv + 2));
    }

    int code = supervise(command, MUST(signalfd(-1, &handled, SFD_CLOEXEC)), requests);
    /* A frozen process outlasts SIGKILL, so this wait is bounded. */
    alarm(20);
    do
        kill_below(getpid(), 0);
    while (wait(NULL) > 0);
    return code;
}
