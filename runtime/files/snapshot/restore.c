#include "files/snapshot/restore.h"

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
#include "container/secrets.h"
#include "files/draft/draft.h"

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

int restore_use_memory(struct restore *restore, int folder, const char *name)
{
    struct restore_options *memory = &restore->memory;

    /* Not in the state folder, which goes when a start fails, just as the log is wanted. */
    memory->settings = SNAPSHOT_CRIU(
        arena_printf("%s/.@criu-%.200s", restore->runtime.root, restore->options->id));
    memory->images = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (memory->images < 0)
        return error_errno("open %s", name);
    return checkpoint_prepare_restore(memory, &restore->run.create);
}

int restore_open(struct restore *restore)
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
                                                  .volumes = manifest->volumes,
                                                  .policy = manifest->policy,
                                                  .origin = manifest->origin};
    return manifest->memory ? restore_use_memory(restore, restore->snapshot.folder, SNAPSHOT_MEMORY)
                            : 0;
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

int restore_start(struct restore *restore, struct container *container)
{
    const struct manifest *manifest = &restore->snapshot.manifest;
    int file = openat(restore->snapshot.folder, SNAPSHOT_FILES, O_RDONLY | O_CLOEXEC);
    OWNED_STREAM FILE *files = file < 0 ? NULL : archive_stream(file, "r");
    struct bundle bundle;

    if (!files) {
        error_errno("open " SNAPSHOT_FILES);
        return container_discard(container);
    }
    progress_begin("restoring", manifest_size(manifest));
    if (make_bundle(restore, container, files, &bundle) < 0 ||
        secrets_carry(restore->snapshot.folder, container->dir) < 0)
        return container_discard(container);
    restore->run.create.saved_layer = restore->options->frame_only ? NULL : files;
    if (detached_run(container, &bundle, &restore->run, restore->stdio) < 0)
        return -1;
    if (restore->memory.images >= 0)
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
    struct container container;

    if (restore_open(restore) < 0)
        return -1;
    FOR_EACH(entry, restore->config.linux.namespaces)
        if (!text_empty(entry->path) && entry->type != CLONE_NEWUSER)
            return error_new("it joins the namespace %s, which a fork would share: use rollback",
                             entry->path);
    restore->cgroups_path = sibling_cgroup(restore->config.linux.cgroups_path,
                                           restore->runtime.systemd_cgroup, restore->options->id);
    if (!restore->options->files.output && !restore->config.process->terminal)
        restore->run.create.launch.reader = READER_LOG;
    if (detached_open(&restore->options->files, restore->stdio) < 0 ||
        container_claim(&restore->runtime, restore->options->id, &container) < 0)
        return -1;
    if (draft_prepare(container.id, &restore->config, DRAFT_NEW, &restore->run.create.volumes) < 0)
        return container_discard(&container);
    if (restore_start(restore, &container) == 0)
        return 0;
    draft_abandon();
    return -1;
}

int restore_with(const struct runtime *runtime, const struct snapshot_restore_options *options,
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
