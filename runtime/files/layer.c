#include "files/layer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/backing.h"
#include "linux/credentials.h"
#include "linux/idmap.h"
#include "policy/units.h"
#include "supervisor/layer.h"

int layer_check(const struct container *container)
{
    volume_list volumes = container->stored.plan.volumes;

    if (volume_find(volumes, VOLUME_ROOT) || volumes_last(volumes))
        return 0;
    return error_new("%s has no ephemeral root: start it with --set root=ephemeral", container->id);
}

/* Whoever reads its files must see their owners as the sandbox does. */
static int open_stored(const struct container *container, const struct volume *volume,
                       struct layer *layer)
{
    const struct oci_linux *linux = &container->config.linux;
    OWNED_FD int top = backing_read(volume->store);

    if (top < 0)
        return -1;
    if (linux->uid_mappings.count &&
        (layer->users = idmap_namespace(linux->uid_mappings, linux->gid_mappings)) < 0)
        return -1;
    layer->folder = openat(top, volume->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return layer->folder < 0 ? error_errno("open the files of %s", volume->mount_point) : 0;
}

int layer_open(const struct container *container, int which, struct layer *layer)
{
    volume_list volumes = container->stored.plan.volumes;
    int handles[] = {-1, -1};
    int result = supervisor_ask(container_supervisor(container),
                                CONTROL(CONTROL_LAYER, .value = which), handles);

    *layer = (struct layer){handles[0], handles[1]};
    if (result < 0 && which >= 0 && volumes.items[which].lasting)
        result = open_stored(container, &volumes.items[which], layer);
    return result < 0 ? error_wrap("reach the files of %s", container->id) : 0;
}

static void layer_close(struct layer *layer)
{
    fd_close(&layer->folder);
    fd_close(&layer->users);
}

int layer_join_users(int users)
{
    if (users < 0)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || setns(users, CLONE_NEWUSER) < 0)
        return error_errno("join the sandbox's user namespace");
    return credentials_become_root();
}

const char *layer_attribute(const struct volume *volume, const char *name)
{
    bool by_user = volume->kind == VOLUME_DRAFT || process_in_user_namespace();

    return arena_printf("%s.overlay.%s", by_user ? "user" : "trusted", name);
}

struct saving {
    const struct volume *volume;
    struct layer layer;
    FILE *out;
};

static int pack(const struct saving *saving)
{
    /* These tie a file to one mount of the overlay. Opaque folders and whiteouts are kept, and in a
     * draft the origin, which tells a file that the host has deleted from a new one. */
    string_list transient =
        text_split(saving->volume->kind == VOLUME_DRAFT ? "uuid nlink upper"
                                                        : "uuid nlink upper origin impure",
                   " ");
    struct pack_options options = {.exact = true};

    FOR_EACH(name, transient)
        LIST_APPEND(options.skipped_attributes, layer_attribute(saving->volume, *name));
    /* The mount's context gives every file its label. */
    LIST_APPEND(options.skipped_attributes, "security.selinux");
    return archive_pack(saving->layer.folder, saving->out, &options);
}

static int pack_as_its_root(void *context)
{
    const struct saving *saving = context;

    if (layer_join_users(saving->layer.users) < 0)
        return -1;
    /* We share the caller's locks, and the sandbox may stay paused until they go. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pack(saving);
}

static int save_volume(const struct container *container, int index, struct saving *saving)
{
    struct task task;
    int result = layer_open(container, index, &saving->layer);

    if (result == 0 && saving->layer.users < 0)
        result = pack(saving);
    else if (result == 0)
        result = task_start(&task, pack_as_its_root, saving) < 0 ? -1 : task_finish(&task);
    layer_close(&saving->layer);
    return result;
}

int layer_save(const struct container *container, FILE *out)
{
    volume_list volumes = container->stored.plan.volumes;

    if (fflush(out) != 0)
        return error_errno("write");
    FOR_EACH(volume, volumes)
        if (volume->kind != VOLUME_FRAME &&
            save_volume(container, (int)(volume - volumes.items),
                        &(struct saving){.volume = volume, .out = out}) < 0)
            return -1;
    return 0;
}

/* What `cp` puts on a tmpfs is not charged to the sandbox, but all that is restored there is. */
int layer_check_restorable(const struct container *container)
{
    volume_list volumes = container->stored.plan.volumes;
    uint64_t memory = container->stored.policy.memory;
    struct layer layer;
    struct statfs space;

    if (!volumes.count)
        return 0;
    if (layer_open(container, 0, &layer) < 0)
        return -1;

    bool in_memory = fstatfs(layer.folder, &space) == 0 && space.f_type == TMPFS_MAGIC;
    uint64_t used = in_memory ? (space.f_blocks - space.f_bfree) * (uint64_t)space.f_bsize : 0;
    layer_close(&layer);
    if (used <= memory / 2)
        return 0;
    return error_new("its files would not fit in memory=%s when restored: remove some, or start "
                     "the sandbox with more",
                     size_format(memory));
}
