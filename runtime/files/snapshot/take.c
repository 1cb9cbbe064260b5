/* `snapshot`. */
#include <string.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/image_users.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "checkpoint/checkpoint.h"
#include "container/secrets.h"
#include "files/layer.h"
#include "files/snapshot/checksum.h"
#include "files/snapshot/snapshot.h"
#include "files/snapshot/store.h"

enum { PROC_FILE_LIMIT = 1 << 16 };

struct taking {
    struct container container;
    struct snapshot snapshot;
    bool frame_only;
};

/* An engine's monitor adopts what `create` leaves behind, the supervisor included. */
static bool belongs_to_engine(const struct container *container)
{
    pid_t pid = process_parent(container->state.supervisor.pid);
    const char *parent =
        file_read(AT_FDCWD, arena_printf("/proc/%d/comm", pid), PROC_FILE_LIMIT, NULL);

    return parent && (text_after(parent, "containerd-shim") || text_after(parent, "conmon"));
}

int snapshot_open_container(const struct runtime *runtime, const char *id,
                            struct container *container)
{
    if (container_open(runtime, id, LOCK_EXCLUSIVE, container) < 0 ||
        container_load_config(container) < 0 || layer_check(container) < 0)
        return -1;
    if (belongs_to_engine(container))
        return error_new("%s belongs to a container engine: snapshots are for sandboxes started "
                         "with `agentsbx run` or `agentsbx try`",
                         id);
    return 0;
}

static bool has_own_frame(const struct container *container)
{
    const struct state *state = &container->state;

    return state->own_bundle && *container->config.root.path != '/';
}

static int describe(struct taking *taking)
{
    const struct container *container = &taking->container;
    const struct state *state = &container->state;
    struct manifest *manifest = &taking->snapshot.manifest;

    manifest->created = clock_format(clock_wall(), 3);
    manifest->sandbox = container->id;
    manifest->origin = state->origin ?: container->id;
    manifest->bundle = state->own_bundle ? NULL : state->bundle;
    manifest->policy = policy_save(&container->stored.policy);
    manifest->scratch = state->scratch;
    manifest->volumes = container->stored.volumes;
    manifest->volumes.draft = manifest->volumes.lasting = NULL;
    manifest->no_pivot = state->no_pivot;
    manifest->no_new_keyring = state->no_new_keyring;
    manifest->systemd_cgroup = state->cgroup.unit;
    manifest->config = json_read(container->dir, CONTAINER_CONFIG, false);
    if (!manifest->config)
        return -1;
    if (has_own_frame(container))
        return 0;
    manifest->root = state->rootfs;
    manifest->root_identity = folder_identity(state->rootfs);
    return manifest->root_identity ? 0 : error_wrap("the sandbox's base root is gone");
}

