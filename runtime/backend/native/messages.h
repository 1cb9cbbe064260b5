/* What the launcher and the process that it launches say to each other, through base/channel.h.
 * launcher.c has the table of the messages that each phase allows. */
#pragma once

#include "base/channel.h"

/* From the process. */
enum init_message {
    INIT_MAP_IDS,   /* it is in a new user namespace */
    INIT_FORKED,    /* value: the pid of the one that carries on, inside the pid namespace */
    INIT_USERS,     /* with its user namespace */
    INIT_OUTER,     /* with the network namespace that the config gives */
    INIT_INNER,     /* with the workload's isolated one */
    INIT_OPEN_PATH, /* text: a path that it may not open */
    INIT_IDMAP,     /* value: the index of a mount */
    INIT_LAYER,     /* with the top of the volumes */
    INIT_MOUNTED,   /* the root is built */
    INIT_TERMINAL,  /* with the master */
    INIT_LISTENER,  /* with a seccomp filter's listener. value: whether it is the policy's */
    INIT_READY,     /* all but the exec is done */
};

_Static_assert((int)INIT_READY < (int)CHANNEL_FAILED, "a message has the number of a failure");

/* From the launcher: each barrier that the process waits at, in order. value: its pid. */
enum barrier {
    BARRIER_ATTACHED,   /* systemd has put it in its cgroup */
    BARRIER_IDS_MAPPED, /* after INIT_MAP_IDS */
    BARRIER_LIMITED,    /* its pid is final, and the cgroup's limits are set */
    BARRIER_DESCRIPTOR, /* after INIT_OPEN_PATH or INIT_IDMAP, with the descriptor */
    BARRIER_HOOKS_RAN,  /* after INIT_MOUNTED, if there was anything to wait for */
    BARRIER_HANDED_OVER /* after INIT_READY: the supervisor and the engine have it */
};
