/* A container's cgroup, on v1, hybrid or v2, made by us or through systemd. */
#pragma once

#include <sys/types.h>

#include "oci/resources.h"

enum cgroup_layout {
    CGROUP_NONE, /* rootless, with nothing delegated: every call below still works */
    CGROUP_V1,   /* hybrid hosts too */
    CGROUP_V2,
};

/* The container's place in one mounted hierarchy. */
struct cgroup_tree {
    const char *controllers; /* as /proc/PID/cgroup has them: "cpu,cpuacct", "name=systemd", "" */
    const char *mount;       /* such as /sys/fs/cgroup/memory */
    const char *path;        /* the container's folder, a full path below `mount` */
    bool borrowed;           /* in a child: the folder is the parent's, and is only entered */
};

/* Plain data, saved in the container's state through cgroup_schema. */
struct cgroup {
    uint32_t layout;
    LIST(struct cgroup_tree) trees;
    const char *unit;     /* the systemd unit, or NULL */
    const char *user_bus; /* the address of the user's manager, or NULL for the system's */
    const char *subgroup; /* in a child: its path below the container's cgroup */

    /* What cgroup_attach needs to start the unit. Not saved. */
    const char *slice;
    string_map annotations;
};

extern const struct schema cgroup_schema;

struct cgroup_request {
    const char *id;
    const char *path; /* linux.cgroupsPath; may be empty */
    bool systemd;
    bool rootless;          /* go without a cgroup where we may not make one */
    string_map annotations; /* org.systemd.property.NAME sets a property of the unit */
};

/* Decides where the cgroup goes and changes nothing, so that it can be recorded first. Refuses one
 * that holds processes or is frozen, since `delete` would kill them. */
int cgroup_plan(const struct cgroup_request *request, struct cgroup *cgroup);
/* Whether limits of a controller ("memory", "cpu", "pids") can be enforced there. */
bool cgroup_has_controller(const struct cgroup *cgroup, const char *controller);
/* The folder with a controller's files, or NULL if the cgroup has none of its own. */
const char *cgroup_folder(const struct cgroup *cgroup, const char *controller);

/* The cgroup of one `exec`, or of `exec --cgroup [CONTROLLERS:]PATH`. Changes nothing. */
struct cgroup cgroup_child(const struct cgroup *parent, const char *name);
int cgroup_existing_child(const struct cgroup *parent, string_list paths, struct cgroup *child);

enum { CGROUP_TREE_MAX = 20 };

/* The way in for a new process. The parent opens it and clones with process_clone(&entry.folder).
 * The child calls cgroup_enter before anything else; if `by_parent`, it then waits until the parent
 * has called cgroup_attach. Both close their copy. */
struct cgroup_entry {
    int folder;        /* in the v2 tree, or -1 */
    int opened_folder; /* the same, since process_clone may clear `folder` */
    int procs;         /* the way into that folder if it does */
    int files[CGROUP_TREE_MAX];
    size_t file_count;
    bool by_parent;
    const char *subgroup; /* where in a running unit the parent has systemd put it */
};

/* Makes the folders of a planned cgroup or a child, without limits. */
int cgroup_create(const struct cgroup *cgroup, struct cgroup_entry *entry);
/* For one that exists. If it cannot hold processes (EBUSY on v2), leads to that of `fallback`. */
int cgroup_entry_open(const struct cgroup *cgroup, pid_t fallback, struct cgroup_entry *entry);
int cgroup_enter(struct cgroup_entry *entry);
int cgroup_attach(const struct cgroup *cgroup, const struct cgroup_entry *entry, pid_t pid);
void cgroup_entry_close(struct cgroup_entry *entry);

/* The limits of a new container, which may be setting itself up meanwhile. */
int cgroup_apply(const struct cgroup *cgroup, const struct oci_resources *resources);
/* Its device rules, and those for the devices that every container gets. Call it while the first
 * process waits, with its mounts and nodes made: v1 passes through a moment of deny-all. */
int cgroup_restrict_devices(const struct cgroup *cgroup, const struct oci_resources *resources);
/* Changes only what is set, and never the device rules. */
int cgroup_update(const struct cgroup *cgroup, const struct oci_resources *resources);

typedef LIST(pid_t) pid_list;

/* These act on the cgroup and all below it. */
int cgroup_processes(const struct cgroup *cgroup, pid_list *pids);
/* Those whose parent is outside: the first process, and that of each exec. */
int cgroup_tree_roots(const struct cgroup *cgroup, pid_list *roots);
int cgroup_freeze(const struct cgroup *cgroup, bool frozen);
bool cgroup_is_frozen(const struct cgroup *cgroup);
/* Signals every process but `spared` (0 for none). No fork outruns SIGKILL, and it thaws. */
int cgroup_signal(const struct cgroup *cgroup, int signal, pid_t spared);
/* The same, sparing a sorted list. */
int cgroup_signal_except(const struct cgroup *cgroup, int signal, pid_list spared);
/* Kills, waits until empty, and removes. What is already gone, or was never made, is no error. */
int cgroup_destroy(const struct cgroup *cgroup);
/* Removes it only if no process is left there; EBUSY otherwise. */
int cgroup_remove(const struct cgroup *cgroup);

/* Counters of this cgroup. Unset where the host keeps none. */
struct cgroup_usage {
    optional_uint cpu_nanoseconds, peak_memory_bytes, oom_kills, refused_forks;
};

void cgroup_usage(const struct cgroup *cgroup, struct cgroup_usage *usage);
/* v1 counts a memory kill or a refused fork only in the process's own cgroup. This moves a child's
 * processes, all but `spared`, to the parent in those two trees. Best effort. */
void cgroup_count_in_parent(const struct cgroup *child, pid_t spared);
