/* `fork` and `rollback`: a new container from a snapshot's config, policy, files and memory. */
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/image_users.h"
#include "base/progress.h"
#include "base/safepath.h"
#include "base/text.h"
#include "checkpoint/checkpoint.h"
#include "files/snapshot/snapshot.h"
#include "files/snapshot/store.h"

struct restore {
    struct runtime runtime;
    const struct snapshot_restore_options *options;
    struct snapshot snapshot;
    struct oci_config config; /* as it is stored */
    struct restore_options memory;
    struct run_options run;
    const char *cgroups_path;
    int stdio[3];
};

static int check_root(const struct manifest *manifest)
{
    const char *identity = manifest->root ? folder_identity(manifest->root) : NULL;

    if (text_equal(identity, manifest->root_identity))
        return 0;
    return error_new("its base root %s is gone%s: put the original folder back", manifest->root,
                     identity ? ", and another folder is in its place" : "");
}

static int check_binds(const struct restore *restore)
{
    FOR_EACH(mount, restore->config.mounts) {
        if (!oci_mount_is_bind(mount) || text_empty(mount->source))
            continue;
        const char *source = path_under(restore->snapshot.manifest.bundle ?: "", mount->source);
        if (access(source, F_OK) < 0)
            return error_new("%s, which it has at %s, is gone: put it back", source,
                             mount->destination);
    }
    return 0;
}

static int check_terminal(const struct restore *restore)
{
    const struct oci_process *process = restore->config.process;
    const char *socket = restore->options->launch.console_socket;

    if (!process)
        return error_new("its config has no process to run");
    if (process->terminal == text_empty(socket))
        return error_new("its command has %s terminal: %s --console-socket",
                         process->terminal ? "a" : "no", process->terminal ? "add" : "drop");
    return process->terminal && access(socket, W_OK) < 0 ? error_errno("%s", socket) : 0;
}

