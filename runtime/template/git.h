/* What git needs in a workspace, and what the host's git would run from it. The tree may have been
 * written by an earlier sandbox, so nothing in it is believed. Paths are the host's real ones. */
#pragma once

#include "oci/config.h"

/* The git folder outside `tree` that holds its history, if it is a linked worktree or a submodule
 * and that folder names the tree in turn. Otherwise NULL. */
const char *git_outside_folder(const char *tree);

/* The hooks, the config, and the files that lead git to them: of the repository in `tree`, its
 * submodules and its worktrees. Those that are missing inside one of the `writable` folders are
 * made, empty, so that they can be mounted on. */
int git_sensitive_paths(const char *tree, string_list writable, string_list *paths);

/* The caller's user.name and user.email, where the repository in `tree` sets none. `tree` may be
 * NULL. */
string_map git_identity(const char *tree);
/* The caller's variables that say the same. */
string_list git_identity_variables(void);
