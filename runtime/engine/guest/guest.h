/* agentsbx-guest: the agent, which is PID 1 of a guest. It is static. Its first argument names the
 * isolation, whose main function sets the guest up and then gives each session a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* They return only on failure. `argv` starts at the isolation's name. */
int gvisor_guest(char **argv);
int microvm_guest(char **argv);

struct guest {
    /* A cgroup folder, of v2 or of v1's pids controller, that has the workload's limits. The
     * commands enter it, and the agent does not. */
    int cgroup;
    bool syncs; /* files are written back before a command's end is reported */
    /* The engine knows only one user, as id 0. A command sees that user under its own ids. */
    bool single_user;
    /* The cgroup counts all tasks but refuses only some forks, as gVisor's does beside other
     * hierarchies. So RLIMIT_NPROC enforces its limit, for each user. */
    bool limits_by_user;
};

/* Once the root, /proc and /dev/pts are the workload's. Blocks every signal, and returns a
 * descriptor that is readable when guest_reap has work. */
int guest_begin(const struct guest *guest);
/* Serves a session in a child, which keeps no other descriptor. The caller closes the socket. */
int guest_spawn_session(int socket);
/* Collects the children that have ended, and kills the command of a session that was killed. */
void guest_reap(void);
/* UINT64_MAX is no limit. */
int guest_limit_pids(int cgroup, uint64_t pids);
