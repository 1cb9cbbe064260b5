#include "files/snapshot/store.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "container/container.h"
#include "stream/redact_client.h"

#define PARTIAL_PREFIX ".@draft-"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

const char *store_path(const char *given)
{
    return text_empty(given) ? data_folder_path("snapshots") : given;
}

static int check_name(const char *name)
{
    if (container_id_is_valid(name))
        return 0;
    return error_new("a snapshot's name is 1 to %d letters, digits and _+-.", NAME_MAX);
}

static int name_is_taken(void)
{
    return error_new("it exists already: choose another name, or use `agentsbx snapshots rm`");
}

/* A new store must itself survive a reboot. */
static int make_store(const char *path)
{
    bool existed = access(path, F_OK) == 0;
    OWNED_FD int store = dir_make(AT_FDCWD, path, 0700);

    if (store >= 0 && !existed && syncfs(store) < 0)
        return error_errno("write %s", path);
    return fd_take(&store);
}

/* Removes what killed commands left. The store's lock guards a new partial one until it has its
 * own. */
static int lock_and_sweep(int store)
{
    string_list names;

    if (flock(store, LOCK_EX) < 0)
        return error_errno("lock the store");
    if (dir_list(store, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        OWNED_FD int partial =
            text_after(*name, PARTIAL_PREFIX) ? openat(store, *name, FOLDER_FLAGS) : -1;

        if (partial >= 0 && flock(partial, LOCK_EX | LOCK_NB) == 0)
            dir_remove(store, *name);
    }
    return 0;
}

static const char *partial_name(void)
{
    return arena_printf(PARTIAL_PREFIX "%08x%08x", arc4random(), arc4random());
}

int store_begin(const char *store, const char *name, struct snapshot *snapshot)
{
    OWNED_FD int folder = check_name(name) < 0 ? -1 : make_store(store);

    *snapshot = (struct snapshot){store, name, partial_name(), .folder = -1};
    if (folder < 0 || lock_and_sweep(folder) < 0)
        return -1;
    if (faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return name_is_taken();
    if (mkdirat(folder, snapshot->partial, 0700) < 0 ||
        (snapshot->folder = openat(folder, snapshot->partial, FOLDER_FLAGS)) < 0 ||
        flock(snapshot->folder, LOCK_EX) < 0)
        return error_errno("write to %s", store);
    return 0;
}

int store_commit(struct snapshot *snapshot)
{
    if (manifest_seal(snapshot->folder, &snapshot->manifest) < 0)
        return -1;

    OWNED_FD int store = openat(snapshot->folder, "..", FOLDER_FLAGS);
    /* A snapshot's folder is never empty, so a rename cannot replace one. */
    if (store >= 0 && renameat(store, snapshot->partial, store, snapshot->name) == 0) {
        snapshot->partial = snapshot->name;
        if (fsync(store) == 0)
            return 0;
    }
    return errno == ENOTEMPTY || errno == EEXIST ? name_is_taken()
                                                 : error_errno("write to %s", snapshot->store);
}

int store_abandon(struct snapshot *snapshot)
{
    struct error cause = error_save();

    dir_remove(AT_FDCWD, arena_printf("%s/%s", snapshot->store, snapshot->partial));
    fd_close(&snapshot->folder);
    error_restore(&cause);
    return -1;
}

static int does_not_exist(const char *store)
{
    struct error missing = {.number = ENOENT};

    snprintf(missing.message, sizeof(missing.message),
             "it does not exist in %s: see `agentsbx snapshots`", store);
    error_restore(&missing);
    return -1;
}

static int open_locked(const char *store, const char *name, int lock)
{
    const char *path = arena_printf("%s/%s", store, name);
    struct stat status, named;

    if (check_name(name) < 0)
        return -1;

    OWNED_FD int folder = open(path, FOLDER_FLAGS);
    if (folder < 0 || fstat(folder, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? does_not_exist(store)
                                                   : error_errno("open %s", path);
    /* It names hooks to run and folders to mount. */
    if (status.st_uid != geteuid())
        return error_new("it belongs to user %u: run as that user", status.st_uid);
    if (lock == LOCK_SH && status.st_mode & (S_IWGRP | S_IWOTH))
        return error_new("others may have changed it: if you trust it, chmod 700 %s", path);
    if (flock(folder, lock) < 0)
        return error_errno("lock %s", path);
    /* It was removed while we waited. */
    if (lstat(path, &named) < 0 || named.st_ino != status.st_ino)
        return does_not_exist(store);
    return fd_take(&folder);
}

int store_open(const char *store, const char *name, struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){store, name, .folder = open_locked(store, name, LOCK_SH)};
    return snapshot->folder < 0 ? -1 : manifest_load(snapshot->folder, &snapshot->manifest);
}

int store_list(const char *store, string_list *names)
{
    string_list all = {0};

    *names = (string_list){0};
    if (dir_list(AT_FDCWD, store, &all) < 0 && error_number() != ENOENT)
        return -1;
    FOR_EACH(name, all)
        if (container_id_is_valid(*name))
            LIST_APPEND(*names, *name);
    return 0;
}

/* So that a mistaken --store costs nobody their files. */
static bool looks_like_snapshot(int folder)
{
    string_list names;

    if (dir_list(folder, ".", &names) < 0)
        return false;
    FOR_EACH(name, names)
        if (!text_listed(text_split(SNAPSHOT_MANIFEST " " SNAPSHOT_FILES " " SNAPSHOT_MEMORY
                                                      " " REDACT_STORE,
                                    " "),
                         *name))
            return false;
    return true;
}

int store_remove(const char *store, const char *name)
{
    OWNED_FD int folder = open_locked(store, name, LOCK_EX);
    const char *partial = partial_name();

    if (folder < 0)
        return -1;
    if (!looks_like_snapshot(folder))
        return error_new("%s/%s holds other files than a snapshot's: check --store", store, name);

    OWNED_FD int parent = openat(folder, "..", FOLDER_FLAGS);
    if (parent < 0 || renameat(parent, name, parent, partial) < 0)
        return error_errno("remove %s/%s", store, name);
    if (dir_remove(parent, partial) < 0 || lock_and_sweep(parent) < 0)
        return -1;
    return fsync(parent) < 0 ? error_errno("write to %s", store) : 0;
}
