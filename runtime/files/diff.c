/* Only the layer is walked, so the size of the image doesn't matter. */
#include "files/diff.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "files/layer.h"
#include "policy/credentials.h"

struct comparison {
    change_list changes;
    string_list ours; /* paths that the runtime makes where the image lacks them */
    const char *opaque_attribute;
};

/* A folder of the layer, and the image's at the same path, or -1. */
struct level {
    int layer, image;
    const char *path;
    int depth;
    bool opaque; /* it hides all that the image has there */
};

static int compare_folder(struct comparison *comparison, struct level level);

static bool leads_to_ours(const struct comparison *comparison, const char *path)
{
    FOR_EACH(ours, comparison->ours)
        if (path_within(*ours, path))
            return true;
    return false;
}

/* An st_mode of 0 means that there is none. */
static int look_up(int folder, const char *name, const char *path, struct stat *status)
{
    *status = (struct stat){0};
    if (folder >= 0 && fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
        return error_errno("stat %.200s", path);
    return 0;
}

static int descend(struct comparison *comparison, struct level parent, const char *name,
                   const char *path, bool in_image)
{
    const int flags = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    OWNED_FD int layer = openat(parent.layer, name, O_RDONLY | flags);
    OWNED_FD int image = layer >= 0 && in_image ? openat(parent.image, name, O_PATH | flags) : -1;
    char mark = 0;

    /* The sandbox runs on, and may just have removed or replaced it. */
    if (layer < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (layer < 0 || (in_image && image < 0))
        return error_errno("open %.200s", path);
    fgetxattr(layer, comparison->opaque_attribute, &mark, 1);
    return compare_folder(comparison, (struct level){layer, image, path, parent.depth + 1,
                                                     parent.opaque || mark == 'y'});
}

static bool same_properties(const struct stat *one, const struct stat *other)
{
    return one->st_mode == other->st_mode && one->st_uid == other->st_uid &&
           one->st_gid == other->st_gid;
}

static int compare_name(struct comparison *comparison, struct level level, const char *name)
{
    const char *path = arena_printf("%s/%s", level.path, name);
    size_t before = comparison->changes.count;
    struct stat now, was;

    if (look_up(level.layer, name, path, &now) < 0 || look_up(level.image, name, path, &was) < 0)
        return -1;
    /* A device numbered 0:0 is the overlay's mark for a deletion. */
    if (!now.st_mode || (S_ISCHR(now.st_mode) && now.st_rdev == 0)) {
        if (was.st_mode && (now.st_mode || level.opaque))
            LIST_APPEND(comparison->changes, (struct change){'D', path});
        return 0;
    }
    LIST_APPEND(comparison->changes, (struct change){was.st_mode ? 'C' : 'A', path});
    if (S_ISDIR(now.st_mode) && descend(comparison, level, name, path, S_ISDIR(was.st_mode)) < 0)
        return -1;
    /* A mount point is not the sandbox's doing, nor is a folder that only leads to one. */
    if (comparison->changes.count == before + 1 && leads_to_ours(comparison, path) &&
        (was.st_mode ? S_ISDIR(now.st_mode) && same_properties(&now, &was)
                     : S_ISDIR(now.st_mode) || now.st_size == 0))
        comparison->changes.count = before;
    return 0;
}

static int compare_folder(struct comparison *comparison, struct level level)
{
    string_list names, hidden = {0};

    if (level.depth > ARCHIVE_DEPTH_LIMIT)
        return error_new("%.200s...: folders are nested deeper than the limit of %d", level.path,
                         ARCHIVE_DEPTH_LIMIT);
    if (dir_list(level.layer, ".", &names) < 0 ||
        (level.opaque && level.image >= 0 && dir_list(level.image, ".", &hidden) < 0))
        return error_wrap("%.200s/", level.path);
    /* Both lists are sorted. Each name of either is taken once. */
    for (size_t at = 0, hidden_at = 0; at < names.count || hidden_at < hidden.count;) {
        int order = at == names.count ? 1 : -1;

        if (at < names.count && hidden_at < hidden.count)
            order = strcmp(names.items[at], hidden.items[hidden_at]);
        if (compare_name(comparison, level,
                         order <= 0 ? names.items[at] : hidden.items[hidden_at]) < 0)
            return -1;
        at += order <= 0;
        hidden_at += order >= 0;
    }
    return 0;
}

static string_list made_by_runtime(const struct container *container)
{
    string_list paths = {0};

    FOR_EACH(mount, container->config.mounts)
        LIST_APPEND(paths, path_clean(mount->destination));
    if (container->config.process)
        LIST_APPEND(paths, path_clean(container->config.process->cwd));
    if (container->state.scratch)
        LIST_APPEND(paths, "/tmp");
    if (container->stored.policy.credentials.count)
        LIST_APPEND(paths, TRUST_MOUNT);
    LIST_APPEND(paths, "/dev");
    return paths;
}

static int compare_volume(struct comparison *comparison, const struct volume *volume, int upper)
{
    OWNED_FD int image = open(volume->lower, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *path = volume->kind == VOLUME_ROOT ? "" : volume->mount_point;

    if (image < 0)
        return error_errno("open the image %s", volume->lower);
    comparison->opaque_attribute = layer_attribute(volume, "opaque");
    return compare_folder(comparison, (struct level){upper, image, path, 0, false});
}

int container_diff(const struct container *container, change_list *changes)
{
    struct comparison comparison = {.ours = made_by_runtime(container)};
    volume_list volumes = container->stored.plan.volumes;
    struct layer *layers = arena_array(volumes.count + 1, sizeof(*layers));

    if (!volume_find(volumes, VOLUME_ROOT))
        return error_new("%s has no ephemeral root: start it with --set root=ephemeral, or with "
                         "--draft for its workspace",
                         container->id);
    for (size_t i = 0; i < volumes.count; i++)
        if (layer_open(container, (int)i, &layers[i]) < 0)
            return -1;
    if (layer_join_users(layers->users) < 0)
        return -1;
    FOR_EACH(volume, volumes)
        if ((volume->kind == VOLUME_ROOT || volume->kind == VOLUME_OVERLAY) &&
            compare_volume(&comparison, volume, layers[volume - volumes.items].folder) < 0)
            return -1;
    *changes = comparison.changes;
    return 0;
}
