/* Where the gateway's processes run, and how little they may do there. */
#pragma once

/* Joins a network namespace, by way of the container's user namespace (or -1) where our own
 * privileges don't reach it. */
int confine_enter(int network, int user);

/* Gives up user, groups and capabilities, and all system calls but those that move bytes between
 * internet sockets: no file can be opened and no program run. The process dies with its parent. */
int confine_to_sockets(void);
