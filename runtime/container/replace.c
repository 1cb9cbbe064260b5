#include "container/replace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "container/lifecycle.h"
#include "container/watchdog.h"

/* The marker holds our pid, and one byte more once committed, where the watchdog can see it. */
bool replace_is_committed(const struct replacement *replacement)
{
    return pread(replacement->marker, &(char){0}, 1, sizeof(pid_t)) == 1;
}

static int go_back(struct replacement *replacement)
{
    struct container *fresh = replacement->fresh;

    if (container_exists(fresh)) {
        /* With neither file, `create` has made nothing but the folder. */
        if (container_load_state(fresh) < 0)
            state_load_for_undo(fresh->dir, &fresh->state);
        if (container_destroy(fresh) < 0)
            return -1;
    }
    return replacement->paused && container_status(replacement->old) == STATUS_PAUSED
               ? container_resume(replacement->old)
               : 0;
}

static void settle(void *context)
{
    struct replacement *replacement = context;
    struct container *old = replacement->old;

    if (replace_is_committed(replacement) ? container_exists(old) && container_destroy(old) < 0
                                          : go_back(replacement) < 0)
        log_warning("could not clean up: %s", error_message());
    unlinkat(old->dir, CONTAINER_REPLACING, 0);
    unlinkat(replacement->fresh->dir, CONTAINER_REPLACING, 0);
    flock(replacement->marker, LOCK_UN);
    container_lock(old, LOCK_NONE);
    container_lock(replacement->fresh, LOCK_NONE);
}

static int mark(struct replacement *replacement)
{
    int old = replacement->old->dir, fresh = replacement->fresh->dir;
    pid_t self = getpid();

    /* One is left only if a rollback and its watchdog were both killed. */
    unlinkat(old, CONTAINER_REPLACING, 0);
    replacement->marker = openat(fresh, CONTAINER_REPLACING, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (replacement->marker < 0 || flock(replacement->marker, LOCK_EX) < 0 ||
        fd_write_all(replacement->marker, &self, sizeof(self)) < 0 ||
        linkat(fresh, CONTAINER_REPLACING, old, CONTAINER_REPLACING, 0) < 0)
        return error_errno("write in %s", replacement->fresh->path);
    return 0;
}

static int change_places(struct replacement *replacement)
{
    struct container *old = replacement->old, *fresh = replacement->fresh;
    const int kept[] = {old->dir, fresh->dir, replacement->marker};

    fresh->displaced = fresh->path;
    fresh->path = old->path;
    old->path = fresh->displaced;
    replacement->paused =
        container_status(old) == STATUS_RUNNING && cgroup_folder(&old->state.cgroup, "freezer");
    replacement->watchdog = watchdog_start(settle, replacement, kept, ARRAY_SIZE(kept));
    if (replacement->watchdog < 0)
        return -1;
    if (renameat2(AT_FDCWD, old->path, AT_FDCWD, fresh->path, RENAME_EXCHANGE) < 0)
        return error_errno("move %s aside", fresh->path);
    /* It may have just ended by itself. */
    return replacement->paused && container_pause(old) < 0 &&
                   container_status(old) != STATUS_STOPPED
               ? -1
               : 0;
}

int replace_begin(struct replacement *replacement, struct container *old, struct container *fresh)
{
    *replacement = (struct replacement){old, fresh, .marker = -1, .watchdog = -1};
    if (container_claim_hidden(old->runtime, old->id, fresh) < 0)
        return -1;
    if (mark(replacement) == 0 && change_places(replacement) == 0)
        return 0;
    replace_end(replacement);
    return -1;
}

int replace_commit(struct replacement *replacement)
{
    if (replace_is_committed(replacement))
        return 0;
    if (fd_write_all(replacement->marker, "", 1) < 0)
        return -1;
    replacement->fresh->displaced = NULL;
    return container_destroy(replacement->old);
}

void replace_end(struct replacement *replacement)
{
    struct error cause = error_save();

    settle(replacement);
    watchdog_cancel(&replacement->watchdog);
    fd_close(&replacement->marker);
    error_restore(&cause);
}
