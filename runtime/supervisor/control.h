/* How commands, and other supervisors, talk to a supervisor. Each has a datagram socket in its
 * container's state folder, named after its process. An answer comes on a socket sent along. */
#pragma once

#include "base/fd.h"
#include "base/list.h"
#include "base/process.h"

/* Running supervisors outlive an upgrade, so these numbers and the layout below never change. */
enum control_kind {
    CONTROL_DONE = 0,
    CONTROL_FAILED = 1, /* value: the errno. text: the error */
    CONTROL_START = 2,
    CONTROL_KILL = 3,        /* answered at once; the keeper exits when the output is written */
    CONTROL_SIGNAL = 4,      /* value: one that the keeper cannot catch and so cannot forward */
    CONTROL_SIGNAL_ALL = 60, /* value: one for every process of a guest */
    CONTROL_PAUSED = 5,
    CONTROL_RESUMED = 6,
    CONTROL_NETWORK = 7, /* answered with the outer namespace, and the inner one if any */
    CONTROL_NOTICE = 8,  /* key, detail and text. value: the end_reason if it ends the sandbox */
    CONTROL_RELOAD = 13, /* `update` has changed the stored plan */
    CONTROL_UPDATE = 14, /* `update --set` has. Answered once the change holds */
    /* value: the inner namespace's inode. Both fail for any other namespace. */
    CONTROL_HAS_GATEWAY = 15,  /* fails unless it has the gateway, or will start it */
    CONTROL_TAKE_GATEWAY = 16, /* a struct gateway's descriptors wait in the answer's socket */
    /* Of a container with an ephemeral root. */
    CONTROL_LAYER = 10, /* answered with the layer, and the user namespace if any */
    CONTROL_GUARD = 11, /* answered with a pipe: closed with nothing written, it resumes */
    CONTROL_STDIO = 12, /* answered with the engine's three streams, while it has them */
    /* From an exec that ends. Answered with a pipe if a measurement of `disk` is under way. */
    CONTROL_DISK = 40,
    CONTROL_SAMPLE = 41,     /* read the counters of `memory` and `pids` now */
    CONTROL_SETID_MADE = 50, /* by an exec, so the binds need a whole sweep at the end */
    /* From a container that joins the network namespace. text: a credential's name. The one that
     * runs the proxy answers with its authority, and in a pod with the file to write that value to.
     */
    CONTROL_CREDENTIAL = 90,
    /* For checkpoints and snapshots. The first two are answered with a socket. */
    CONTROL_BUDGET = 30,       /* it holds a struct budget */
    CONTROL_HOLD = 31,         /* the clock stands until it closes; it hangs up at the end */
    CONTROL_CHECKPOINTED = 32, /* ends the command, whose processes CRIU is about to kill */
    /* Only from the command that spawned it, before the start. Each comes with a descriptor. */
    CONTROL_SET_TERMINAL = 20,
    CONTROL_SET_OUTER = 21,
    CONTROL_SET_INNER = 22,
    CONTROL_SET_USERS = 23,
    CONTROL_SET_KEEPER = 24, /* value: its pid. Answered with the engine's end of the terminal */
    CONTROL_SET_LAYER = 25,
    CONTROL_SET_ENGINE = 61,   /* see engine_protocol.h */
    CONTROL_SET_LISTENER = 51, /* of the policy's seccomp filter */
};

/* Values of CONTROL_KILL: from `delete`, and for a persistent sandbox that goes to sleep. */
enum { KILL_FOR_DELETE = 1, KILL_TO_SUSPEND, KILL_AT_TIMEOUT };

/* A value of CONTROL_UPDATE, which the container's own supervisor then passes over. */
enum { UPDATE_FOR_EXECS = 1 };

struct control_message {
    uint32_t kind;
    int32_t value;
    char key[32], detail[288], text[1024];
};

#define CONTROL(...) ((struct control_message){.kind = __VA_ARGS__})

/* The link in a state folder to a folder of links to all containers in its network namespace. */
#define CONTROL_SHARED_NETNS "network"

#define CONTROL_SOCKET_PREFIX "supervisor."

const char *control_socket_name(struct process_id supervisor);

/* A CONTROL_NOTICE. Text that is too long is cut. */
struct control_message control_notice(const char *key, const char *detail, const char *text);

/* The two ends of an answer. A result of -1 sends the current error. */
int control_answer(int socket, int result, const int *fds, size_t count);
int control_await_answer(int socket, int milliseconds, int *fds, size_t count);
/* 1 for a message, 0 if the peer is gone. Its strings are terminated. */
int control_receive(int socket, struct control_message *message, int *fds, size_t count);
