#include <fcntl.h>

#include "checkpoint/metadata.h"
#include "cli/criu_flags.h"
#include "container/run.h"
#include "container/secrets.h"
#include "files/draft/draft.h"

static struct restore_options restore;
static struct run_options options;
static const char *bundle_path;

static const struct flag flags[] = {
    {"bundle", 'b', .text = &bundle_path, .value_name = "DIR",
     .help = "the folder with config.json (default: this one)"},
    {"detach", 'd', .on = &options.create.launch.detach, .help = "return once it runs"},
    {"console-socket", .text = &options.create.launch.console_socket, .value_name = "FILE",
     .help = "send the terminal's master to this socket"},
    {"pid-file", .text = &options.create.launch.pid_file, .value_name = "FILE",
     .help = "write the process's pid there"},
    {"no-subreaper", .on = &options.no_subreaper, .help = "don't adopt its orphans"},
    {"no-pivot", .on = &options.create.no_pivot,
     .help = "accepted as runc does; CRIU always pivots"},
    {"lsm-profile", .text = &restore.lsm_profile, .value_name = "TYPE:NAME",
     .help = "the AppArmor profile or SELinux label, in place of the saved one"},
    {"lsm-mount-context", .text = &restore.lsm_mount_context, .value_name = "CONTEXT",
     .help = "the SELinux context of its mounts, in place of the saved one"},
    {0},
};

static int restore_volumes(const char *id, const struct bundle *bundle)
{
    struct volume_request *volumes = &options.create.volumes;
    struct metadata metadata;

    if (metadata_read(restore.images, &metadata) < 0)
        return -1;
    *volumes = metadata.volumes;
    /* Older checkpoints have only this. */
    volumes->writable_tmp |= metadata.scratch;
    return draft_prepare(id, &bundle->config, DRAFT_NEW, volumes);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct container container;
    struct bundle bundle;
    const char *images;

    if (criu_flags_read(&restore.settings, &images) < 0)
        return -1;
    restore.images = open(images, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (restore.images < 0)
        return error_errno("--image-path %s", images);
    if (checkpoint_prepare_restore(&restore, &options.create) < 0 ||
        bundle_read(bundle_path, &bundle) < 0 ||
        checkpoint_check_level(runtime, &bundle, &options.create) < 0 ||
        container_claim(runtime, arguments.items[0], &container) < 0)
        return -1;
    if (secrets_carry(restore.images, container.dir) < 0 ||
        restore_volumes(container.id, &bundle) < 0)
        return container_discard(&container);

    int exit_code = container_run(&container, &bundle, &options);
    if (exit_code < 0)
        draft_abandon();
    return exit_code;
}

const struct command command_restore = {
    .name = "restore",
    .usage = "ID",
    .summary = "run a container again from a checkpoint",
    .flags = flags,
    .shared_flags = criu_flags,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
