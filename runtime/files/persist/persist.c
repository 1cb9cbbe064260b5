#include "files/persist/persist.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/data_folder.h"
#include "base/file.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"
#include "container/credentials.h"
#include "files/draft/draft.h"
#include "files/persist/sleep.h"
#include "files/snapshot/restore.h"
#include "supervisor/update.h"

#define USED_MEMORY PERSIST_MEMORY ".used"

enum { REASON_LIMIT = 1 << 20, STOP_MILLISECONDS = 10000 };

struct first_start {
    struct container *container;
    const char *folder;
    bool detached;
};

static int when_first_ready(void *context)
{
    const struct first_start *first = context;

    if (snapshot_take_frame(first->container, first->folder, PERSIST_START) < 0)
        return -1;
    return sleep_arrange(first->container, first->detached);
}

int persist_begin(struct container *container, bool detached, struct create_options *create)
{
    OWNED_FD int store = data_folder_open(PERSISTENT_STORE);
    const char *folder = container_lasting_path(container->id);

    /* The claim found no sandbox there, so anything that is there was left by a crash. */
    if (store < 0 || persistent_remove(folder) < 0)
        return -1;
    if (mkdirat(store, container->id, 0700) < 0)
        return error_errno("make %s", folder);
    create->volumes.lasting = folder;
    create->when_ready = when_first_ready;
    create->context =
        arena_copy(&(struct first_start){container, folder, detached}, sizeof(struct first_start));
    return 0;
}

void persist_abandon(const struct create_options *create)
{
    struct error cause = error_save();

    if (create->volumes.lasting && persistent_remove(create->volumes.lasting) < 0)
        log_warning("%s", error_message());
    error_restore(&cause);
}

/* A persistent sandbox under PERSIST_LOCK. */
struct held {
    const char *folder;
    struct persistent persistent;
    struct container container; /* dir is -1 while it sleeps */
    int lock;
};

static int hold(const struct runtime *runtime, const char *id, struct held *held)
{
    struct container *container = &held->container;

    held->lock = persistent_lock(held->folder, PERSIST_LOCK, LOCK_EX);
    container->dir = -1;
    if (held->lock < 0 || persistent_load(held->folder, &held->persistent) < 0)
        return -1;

    const char *root = held->persistent.state_root;
    /* The lock waits for a `try` or a rollback that is starting it. */
    if (container_open(runtime, id, LOCK_SHARED, container) == 0)
        return container_lock(container, LOCK_NONE) < 0 ? -1 : container_load_config(container);
    if (error_number() != ENOENT)
        return -1;
    fd_close(&container->dir);
    if (!text_equal(root, runtime->root) && access(path_under(root, id), F_OK) == 0)
        return error_new("%s is awake in another state folder: use --root %s", id, root);
    return 0;
}

/* The runtime's children share the descriptors, so closing them would not unlock. */
static void release(struct held *held)
{
    flock(held->lock, LOCK_UN);
    fd_close(&held->lock);
    fd_close(&held->container.dir);
}

struct waking {
    struct snapshot_restore_options options;
    const struct held *held;
    bool with_memory;
};

static int when_ready_again(void *container)
{
    return sleep_arrange(container, true);
}

/* It has a new `timeout` and a new cap on its output each time that it wakes. */
static struct json *renewed(const struct json *budget)
{
    struct json *fresh = json_new(JSON_OBJECT), *generation = json_get(budget, "lives");

    if (generation)
        json_set(fresh, "lives", generation);
    return fresh;
}

static int start_again(struct restore *restore)
{
    const struct waking *waking = (const struct waking *)restore->options;
    const struct persistent *persistent = &waking->held->persistent;
    const char *folder = waking->held->folder;
    struct create_options *create = &restore->run.create;
    struct container container;

    /* The flags are for the command that wakes it. */
    restore->runtime.policy = (struct policy_sources){.rootless = restore->runtime.policy.rootless};
    restore->runtime.records = persistent->records;
    if (restore_open(restore) < 0 ||
        (waking->with_memory &&
         restore_use_memory(restore, AT_FDCWD, path_under(folder, USED_MEMORY)) < 0))
        return -1;
    create->volumes.lasting = folder;
    create->policy = persistent->policy;
    create->budget = renewed(create->budget);
    create->created = persistent->created;
    create->launch.reader = READER_LOG;
    create->launch.without_command = !waking->with_memory;
    create->when_ready = when_ready_again;
    create->context = &container;
    if (draft_prepare(persistent->id, &restore->config, DRAFT_REPLACE, &create->volumes) < 0 ||
        detached_open(&restore->options->files, restore->stdio) < 0 ||
        container_reclaim(&restore->runtime, persistent->id, &container) < 0)
        return -1;

    int result = restore_start(restore, &container);
    fd_close(&container.dir);
    return result;
}

