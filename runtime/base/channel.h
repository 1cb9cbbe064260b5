/* Messages between a parent and a child that is on its way to an exec. Each user numbers its own
 * kinds below CHANNEL_FAILED. */
#pragma once

#include <limits.h>
#include <stdint.h>

enum {
    /* value: the errno. text: the error. A container that an older release created sends this
     * number to a newer `start`, so it never changes. */
    CHANNEL_FAILED = 12,
    CHANNEL_CLOSED, /* not sent: the other end has gone, or executed its program */
};

struct channel_message {
    uint32_t kind;
    int32_t value;
    char text[PATH_MAX];
};

/* Without a descriptor (-1, or NULL) these are a plain write and read, which is all that a seccomp
 * profile need allow. `text` may be NULL. */
int channel_send(int channel, uint32_t kind, int value, const char *text, int fd);
/* A CHANNEL_FAILED comes back as that error. */
int channel_receive(int channel, struct channel_message *message, int *fd);
/* Sends the current error. */
void channel_fail(int channel);
