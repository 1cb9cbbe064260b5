/* A container as a systemd service: NOTIFY_SOCKET. */
#pragma once

#include "container/container.h"

/* If we have a NOTIFY_SOCKET, gives the container one of its own. */
int notify_add(struct container *container);
/* Before the start. `socket` is -1 if there is nothing to pass on. */
int notify_listen(const struct container *container, int *socket);
/* Takes one message. 1 if it was READY=1, which is passed on with the service's main pid. */
int notify_forward(int socket, pid_t main_pid);