/* Images serve once: after the processes have run again, the files no longer match them. */
static bool take_memory(const char *path)
{
    OWNED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return dir_remove(folder, USED_MEMORY) == 0 &&
           renameat(folder, PERSIST_MEMORY, folder, USED_MEMORY) == 0 && fsync(folder) == 0;
}

static int wake(const struct runtime *runtime, struct held *held, const char **lost)
{
    const char *id = held->persistent.id;
    struct waking waking = {{held->folder, PERSIST_START, id, .frame_only = true}, held, true};
    struct policy policy;

    /* First, since a failure further on costs the sandbox its saved processes. */
    if (policy_load(held->persistent.policy, &policy) < 0 ||
        credentials_check_given_again(&policy) < 0)
        return -1;
    *lost = file_read(AT_FDCWD, path_under(held->folder, PERSIST_LOST), REASON_LIMIT, NULL);
    /* With no state in it, the folder is what a killed wake left. */
    if (held->container.dir >= 0 ? container_lock(&held->container, LOCK_EXCLUSIVE) < 0 ||
                                       container_destroy(&held->container) < 0
                                 : container_delete(runtime, id, true) < 0)
        return -1;
    if (take_memory(held->folder)) {
        bool restored = restore_with(runtime, &waking.options, start_again) == 0;

        *lost = restored ? NULL : arena_strdup(error_message());
        dir_remove(AT_FDCWD, path_under(held->folder, USED_MEMORY));
        if (restored || persistent_note_loss(held->folder, *lost) < 0)
            return restored ? 0 : -1;
    }
    waking.with_memory = false;
    return restore_with(runtime, &waking.options, start_again);
}

static bool is_awake(const struct container *container)
{
    enum container_status status =
        container->dir < 0 ? STATUS_STOPPED : container_status(container);

    return status == STATUS_RUNNING || status == STATUS_PAUSED;
}

/* One that is stopping can neither run a command nor be woken until it has stopped. */
static bool stays_awake(const struct container *container)
{
    if (!is_awake(container))
        return false;
    if (!container_is_stopping(container))
        return true;

    OWNED_FD int keeper = process_open(container->state.init);
    if (keeper >= 0)
        fd_wait_readable(keeper, STOP_MILLISECONDS);
    return is_awake(container);
}

/* `lost` is why all of its processes are gone, or NULL. Returns NULL if nothing was lost. */
static const char *take_notice(const char *folder, const char *lost)
{
    const char *ended = file_read(AT_FDCWD, path_under(folder, PERSIST_ENDED), REASON_LIMIT, NULL);

    unlink(path_under(folder, PERSIST_ENDED));
    if (lost)
        return arena_printf("the sandbox has woken with its files, but its processes were lost, so "
                            "start them again: %s",
                            lost);
    return ended ? arena_printf("the sandbox has woken as it was, but for these execs, which its "
                                "sleep ended with all that they had started: %s",
                                ended)
                 : NULL;
}

int persist_wake(const struct runtime *runtime, const char *id, const char **notice)
{
    struct held held = {.folder = container_lasting_path(id)};
    const char *lost = NULL;

    if (!container_lasts(id))
        return 0;

    int use = persistent_lock(held.folder, PERSIST_USE, LOCK_SH);
    if (use < 0)
        return -1;
    futimens(use, NULL);

    int result = hold(runtime, id, &held);
    if (result == 0 && !stays_awake(&held.container) && wake(runtime, &held, &lost) < 0)
        result = error_wrap("wake %s", id);
    if (result == 0)
        lost = take_notice(held.folder, lost);
    release(&held);
    if (result < 0 || !lost)
        return result;
    if (notice)
        *notice = lost;
    else
        log_warning("%s", lost);
    return 0;
}

