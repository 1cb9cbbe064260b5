/* The folder of snapshots. One appears there whole and flushed, or not at all: it is written as a
 * hidden folder and renamed. A partial one is locked by its writer, so one that is not is rubbish.
 */
#pragma once

#include "files/snapshot/manifest.h"

struct snapshot {
    const char *store, *name;
    const char *partial; /* its folder's name until it is whole */
    int folder;          /* locked, so that nobody removes it meanwhile */
    struct manifest manifest;
};

/* The path that --store gave, or the default for NULL. NULL on error. */
const char *store_path(const char *given);

/* Starts a partial one, unless the name is taken. */
int store_begin(const char *store, const char *name, struct snapshot *snapshot);
int store_commit(struct snapshot *snapshot);
/* Keeps the error. Returns -1. */
int store_abandon(struct snapshot *snapshot);

/* Opens one and loads its manifest. ENOENT if there is none. The caller closes `folder`. */
int store_open(const char *store, const char *name, struct snapshot *snapshot);
int store_list(const char *store, string_list *names);
/* Damaged or not. */
int store_remove(const char *store, const char *name);
