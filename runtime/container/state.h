/* state.json: what later commands need to know of a container. Containers outlive an upgrade, so
 * every earlier version must load. */
#pragma once

#include "base/process.h"
#include "cgroup/cgroup.h"
#include "linux/rdt.h"

#define STATE_FILE "state.json"

enum { STATE_VERSION = 2 };

struct state {
    uint32_t version;
    const char *id, *bundle, *rootfs, *created, *records;
    const char *origin; /* if it came from a snapshot: the id of the first in its line */
    string_map annotations;
    struct process_id init;       /* the keeper, if there is one; pid 0 until it exists */
    struct process_id supervisor; /* pid 0 at level off */
    struct process_id sleeper;    /* puts a detached persistent sandbox to sleep; else pid 0 */
    struct cgroup cgroup;
    struct rdt rdt;
    struct json *policy; /* in version 1, which had no stored plan */
    string_list streams; /* those that init was given, as CRIU names them */
    bool own_pids;       /* so the end of init ends every process */
    bool no_new_keyring, no_pivot;
    bool own_bundle; /* the state folder serves as the bundle, as for `try` */
    bool has_guest;  /* its workload runs on a kernel of its own */
    bool scratch;    /* so a HOME that cannot be written becomes /tmp */
    bool notifies;   /* the workload was given a NOTIFY_SOCKET */
    /* For a container with no mount namespace: the mount that held its root before ours. */
    optional_uint mount_beneath_root;
};

int state_save(int dir, const struct state *state);
int state_load(int dir, struct state *state);
int state_decode(const struct json *document, struct state *state);

/* The first state that `create` saves names all that it will make. It is kept aside, so that
 * `delete --force` can do without a state.json that is damaged. */
int state_keep_for_undo(int dir);
int state_load_for_undo(int dir, struct state *state);
