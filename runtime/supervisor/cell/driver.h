/* The connection to a driver: the process in a sandbox that listens for one context's cells. */
#pragma once

#include "base/process.h"

struct driver {
    int root, socket, pidfd; /* or -1 */
    pid_t pid;
    const char *name; /* of its files */
    bool in_guest;    /* so it has no pid of ours, and is reached through the launcher */
};

/* 1 once connected, or 0 if none listens. `keeper` is a pidfd of `init`. Close it in any case. */
int driver_connect(struct driver *driver, pid_t init, int keeper, bool in_guest,
                   const char *language, const char *context);
/* Signals its process group, which holds the interpreter and the cells' children. */
void driver_signal(const struct driver *driver, int signal);
/* Kills that group, and waits for the driver to go. */
void driver_kill(const struct driver *driver);
/* Removes its files, so that the next driver does not report a loss. */
void driver_forget(const struct driver *driver);
void driver_close(struct driver *driver);
