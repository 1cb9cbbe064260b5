/* The flags that the commands for snapshots share. */
#pragma once

#include "cli/command.h"
#include "files/snapshot/snapshot.h"

extern const struct flag store_flags[];
/* Of `fork` and `rollback`, beside those. */
extern const struct flag snapshot_restore_flags[];

/* NULL on error. */
const char *snapshot_flags_store(void);
/* Runs snapshot_fork or snapshot_roll_back with what the flags say. */
int snapshot_flags_restore(const struct runtime *runtime, const char *name, const char *id,
                           typeof(snapshot_fork) *restore_with);
/* Puts the snapshot's name before the current error. Returns -1. */
int snapshot_blame(const char *name);
