#include "container/container.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/host_facts.h"
#include "base/arena.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "hooks/hooks.h"
#include "linux/mount.h"
#include "supervisor/disk/measure.h"

#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-."

bool container_id_is_valid(const char *id)
{
    size_t length = strspn(id, ID_CHARACTERS);

    return length > 0 && length <= NAME_MAX && !id[length] && !text_equal(id, ".") &&
           !text_equal(id, "..");
}

const char *container_lasting_path(const char *id)
{
    return data_folder_path(arena_printf(PERSISTENT_STORE "/%s", id));
}

bool container_lasts(const char *id)
{
    const char *folder = container_id_is_valid(id) ? container_lasting_path(id) : NULL;

    return folder && access(arena_printf("%s/" PERSISTENT_FILE, folder), F_OK) == 0;
}

static int begin(const struct runtime *runtime, const char *id, struct container *container)
{
    if (!container_id_is_valid(id))
        return error_new("invalid container ID format: \"%.80s\": use 1 to %d letters, digits and "
                         "_+-.",
                         id, NAME_MAX);
    *container = (struct container){
        .runtime = runtime, .id = id, .path = arena_printf("%s/%s", runtime->root, id), .dir = -1};
    return 0;
}

/* Engines match these words. */
static int does_not_exist(const char *id)
{
    static const struct error missing = {ENOENT, "container does not exist"};
    static const struct error asleep = {ENOENT, "container not running: it is suspended, until "
                                                "`exec` or `cp` wakes it"};

    error_restore(container_lasts(id) ? &asleep : &missing);
    return -1;
}

