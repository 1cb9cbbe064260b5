/* A container as a systemd service: socket activation and NOTIFY_SOCKET. */
#pragma once

#include "container/container.h"

/* How many sockets systemd passed us, from descriptor 3 up. */
int activation_count(void);
/* Tells the process of them, and then which pid they are meant for. */
string_list activation_announce(string_list env);
string_list activation_address(string_list env, pid_t pid);

/* If we have a NOTIFY_SOCKET, gives the container one of its own. */
int notify_add(struct container *container);
/* Before the start. `socket` is -1 if there is nothing to pass on. */
int notify_listen(const struct container *container, int *socket);
/* Takes one message. 1 if it was READY=1, which is passed on with the service's main pid. */
int notify_forward(int socket, pid_t main_pid);
