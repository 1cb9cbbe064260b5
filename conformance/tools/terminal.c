/* terminal --socket PATH STEP...       receives a terminal, as an engine's console socket does
 * terminal STEP... -- COMMAND...       runs the command on a new one, and exits as it did
 * Copies what the terminal shows to standard output until it closes, and takes the steps in order:
 * expect=TEXT (waits for it), send=TEXT, size=ROWSxCOLUMNS, hangup, and winch-until=TEXT, which
 * waits as expect does and repeats SIGWINCH after each quiet second. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "tool.h"

static char unmatched[1 << 17];
static size_t unmatched_size;

static bool show_more(int master)
{
    const size_t half = sizeof(unmatched) / 2;

    if (unmatched_size > half) {
        memmove(unmatched, unmatched + unmatched_size - half, half);
        unmatched_size = half;
    }
    ssize_t size = read(master, unmatched + unmatched_size, half);
    if (size <= 0)
        return false;
    write_all(STDOUT_FILENO, unmatched + unmatched_size, (size_t)size);
    unmatched_size += (size_t)size;
    return true;
}

static void expect(int master, const char *text, bool winch)
{
    const char *found;

    while (!(found = memmem(unmatched, unmatched_size, text, strlen(text)))) {
        if (winch && poll(&(struct pollfd){master, POLLIN, 0}, 1, 1000) == 0)
            MUST(killpg(MUST(tcgetpgrp(master)), SIGWINCH));
        else if (!show_more(master))
            errx(1, "the terminal closed before it showed: %s", text);
    }
    found += strlen(text);
    unmatched_size -= (size_t)(found - unmatched);
    memmove(unmatched, found, unmatched_size);
}

static struct winsize parse_size(const char *text)
{
    char *columns;
    unsigned short rows = (unsigned short)strtoul(text, &columns, 10);

    return (struct winsize){.ws_row = rows, .ws_col = (unsigned short)number(columns + 1)};
}

static void converse(int master, char **steps)
{
    for (; *steps; steps++) {
        if (strncmp(*steps, "expect=", 7) == 0) {
            expect(master, *steps + 7, false);
        } else if (strncmp(*steps, "winch-until=", 12) == 0) {
            expect(master, *steps + 12, true);
        } else if (strncmp(*steps, "send=", 5) == 0) {
            write_all(master, *steps + 5, strlen(*steps + 5));
        } else if (strncmp(*steps, "size=", 5) == 0) {
            struct winsize size = parse_size(*steps + 5);

            MUST(ioctl(master, TIOCSWINSZ, &size));
        } else if (strcmp(*steps, "hangup") == 0) {
            close(master);
            return;
        } else {
            errx(2, "unknown step: %s", *steps);
        }
    }
    while (show_more(master))
        continue;
}

static int run_on_terminal(char **steps, char **command)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    int master, status;
    pid_t child = MUST(forkpty(&master, NULL, NULL, &size));

    if (child == 0)
        MUST(execvp(command[0], command));
    converse(master, steps);
    MUST(waitpid(child, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], "--socket") == 0) {
        char name[256];
        int connection = MUST(accept(unix_server(argv[2], SOCK_STREAM), NULL, NULL));

        converse(receive_fd(connection, name, sizeof(name)), argv + 3);
        return 0;
    }
    for (int at = 1; at + 1 < argc; at++) {
        if (strcmp(argv[at], "--") == 0) {
            argv[at] = NULL;
            return run_on_terminal(argv + 1, argv + at + 1);
        }
    }
    errx(2, "usage: terminal --socket PATH STEP... | terminal STEP... -- COMMAND...");
}
