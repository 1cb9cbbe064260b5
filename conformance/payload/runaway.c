#include <signal.h>
#include <sys/prctl.h>

#include "payload.h"

VERB(runaway, 1,
     "FORKS (prints ready; a child keeps forking and ending, so its pid is never known)")
{
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    signal(SIGCHLD, SIG_IGN);
    if (MUST(fork()) == 0) {
        puts("ready");
        for (long left = number(arguments[0]); left > 0; left--)
            if (fork() > 0)
                _exit(0);
    }
    for (;;)
        pause();
}
