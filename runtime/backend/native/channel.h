/* What the runtime and the process that it launches say to each other, in the order below. */
#pragma once

#include <limits.h>
#include <stdint.h>

enum channel_kind {
    /* From the process. "Waits" means for CHANNEL_PROCEED. */
    CHANNEL_MAP_IDS,   /* it is in a new user namespace. Waits */
    CHANNEL_FORKED,    /* value: the pid of the one that carries on, inside the pid namespace */
    CHANNEL_USERS,     /* from the keeper, with its user namespace */
    CHANNEL_OUTER,     /* from the keeper, with its network namespace */
    CHANNEL_INNER,     /* with the workload's network namespace */
    CHANNEL_OPEN_PATH, /* text: a path that it may not open. Waits for the descriptor */
    CHANNEL_IDMAP,     /* value: the index of a mount. Waits for the descriptor */
    CHANNEL_LAYER,     /* with the writable layer of an ephemeral root */
    CHANNEL_MOUNTED,   /* the root is built. Waits if there is anything to wait for */
    CHANNEL_TERMINAL,  /* with the master */
    CHANNEL_LISTENER,  /* with the descriptor for seccomp notifications */
    CHANNEL_READY,     /* all but the exec is done. Waits */
    CHANNEL_FAILED,    /* value: the errno. text: the error */
    CHANNEL_CLOSED,    /* not sent: the other end has gone, or executed its program */
    /* From the runtime. */
    CHANNEL_PROCEED, /* value: the container's pid, once known */
};

struct channel_message {
    uint32_t kind;
    int32_t value;
    char text[PATH_MAX];
};

/* Without a descriptor (-1, or NULL) these are a plain write and read, which is all that a seccomp
 * profile need allow. `text` may be NULL. */
int channel_send(int channel, enum channel_kind kind, int value, const char *text, int fd);
/* A CHANNEL_FAILED comes back as that error. */
int channel_receive(int channel, struct channel_message *message, int *fd);
/* Sends the current error. */
void channel_fail(int channel);