static int prepare_memory(struct restore *restore)
{
    struct restore_options *memory = &restore->memory;

    /* Not in the state folder, which goes when a start fails, just as the log is wanted. */
    memory->settings = SNAPSHOT_CRIU(
        arena_printf("%s/.@criu-%.200s", restore->runtime.root, restore->options->id));
    memory->images = openat(restore->snapshot.folder, SNAPSHOT_MEMORY,
                            O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (memory->images < 0)
        return error_errno("open " SNAPSHOT_MEMORY);
    return checkpoint_prepare_restore(memory, &restore->run.create);
}

static int open_snapshot(struct restore *restore)
{
    const struct manifest *manifest = &restore->snapshot.manifest;

    if (store_open(restore->options->store, restore->options->name, &restore->snapshot) < 0)
        return -1;

    const char *text = json_format(manifest->config, false);
    restore->runtime.systemd_cgroup = manifest->systemd_cgroup;
    if (oci_config_parse(text, strlen(text), &restore->config) < 0 ||
        image_users_add(manifest->root, restore->runtime.root) < 0 || check_root(manifest) < 0 ||
        check_binds(restore) < 0 || check_terminal(restore) < 0)
        return -1;
    progress_begin("checking", manifest_size(manifest));
    if (manifest_verify(restore->snapshot.folder, manifest) < 0)
        return -1;
    restore->run.create = (struct create_options){.launch = restore->options->launch,
                                                  .no_pivot = manifest->no_pivot,
                                                  .no_new_keyring = manifest->no_new_keyring,
                                                  .volumes.writable_tmp = manifest->scratch,
                                                  .policy = manifest->policy,
                                                  .origin = manifest->origin};
    return manifest->memory ? prepare_memory(restore) : 0;
}

static int make_bundle(const struct restore *restore, const struct container *container,
                       FILE *files, struct bundle *bundle)
{
    const struct manifest *manifest = &restore->snapshot.manifest;
    struct json *config = manifest->config, *linux = json_get(config, "linux");

    /* The path that was checked, wherever the config's own may lead by now. */
    if (manifest->root)
        json_set(json_get(config, "root"), "path", json_string(manifest->root));
    else if (archive_unpack(files, container->dir, restore->config.root.path,
                            &(struct unpack_options){.exact = true}) < 0)
        return -1;
    if (linux && linux->kind == JSON_OBJECT)
        json_set(linux, "cgroupsPath", json_string(restore->cgroups_path ?: ""));

    const char *text = json_format(config, false);
    return bundle_from_text(manifest->bundle ?: container->path, text, strlen(text), bundle);
}

static int start(struct restore *restore)
{
    const struct manifest *manifest = &restore->snapshot.manifest;
    int file = openat(restore->snapshot.folder, SNAPSHOT_FILES, O_RDONLY | O_CLOEXEC);
    OWNED_STREAM FILE *files = file < 0 ? NULL : archive_stream(file, "r");
    struct container container;
    struct bundle bundle;

    if (!files)
        return error_errno("open " SNAPSHOT_FILES);
    if (container_claim(&restore->runtime, restore->options->id, &container) < 0)
        return -1;
    progress_begin("restoring", manifest_size(manifest));
    if (make_bundle(restore, &container, files, &bundle) < 0)
        return container_discard(&container);
    restore->run.create.saved_layer = files;
    if (detached_run(&container, &bundle, &restore->run, restore->stdio) < 0)
        return -1;
    if (manifest->memory)
        dir_remove(AT_FDCWD, restore->memory.settings.work);
    return 0;
}

/* Beside the original's: "/pool/a" becomes "/pool/ID", and "x.slice:sbx:a" "x.slice:sbx:ID". */
static const char *sibling_cgroup(const char *path, bool systemd, const char *id)
{
    const char *last = text_empty(path) ? NULL : strrchr(path, systemd ? ':' : '/');

    return last ? arena_printf("%.*s%s", (int)(last + 1 - path), path, id) : NULL;
}

static int fork_from(struct restore *restore)
{
    if (open_snapshot(restore) < 0)
        return -1;
    FOR_EACH(entry, restore->config.linux.namespaces)
        if (!text_empty(entry->path) && entry->type != CLONE_NEWUSER)
            return error_new("it joins the namespace %s, which a fork would share: use rollback",
                             entry->path);
    restore->cgroups_path = sibling_cgroup(restore->config.linux.cgroups_path,
                                           restore->runtime.systemd_cgroup, restore->options->id);
    return detached_open(&restore->options->files, restore->stdio) < 0 ? -1 : start(restore);
}

static int check_descent(const struct container *container, const struct manifest *manifest)
{
    if (text_equal(manifest->sandbox, container->id) ||
        text_equal(manifest->origin, container->state.origin ?: container->id))
        return 0;
    return error_new("it is of %s, which is no relative of %s: use fork", manifest->sandbox,
                     container->id);
}

static int replace(struct restore *restore)
{
    const struct snapshot_restore_options *options = restore->options;
    struct container old;

    if (open_snapshot(restore) < 0 ||
        snapshot_open_container(&restore->runtime, options->id, &old) < 0 ||
        check_descent(&old, &restore->snapshot.manifest) < 0)
        return -1;
    /* Whoever reads and writes the sandbox's streams goes on doing so, if it still has them. */
    supervisor_ask(container_supervisor(&old), CONTROL(CONTROL_STDIO), restore->stdio);
    restore->cgroups_path = old.config.linux.cgroups_path;
    restore->runtime.systemd_cgroup = old.state.cgroup.unit;
    restore->runtime.records = old.state.records ?: restore->runtime.records;
    if (detached_open(&options->files, restore->stdio) < 0 || container_destroy(&old) < 0)
        return -1;
    fd_close(&old.dir);
    if (start(restore) < 0)
        return error_wrap("%s is ended, and `agentsbx fork %s %s` tries again to start it",
                          options->id, options->name, options->id);
    return 0;
}

static int restore_with(const struct runtime *runtime,
                        const struct snapshot_restore_options *options,
                        int (*how)(struct restore *))
{
    struct restore restore = {*runtime, options, .snapshot.folder = -1, .memory.images = -1,
                              .stdio = {-1, -1, -1}};
    int result = how(&restore);

    progress_end();
    fd_close(&restore.memory.images);
    fd_close(&restore.snapshot.folder);
    return result;
}

int snapshot_fork(const struct runtime *runtime, const struct snapshot_restore_options *options)
{
    return restore_with(runtime, options, fork_from);
}

int snapshot_roll_back(const struct runtime *runtime,
                       const struct snapshot_restore_options *options)
{
    return restore_with(runtime, options, replace);
}
