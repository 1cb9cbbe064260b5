/* What other commands on a draft need of `apply`. */
#pragma once

#include "files/draft/changes.h"

/* Undoes an `apply` that lost all its processes halfway. After draft_open_workspace. */
int apply_recover(const struct draft *draft);
/* A draft that was applied while a sandbox had it goes once that has ended, unless more was changed
 * since. Returns whether it went. */
bool apply_remove_if_spent(struct draft *draft);
