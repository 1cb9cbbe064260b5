/* Keeps a sandbox from leaving traps in the host's folders: set-id files, and files that the host's
 * tools would run unasked. plan.h has the rules, and policy/seccomp.c the calls that come here. */
#pragma once

#include "base/loop.h"
#include "supervisor/traps/guards.h"
#include "supervisor/traps/proxy.h"
#include "supervisor/traps/sweep.h"

struct supervisor;

/* From /proc/PID/io, which counts the children that the process has reaped. */
struct written {
    uint64_t anywhere, to_disk;
};

struct trap_watch {
    int listener; /* of this command's filter, or -1 */
    struct event calls, proxy_end;
    pid_t proxy; /* at most one runs, and later calls wait for it */
    uint64_t proxied_call;
    int64_t proxy_started;
    mount_id_list own_mounts;
    struct sweep sweep;
    struct written written; /* before the start */
    struct guard_watch guards;
};

int traps_watch(struct supervisor *supervisor);
/* Once the command has ended: sweeps the binds, and gives the notices. */
void traps_conclude(struct supervisor *supervisor);