int persist_roll_back(const struct runtime *runtime, const struct snapshot_restore_options *options)
{
    struct snapshot_restore_options keeping = *options;
    const char *lost;

    keeping.keep_persistent = when_ready_again;
    return persist_wake(runtime, options->id, &lost) < 0 ? -1
                                                         : snapshot_roll_back(runtime, &keeping);
}

int persist_suspend(const struct runtime *runtime, const char *id)
{
    struct held held = {.folder = container_lasting_path(id)};

    if (!container_lasts(id))
        return container_open(runtime, id, LOCK_NONE, &held.container) < 0
                   ? -1
                   : error_new(
                         "%s is not persistent: use `pause`, or start it with `try --persist`", id);

    int result = hold(runtime, id, &held);
    if (result == 0 && held.container.dir >= 0)
        result = sleep_now(&held.container, KILL_TO_SUSPEND);
    if (result > 0)
        log_warning("its files are kept, but not its processes: %s", error_message());
    release(&held);
    return result < 0 ? -1 : 0;
}

static int update_asleep(struct held *held, string_list settings)
{
    struct container *container = &held->container;
    struct persistent *persistent = &held->persistent;
    struct policy before, *policy = &container->stored.policy;

    if (policy_load(persistent->policy, &before) < 0)
        return -1;
    *policy = before;
    if (container_change_policy(policy, settings, UPDATE_PERSISTENT) < 0)
        return -1;
    persistent->policy = policy_save(policy);
    /* The sleeper of one that has just stopped is about to save its stored plan's policy. */
    if ((container->dir >= 0 && stored_plan_save(container->dir, &container->stored) < 0) ||
        persistent_write(held->folder, persistent) < 0)
        return -1;
    update_audit(persistent->records, persistent->id, &before, policy);
    return 0;
}

static int update_held(struct held *held, string_list settings)
{
    struct container *container = &held->container;

    if (container->dir >= 0 && container_lock(container, LOCK_EXCLUSIVE) < 0)
        return -1;
    if (!is_awake(container))
        return update_asleep(held, settings);
    /* It is saved now, so that a network which was cut stays cut after a crash. */
    return container_update_policy(container, settings) < 0 ? -1 : persistent_save(container);
}

int persist_update(const struct runtime *runtime, const char *id, string_list settings)
{
    struct held held = {.folder = container_lasting_path(id), .container.dir = -1, .lock = -1};
    int result = container_lasts(id)
                     ? hold(runtime, id, &held) ?: update_held(&held, settings)
                     : container_open(runtime, id, LOCK_EXCLUSIVE, &held.container)
                           ?: container_update_policy(&held.container, settings);

    release(&held);
    return result;
}

int persist_delete(const struct runtime *runtime, const char *id, bool force)
{
    struct held held = {.folder = container_lasting_path(id)};

    if (!container_lasts(id))
        return container_delete(runtime, id, force);

    /* With --force, damage to its files does not keep it alive. */
    bool loaded = hold(runtime, id, &held) == 0;
    bool elsewhere = !loaded && held.persistent.policy && held.container.dir < 0;
    int result = !loaded && (!force || elsewhere)
                     ? -1
                     : container_delete(runtime, id, force || held.container.dir < 0);
    if (result == 0)
        result = persistent_remove(held.folder);
    release(&held);
    return result;
}

struct json *persist_describe(const struct runtime *runtime, const char *id)
{
    struct error cause = error_save();
    struct container container = {runtime, id, .dir = -1};
    struct persistent persistent;
    bool found = container_lasts(id) &&
                 persistent_load(container_lasting_path(id), &persistent) == 0 &&
                 text_equal(persistent.state_root, runtime->root);

    error_restore(&cause);
    if (!found)
        return NULL;
    container.state = (struct state){.bundle = container_lasting_path(id),
                                     .rootfs = persistent.rootfs,
                                     .created = persistent.created};

    struct json *document = container_describe(&container);
    json_set(document, "status", json_string("suspended"));
    return document;
}

string_list persist_ids(void)
{
    const char *store = data_folder_path(PERSISTENT_STORE);
    string_list ids = {0};

    if (store)
        dir_list(AT_FDCWD, store, &ids);
    return ids;
}