static int save_frame(const struct container *container, FILE *out)
{
    OWNED_FD int frame = open(container->state.rootfs, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (frame < 0)
        return error_errno("open %s", container->state.rootfs);
    return archive_pack(frame, out, &(struct pack_options){0});
}

/* While no process of the sandbox runs. */
static int save_files(void *context)
{
    struct taking *taking = context;
    int file = openat(taking->snapshot.folder, SNAPSHOT_FILES,
                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (file < 0)
        return error_errno("write to %s", taking->snapshot.store);

    OWNED_STREAM FILE *out = archive_stream(file, "w");
    if (!taking->frame_only)
        progress_begin("saving files", 0);
    if (!out || (has_own_frame(&taking->container) && save_frame(&taking->container, out) < 0) ||
        (!taking->frame_only && layer_save(&taking->container, out) < 0))
        return error_wrap("save the files in %s", taking->snapshot.store);
    return taking->frame_only ? 0 : layer_check_restorable(&taking->container);
}

/* The supervisor resumes the sandbox unless the guard hears that we have. */
static int save_files_paused(struct taking *taking)
{
    const struct container *container = &taking->container;
    OWNED_FD int guard = -1;

    if (supervisor_ask(container_supervisor(container), CONTROL(CONTROL_GUARD), &guard) < 0)
        return -1;
    if (container_pause(container) < 0)
        return container_status(container) == STATUS_STOPPED ? save_files(taking) : -1;

    int result = save_files(taking);
    struct error cause = error_save();
    if (container_resume(container) == 0)
        fd_write_all(guard, "", 1);
    error_restore(&cause);
    return result;
}

static int save_files_only(struct taking *taking)
{
    const struct container *container = &taking->container;

    if (container_status(container) != STATUS_RUNNING)
        return save_files(taking);
    if (cgroup_folder(&container->state.cgroup, "freezer"))
        return save_files_paused(taking);
    log_warning("%s has no cgroup to freeze, so its files are saved while it runs", container->id);
    return save_files(taking);
}

static int save_with_memory(struct taking *taking)
{
    const struct container *container = &taking->container;

    if (checkpoint_check_container(container) < 0)
        return error_new("%s; --files-only saves its files alone", arena_strdup(error_message()));

    OWNED_FD int images = dir_make(taking->snapshot.folder, SNAPSHOT_MEMORY, 0700);
    if (images < 0)
        return error_wrap("write to %s", taking->snapshot.store);
    progress_begin("saving memory", 0);
    return checkpoint_save(container,
                           &(struct checkpoint_options){.images = images,
                                                        .settings = SNAPSHOT_CRIU(container->path),
                                                        .leave_running = true,
                                                        .while_stopped = save_files,
                                                        .context = taking});
}

static int save(struct taking *taking)
{
    struct snapshot *snapshot = &taking->snapshot;

    if (describe(taking) < 0 ||
        (snapshot->manifest.memory ? save_with_memory(taking) : save_files_only(taking)) < 0 ||
        secrets_carry(taking->container.dir, snapshot->folder) < 0 ||
        container_lock(&taking->container, LOCK_NONE) < 0)
        return -1;
    progress_begin("writing to disk", 0);
    return store_commit(snapshot);
}

static void warn_of_shared_files(const struct container *container)
{
    FOR_EACH(mount, container->config.mounts)
        if (oci_mount_is_bind(mount) && !text_listed(mount->options, "ro") &&
            !text_listed(mount->options, "rro"))
            log_warning("%s is the host's and is not saved: a rollback leaves it as it is, and "
                        "forks share it",
                        mount->destination);
}

int snapshot_take(const struct runtime *runtime, const char *id, const char *store,
                  const char *name, bool files_only)
{
    struct taking taking = {0};

    if (checksum_prepare() < 0 || snapshot_open_container(runtime, id, &taking.container) < 0 ||
        store_begin(store, name, &taking.snapshot) < 0)
        return -1;
    if (image_users_add(taking.container.state.rootfs, store) < 0)
        return store_abandon(&taking.snapshot);
    taking.snapshot.manifest.memory = !files_only;

    int result = save(&taking);
    progress_end();
    if (result < 0)
        return store_abandon(&taking.snapshot);
    fd_close(&taking.snapshot.folder);
    warn_of_shared_files(&taking.container);
    return 0;
}

int snapshot_take_frame(const struct container *container, const char *store, const char *name)
{
    struct taking taking = {*container, .frame_only = true};

    if (checksum_prepare() < 0 || container_load_config(&taking.container) < 0 ||
        store_begin(store, name, &taking.snapshot) < 0)
        return -1;
    if (describe(&taking) < 0 || save_files(&taking) < 0)
        return store_abandon(&taking.snapshot);
    json_set(json_get(taking.snapshot.manifest.config, "process"), "terminal", json_bool(false));
    if (store_commit(&taking.snapshot) < 0)
        return store_abandon(&taking.snapshot);
    fd_close(&taking.snapshot.folder);
    return 0;
}
