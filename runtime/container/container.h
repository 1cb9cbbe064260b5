/* A container's state folder, ROOT/ID. */
#pragma once

#include "backend/backend.h"
#include "container/runtime.h"
#include "container/state.h"
#include "policy/stored_plan.h"
#include "supervisor/client.h"

#define CONTAINER_CONFIG "config.json"
/* While a rollback replaces the container: it holds that process's pid, and its lock. */
#define CONTAINER_REPLACING "replacing"
/* What else is kept under ROOT has a name that no id can have. */
#define ROOT_SECCOMP_CACHE ".@seccomp"
#define ROOT_NETWORK_PREFIX ".@network-"
/* The /etc of a deleted `try`, if it has this stamp, for the next: see template/host_settings.c. */
#define ROOT_SPARE_ETC ".@etc"
#define SPARE_ETC_STAMP ".stamp"

/* A persistent sandbox also has a folder in this store, with this file: see files/persist/store.h.
 */
#define PERSISTENT_STORE "sandboxes"
#define PERSISTENT_FILE "sandbox.json"

struct container {
    const struct runtime *runtime;
    const char *id, *path;
    int dir;
    const char
        *displaced;   /* the folder of a container whose place this one has on trial, or NULL */
    bool is_recorded; /* its supervisor is known to have finished the record */
    struct state state;
    /* After container_load_config. */
    struct oci_config config;
    struct stored_plan stored;
};

enum container_status {
    STATUS_CREATING,
    STATUS_CREATED,
    STATUS_RUNNING,
    STATUS_PAUSED,
    STATUS_STOPPED,
};

/* Commands that make or end a container exclude all others. Those that only read take no lock, so
 * that a hook can call them. */
enum container_lock { LOCK_NONE, LOCK_SHARED, LOCK_EXCLUSIVE };

bool container_id_is_valid(const char *id);

/* Whether a persistent sandbox has the id, and its folder. That is NULL with no data folder. */
bool container_lasts(const char *id);
const char *container_lasting_path(const char *id);

/* Makes the folder, which must not exist, and locks it. */
int container_claim(const struct runtime *runtime, const char *id, struct container *container);
/* The same for a persistent sandbox that wakes. */
int container_reclaim(const struct runtime *runtime, const char *id, struct container *container);
/* The same under a name that no id can have, which is then its `path`. */
int container_claim_hidden(const struct runtime *runtime, const char *id,
                           struct container *container);
/* Opens the folder alone, once no rollback is replacing it. ENOENT if there is none. */
int container_find(const struct runtime *runtime, const char *id, struct container *container);
int container_lock(const struct container *container, enum container_lock lock);
int container_load_state(struct container *container);
/* The three above. */
int container_open(const struct runtime *runtime, const char *id, enum container_lock lock,
                   struct container *container);
/* The config as the engine wrote it, before any policy, and then the stored plan. */
int container_load_config(struct container *container);
/* Applies the operator's flags to a stored policy, and warns of those that do not hold. */
int container_tighten(const struct container *container, enum policy_moment moment,
                      struct policy *policy);
static inline struct supervisor_address container_supervisor(const struct container *container)
{
    return (struct supervisor_address){container->dir, container->state.supervisor};
}

/* False once its folder is removed, even if another container has the id by now. */
bool container_exists(const struct container *container);
/* If it has displaced another, gives that one its place back. */
int container_step_aside(struct container *container);
int container_remove(const struct container *container);

enum container_status container_status(const struct container *container);
const char *container_status_name(enum container_status status);
/* The spec's state document, as hooks and the seccomp listener get it. */
struct json *container_oci_state(const struct container *container, enum container_status status);
/* What `state` and `list` print: that document and runc's additions. */
struct json *container_describe(const struct container *container);

/* The parts of a launch that come from the state, once that is loaded or described. */
void container_fill_launch(const struct container *container, struct launch *launch);
/* The same for a supervisor's job. */
struct supervisor_job container_job(const struct container *container);

/* In the bundle, with the state on their standard input. */
int container_run_hooks(const struct container *container, const char *stage, oci_hook_list hooks,
                        enum container_status status);
