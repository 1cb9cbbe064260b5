/* How a launcher tells the supervisor and the keeper what happened. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/launcher/launcher.h"

void launcher_report(const struct engine_job *job, enum engine_kind kind, uint64_t value,
                     const char *text)
{
    struct engine_report report = {.kind = kind, .value = value};

    snprintf(report.text, sizeof(report.text), "%s", text ?: "");
    send((int)job->reports, &report, sizeof(report), MSG_NOSIGNAL);
}

void launcher_die(int number)
{
    sigset_t one;

    /* The core would be ours, not the command's. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    /* A guest may name any signal, and one that stops us would leave the sandbox hanging. */
    if (number != SIGSTOP && number != SIGTSTP && number != SIGTTIN && number != SIGTTOU) {
        kill(getpid(), number);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
    }
    _exit(128 + number);
}
