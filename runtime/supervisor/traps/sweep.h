/* Walks a sandbox's writable binds at the end of a run, for the files that changed during it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/list.h"

struct swept_bind {
    int fd;
    const char *path;    /* in the sandbox */
    uint64_t free_files; /* of its file system, at the start */
};

struct sweep {
    LIST(struct swept_bind) binds;
    struct timespec since;
    bool for_autorun;    /* it looks for the files of policy/autorun.h too */
    bool written;        /* the run has written somewhere, so that search must be complete */
    bool writes_unknown; /* the same, but it need not look for set-id files */
    bool setid_made;     /* the run may have made one, so every file must be seen */
};

struct sweep_result {
    string_list disarmed, autorun; /* the first few of each */
    const char *failed;            /* a place where a set-id file may be left, or NULL */
    const char *unfinished;        /* a bind whose complete search ran out of time, or NULL */
};

/* `root` is the sandbox's. Files count as changed from now on. */
int sweep_open(struct sweep *sweep, int root, string_list paths);
/* Closes the binds. Unless `setid_made`, it sees their top folders and all changed folders that
 * those lead to, and then ever deeper ones for about `patience` nanoseconds. With `for_autorun`,
 * any sign of a write makes it see all. */
struct sweep_result sweep_run(struct sweep *sweep, int64_t patience);
