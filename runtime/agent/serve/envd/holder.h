/* A holder is the process that keeps one command's streams, so that the command outlives the
 * request that started it, and the server too. It ends with the command. Output that comes while
 * nobody is attached is discarded, and a listener that is slow holds the command up.
 *
 * Its folder has the socket PID.socket and the description PID.json, by the command's pid in the
 * sandbox. The socket is SOCK_SEQPACKET, and each message starts with its kind. A holder outlives
 * an upgrade, so the kinds keep their values. */
#pragma once

#include <sys/ioctl.h>

#include "agent/command.h"

#define HOLDER_SOCKET ".socket"
#define HOLDER_DESCRIPTION ".json"

enum { HOLDER_CHUNK = 32 << 10 };

enum holder_message {
    /* One request for each connection. Each is answered with its own kind. */
    HOLDER_PING = 'P',
    HOLDER_ATTACH = 'A',
    HOLDER_LEND_INPUT = 'I', /* the answer has the input or the terminal, unless it is closed */
    HOLDER_CLOSE_INPUT = 'C',

    /* To those who are attached. */
    HOLDER_STDOUT = 'o',
    HOLDER_STDERR = 'e',
    HOLDER_TERMINAL = 't',
    HOLDER_EXIT = 'x', /* one byte: the exit code */
};

struct holder_job {
    const char *sandbox;
    struct sandbox_command command;
    bool input, terminal;
    struct winsize size;
    struct json *description; /* gains "pid" and "execId" */
};

/* Returns once the command runs, with a socket that was attached from the start. */
int holder_start(int folder, const struct holder_job *job, uint64_t *pid);
/* Makes a request of the holder of `pid`, and returns the socket. `lent` may be NULL. */
int holder_ask(int folder, uint64_t pid, enum holder_message request, int *lent);