static int open_folder(struct container *container)
{
    struct stat status;

    container->dir = open(container->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (container->dir < 0 || fstat(container->dir, &status) < 0)
        return errno == ENOENT ? does_not_exist(container->id)
                               : error_errno("open %s", container->path);
    /* State names hooks to run and processes to kill. */
    if (status.st_uid != geteuid())
        return error_new("%s belongs to user %u: run as that user", container->path, status.st_uid);
    return 0;
}

static int make_folder(struct container *container, const char *name)
{
    OWNED_FD int root = dir_make(AT_FDCWD, container->runtime->root, 0700);

    if (root < 0)
        return error_wrap("--root");
    container->path = arena_printf("%s/%s", container->runtime->root, name);
    if (mkdirat(root, name, 0700) < 0)
        return errno == EEXIST ? error_new("container with given ID already exists: %s", name)
                               : error_errno("make %s", container->path);
    if (open_folder(container) == 0 && container_lock(container, LOCK_EXCLUSIVE) == 0)
        return 0;
    unlinkat(root, name, AT_REMOVEDIR);
    return -1;
}

int container_claim(const struct runtime *runtime, const char *id, struct container *container)
{
    if (container_lasts(id))
        return error_new("container with given ID already exists: %s is persistent: use `exec`, or "
                         "`delete` it",
                         id);
    return container_reclaim(runtime, id, container);
}

int container_reclaim(const struct runtime *runtime, const char *id, struct container *container)
{
    return begin(runtime, id, container) < 0 ? -1 : make_folder(container, id);
}

int container_claim_hidden(const struct runtime *runtime, const char *id,
                           struct container *container)
{
    if (begin(runtime, id, container) < 0)
        return -1;
    return make_folder(container, arena_printf(".@aside-%08x%08x", arc4random(), arc4random()));
}

static bool is_ancestor(pid_t pid)
{
    pid_t ancestor = getpid();

    while (ancestor && ancestor != pid)
        ancestor = process_parent(ancestor);
    return ancestor;
}

/* True if it has waited for a rollback. A hook that the rollback runs must not wait for it. */
static bool await_replacement(const struct container *container)
{
    OWNED_FD int marker = openat(container->dir, CONTAINER_REPLACING, O_RDONLY | O_CLOEXEC);
    struct stat status;
    pid_t replacer;

    return marker >= 0 && read(marker, &replacer, sizeof(replacer)) == sizeof(replacer) &&
           !is_ancestor(replacer) && flock(marker, LOCK_SH) == 0 && fstat(marker, &status) == 0 &&
           status.st_nlink == 0;
}

int container_find(const struct runtime *runtime, const char *id, struct container *container)
{
    if (begin(runtime, id, container) < 0)
        return -1;
    while (open_folder(container) == 0) {
        if (!await_replacement(container) && container_exists(container))
            return 0;
        fd_close(&container->dir);
    }
    return -1;
}

int container_lock(const struct container *container, enum container_lock lock)
{
    static const int operations[] = {
        [LOCK_NONE] = LOCK_UN, [LOCK_SHARED] = LOCK_SH, [LOCK_EXCLUSIVE] = LOCK_EX};

    if (TEMP_FAILURE_RETRY(flock(container->dir, operations[lock])) < 0)
        return error_errno("lock %s", container->path);
    return 0;
}

int container_load_state(struct container *container)
{
    if (state_load(container->dir, &container->state) == 0)
        return 0;
    return error_number() == ENOENT ? does_not_exist(container->id)
                                    : error_wrap("%s", container->path);
}

int container_open(const struct runtime *runtime, const char *id, enum container_lock lock,
                   struct container *container)
{
    while (container_find(runtime, id, container) == 0 && container_lock(container, lock) == 0) {
        /* The lock's holder may have been a rollback, which has put another in its place. */
        if (container_exists(container))
            return container_load_state(container);
        fd_close(&container->dir);
    }
    return -1;
}

static int migrate_plan(struct container *container)
{
    const struct state *state = &container->state;
    struct stored_plan *stored = &container->stored;
    struct oci_config config = container->config;

    config.root.path = state->rootfs;
    config.mounts.count = 0;
    *stored = (struct stored_plan){.volumes.writable_tmp = state->scratch};
    if (policy_load(state->policy, &stored->policy) < 0 ||
        host_facts_gather(&config, &state->cgroup, &stored->facts) < 0)
        return -1;
    stored_plan_migrate(&config, stored);
    return 0;
}

static int load_plan(struct container *container)
{
    if (stored_plan_load(container->dir, &container->stored) == 0 ||
        (error_number() == ENOENT && container->state.policy && migrate_plan(container) == 0))
        return 0;
    return error_wrap("%s", container->path);
}

int container_load_config(struct container *container)
{
    size_t size;
    const char *text = file_read(container->dir, CONTAINER_CONFIG, JSON_SIZE_LIMIT, &size);

    if (!text || oci_config_parse(text, size, &container->config) < 0)
        return error_wrap("%s/" CONTAINER_CONFIG, container->path);
    return load_plan(container);
}

int container_tighten(const struct container *container, enum policy_moment moment,
                      struct policy *policy)
{
    const char *warning;

    if (policy_tighten(&container->runtime->policy, moment, policy, &warning) < 0)
        return -1;
    if (warning)
        log_warning("%s", warning);
    return 0;
}

bool container_exists(const struct container *container)
{
    struct stat status;

    return fstat(container->dir, &status) < 0 || status.st_nlink > 0;
}

int container_step_aside(struct container *container)
{
    OWNED_FD int there = container->displaced ? open(container->path, O_PATH | O_CLOEXEC) : -1;

    if (!container->displaced)
        return 0;
    if (same_file(there, container->dir) &&
        renameat2(AT_FDCWD, container->path, AT_FDCWD, container->displaced, RENAME_EXCHANGE) < 0)
        return error_errno("put %s back", container->path);
    container->path = container->displaced;
    container->displaced = NULL;
    return 0;
}

int container_remove(const struct container *container)
{
    if (!container_exists(container))
        return 0;
    /* The state goes first, so that half a folder is never taken for a container. */
    unlinkat(container->dir, STATE_FILE, 0);
    /* It fails if there is a spare already. */
    if (faccessat(container->dir, "rootfs/etc/" SPARE_ETC_STAMP, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        renameat(container->dir, "rootfs/etc", container->dir, "../" ROOT_SPARE_ETC);
    return dir_remove(AT_FDCWD, container->path);
}

enum container_status container_status(const struct container *container)
{
    if (!container->state.init.pid)
        return STATUS_CREATING;

    OWNED_FD int init = process_open(container->state.init);
    if (init < 0 && error_number() == ESRCH)
        return STATUS_STOPPED;
    if (disk_measure_is_paused(&container->state.cgroup, container->dir))
        return STATUS_PAUSED;
    return faccessat(container->dir, START_FIFO, F_OK, 0) == 0 ? STATUS_CREATED : STATUS_RUNNING;
}

const char *container_status_name(enum container_status status)
{
    static const char *const names[] = {"creating", "created", "running", "paused", "stopped"};

    return names[status];
}

struct json *container_oci_state(const struct container *container, enum container_status status)
{
    const struct state *state = &container->state;
    struct json *document = json_new(JSON_OBJECT);

    json_set(document, "ociVersion", json_string(OCI_VERSION));
    json_set(document, "id", json_string(container->id));
    json_set(document, "pid", json_int(status == STATUS_STOPPED ? 0 : state->init.pid));
    json_set(document, "status", json_string(container_status_name(status)));
    json_set(document, "bundle", json_string(state->bundle));
    if (state->annotations.count)
        json_set(document, "annotations", schema_encode(&schema_string_map, &state->annotations));
    return document;
}

struct json *container_describe(const struct container *container)
{
    struct json *document = container_oci_state(container, container_status(container));

    json_set(document, "rootfs", json_string(container->state.rootfs));
    json_set(document, "created", json_string(container->state.created));
    json_set(document, "owner", json_string(""));
    return document;
}

void container_fill_launch(const struct container *container, struct launch *launch)
{
    const struct state *state = &container->state;

    launch->id = container->id;
    launch->state_path = container->path;
    launch->state_dir = container->dir;
    launch->seccomp_cache = arena_printf("%s/" ROOT_SECCOMP_CACHE, container->runtime->root);
    launch->oci_state = container_oci_state(
        container, launch->kind == LAUNCH_CREATE ? STATUS_CREATING : STATUS_RUNNING);
    launch->config = &container->config;
    launch->rdt = &state->rdt;
    launch->own_keyring = !state->no_new_keyring;
    launch->home_in_tmp = state->scratch;
}

struct supervisor_job container_job(const struct container *container)
{
    const char *lasting = container->stored.volumes.lasting;

    return (struct supervisor_job){.records = container->state.records,
                                   .created = container->state.created,
                                   .state_file =
                                       lasting ? arena_printf("%s/" PERSISTENT_FILE, lasting)
                                               : arena_printf("%s/" STATE_FILE, container->path),
                                   .main_supervisor = container->state.supervisor,
                                   .container_cgroup = &container->state.cgroup};
}

int container_run_hooks(const struct container *container, const char *stage, oci_hook_list hooks,
                        enum container_status status)
{
    if (hooks.count == 0)
        return 0;

    OWNED_FD int bundle = open(container->state.bundle, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct hook_context context = {json_format(container_oci_state(container, status), false),
                                   bundle, environ};
    return hooks_run(stage, hooks, &context);
}
