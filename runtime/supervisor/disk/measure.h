/* One measurement of what a sandbox has added to the file systems that it shares with others. */
#pragma once

#include "cgroup/cgroup.h"
#include "supervisor/disk/writable_mounts.h"

enum measure_kind {
    MEASURE_ROUTINE,  /* beside the running sandbox, which can fool it by moving files */
    MEASURE_DECIDING, /* with the sandbox frozen, if it has a freezer */
    MEASURE_FINAL,    /* after its processes have gone */
};

/* What each measurement is given and hands on. */
struct disk_usage {
    struct space sample; /* the shared file systems, up to which `growth` is reckoned */
    struct space growth; /* theirs, over all the times at which the sandbox ran */

    bool has_baseline;
    int64_t baseline;    /* the size of the files that were there at the start */
    int64_t added;       /* the size of the files now, less that */
    int64_t neighbours;  /* the part of `growth` that is known to be others' */
    int64_t unexplained; /* the part that is neither, as this measurement found it */
    bool holds_unseen;   /* so that part may be the sandbox's: see walk.h */
};

struct measure_job {
    enum measure_kind kind;
    const struct writable_mounts *mounts;
    const struct cgroup *cgroup;
    pid_t keeper;
    int state_dir;
    int64_t allowed;   /* past this, a frozen sandbox is left for the supervisor to kill */
    int64_t tolerance; /* how much the file systems may change under a routine walk */
};

/* Adds the change from `usage->sample` to `now` to `growth`, and returns its most in bytes. */
int64_t disk_usage_advance(struct disk_usage *usage, struct space now);

/* For a process of its own. After a failure the sandbox may be frozen. */
int disk_measure(const struct measure_job *job, struct disk_usage *usage);
/* Lets the sandbox run again, if a measurement left it frozen. */
void disk_measure_thaw(const struct cgroup *cgroup, int state_dir);
/* Whether the sandbox is frozen, and not just by a measurement. Takes no lock. */
bool disk_measure_is_paused(const struct cgroup *cgroup, int state_dir);
