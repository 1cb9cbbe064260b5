/* A container's state folder, ROOT/ID. */
#pragma once

#include "container/runtime.h"
#include "container/state.h"
#include "supervisor/client.h"

#define CONTAINER_CONFIG "config.json"
/* Init waits to read a byte from the first, which exists until the start, and reports a failure on
 * the second. */
#define CONTAINER_START_FIFO "start"
#define CONTAINER_REPORT_FIFO "report"
/* What else is kept under ROOT has a name that no id can have. */
#define ROOT_SECCOMP_CACHE ".@seccomp"
#define ROOT_NETWORK_PREFIX ".@network-"

struct container {
    const struct runtime *runtime;
    const char *id, *path;
    int dir;
    struct state state;
    struct oci_config config; /* after container_load_config */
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

/* Makes the folder, which must not exist, and locks it. */
int container_claim(const struct runtime *runtime, const char *id, struct container *container);
/* Opens the folder alone. ENOENT if there is none. */
int container_find(const struct runtime *runtime, const char *id, struct container *container);
int container_lock(const struct container *container, enum container_lock lock);
int container_load_state(struct container *container);
/* The three above. */
int container_open(const struct runtime *runtime, const char *id, enum container_lock lock,
                   struct container *container);
/* The config as the engine wrote it, before any policy. */
int container_load_config(struct container *container);
static inline struct supervisor_address container_supervisor(const struct container *container)
{
    return (struct supervisor_address){container->dir, container->state.supervisor};
}

/* False once its folder is removed, even if another container has the id by now. */
bool container_exists(const struct container *container);
int container_remove(const struct container *container);

enum container_status container_status(const struct container *container);
const char *container_status_name(enum container_status status);
/* The spec's state document, as hooks and the seccomp listener get it. */
struct json *container_oci_state(const struct container *container, enum container_status status);
/* What `state` and `list` print: that document and runc's additions. */
struct json *container_describe(const struct container *container);

/* In the bundle, with the state on their standard input. */
int container_run_hooks(const struct container *container, const char *stage, oci_hook_list hooks,
                        enum container_status status);
