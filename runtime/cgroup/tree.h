/* What the files of this folder share: hierarchies, control files and waiting on them. */
#pragma once

#include "base/error.h"
#include "cgroup/cgroup.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The mounted hierarchies. Each tree's path is our own folder there. */
int trees_discover(struct cgroup *own);
/* A process's folder in the v2 hierarchy, or NULL. */
const char *tree_v2_folder_of(pid_t pid);

bool tree_is_v2(const struct cgroup_tree *tree);
bool tree_has(const struct cgroup_tree *tree, const char *controller);

/* Calls `visit` on a folder and all below it, children first. Skips what has vanished. */
typedef int tree_visitor(int parent, const char *name, void *context);
int tree_walk(const char *folder, tree_visitor *visit, void *context);

/* Hands every controller that we can down to a v2 folder. What we can't shows at the limits. */
void tree_enable_controllers(const struct cgroup_tree *tree);
/* Whether we may move a process of ours into a v2 folder, which need not exist yet. */
bool tree_may_enter(const char *folder);

/* Control files. control_read gives the text without its last newline, or NULL. */
const char *control_read(const char *folder, const char *file);
int control_write(const char *folder, const char *file, const char *text);
/* The file's one number, or with a key that of the line "KEY NUMBER". "max" is UINT64_MAX. */
optional_uint control_number(const char *folder, const char *file, const char *key);
/* Whether a file of words holds this one. */
bool control_lists(const char *folder, const char *file, const char *word);

/* The numbers in a list as the kernel prints it, such as 0-3,8. */
typedef LIST(size_t) number_list;
number_list control_expand(const char *text);

/* Waits for a line of v2's cgroup.events, or for the folder to go, until a monotonic time. */
int control_await(const char *folder, const char *line, int64_t deadline);
/* v1 has no event for "frozen" or "empty", so there alone we ask again after a pause, which grows
 * with `round` from 20 microseconds to 10 ms. False once the deadline has passed. */
bool control_pause(unsigned round, int64_t deadline);
