/* Persistent sandboxes: their files last until `delete`, and between commands they may sleep, with
 * no process, cgroup or mount. */
#pragma once

#include "files/snapshot/snapshot.h"

/* On a container just claimed: makes its folder, and sets `create` so that the sandbox is kept. */
int persist_begin(struct container *container, bool detached, struct create_options *create);
/* After a start that failed. Keeps the error. */
void persist_abandon(const struct create_options *create);

/* Wakes it if it is a persistent sandbox that sleeps, and keeps it from idling until this process
 * ends. `notice` gets a line if processes were lost, or NULL. With no `notice` that is a warning.
 */
int persist_wake(const struct runtime *runtime, const char *id, const char **notice);
int persist_suspend(const struct runtime *runtime, const char *id);
/* container_update_policy, snapshot_roll_back and container_delete, for any container. An update
 * wakes none, so that its processes never run under the old keys again. */
int persist_update(const struct runtime *runtime, const char *id, string_list settings);
int persist_roll_back(const struct runtime *runtime,
                      const struct snapshot_restore_options *options);
int persist_delete(const struct runtime *runtime, const char *id, bool force);

/* What `state` prints for one that sleeps, or NULL. Keeps the error. */
struct json *persist_describe(const struct runtime *runtime, const char *id);
/* The ids of those that sleep, among others. */
string_list persist_ids(void);
