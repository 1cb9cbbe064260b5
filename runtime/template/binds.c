#include "template/binds.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/nobody.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/mount_options.h"
#include "template/git.h"
#include "template/host_root.h"
#include "template/template.h"

struct view {
    const struct try_options *options;
    struct oci_config *config;
    try_bind_list binds;
    string_list pins; /* folders of the sandbox's that must keep their names */
};

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int by_destination(const void *left, const void *right)
{
    return strcmp(((const struct try_bind *)left)->destination,
                  ((const struct try_bind *)right)->destination);
}

/* A folder sorts before all that lies in it, so that no bind covers another. */
static int sort(try_bind_list binds)
{
    if (binds.count > 1)
        qsort(binds.items, binds.count, sizeof(*binds.items), by_destination);
    for (size_t i = 1; i < binds.count; i++)
        if (by_destination(&binds.items[i - 1], &binds.items[i]) == 0)
            return error_new("%s is mounted twice: give each of --workspace, --ro and --rw a "
                             "place of its own",
                             binds.items[i].destination);
    return 0;
}

static const struct try_bind *bind_at(const struct view *view, const char *destination)
{
    FOR_EACH(bind, view->binds)
        if (text_equal(bind->destination, destination))
            return bind;
    return NULL;
}

static void add_workspace(struct view *view, struct volume_request *volumes)
{
    const struct try_options *options = view->options;
    const char *history = git_outside_folder(options->workspace);
    const struct try_bind binds[] = {
        {options->workspace, try_workspace_destination(options), !options->draft},
        {bind_at(view, history) ? NULL : history, history, !options->draft},
    };

    FOR_EACH_IN_ARRAY(bind, binds) {
        if (bind->source)
            LIST_APPEND(view->binds, *bind);
        if (bind->source && options->draft)
            LIST_APPEND(volumes->drafted, bind->destination);
    }
}

/* Every id is itself, but for root and nobody, who change places. */
static oci_id_map root_as_nobody(void)
{
    const struct oci_id_mapping ranges[] = {{0, NOBODY, 1},
                                            {1, 1, NOBODY - 1},
                                            {NOBODY, 0, 1},
                                            {NOBODY + 1, NOBODY + 1, OCI_ID_MAX - NOBODY}};
    oci_id_map map = {0};

    FOR_EACH_IN_ARRAY(range, ranges)
        LIST_APPEND(map, *range);
    return map;
}

static bool is_roots(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_uid == 0;
}

/* Where the policy runs root as nobody, what root was meant to write is nobody's inside. */
static void mount_bind_of(const struct view *view, const struct try_bind *bind, bool as_nobody,
                          string_list drafted)
{
    template_add_mount(view->config, bind->destination, "bind", bind->source,
                       bind->writable ? "rbind rprivate nosuid nodev"
                                      : "rbind rprivate nosuid nodev ro rro");

    struct oci_mount *mount = &view->config->mounts.items[view->config->mounts.count - 1];
    if (as_nobody && (bind->writable || text_listed(drafted, bind->destination)) &&
        is_roots(bind->source))
        mount->uid_mappings = mount->gid_mappings = root_as_nobody();
}

static const char *seen_at(const char *path, const char *source, const char *destination)
{
    return path_clean(arena_printf("%s/%s", destination, path + strlen(source)));
}

/* The deepest bind above a path of the sandbox's, or NULL. */
static const struct try_bind *holder_of(const struct view *view, const char *path)
{
    const struct try_bind *holder = NULL;

    FOR_EACH(bind, view->binds)
        if (path_within(path, bind->destination) && !text_equal(path, bind->destination))
            holder = bind;
    return holder;
}

/* Such as --rw .git/config, which only lifts the protection: git could not replace a mount. */
static bool is_writable_anyway(const struct view *view, const struct try_bind *bind)
{
    const struct try_bind *holder = holder_of(view, bind->destination);
    struct stat status;

    return bind->writable && holder && holder->writable &&
           path_within(bind->source, holder->source) &&
           text_equal(seen_at(bind->source, holder->source, holder->destination),
                      bind->destination) &&
           stat(bind->source, &status) == 0 && S_ISREG(status.st_mode);
}

/* A mount moves along when a folder above it is renamed, and a new file could take its path. */
static void pin_folders_above(struct view *view, const char *path)
{
    const struct try_bind *holder = holder_of(view, path);

    if (!holder || !holder->writable)
        return;
    for (const char *slash = path + strlen(holder->destination);
         (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_copy(path, (size_t)(slash - path));

        if (!text_listed(view->pins, folder))
            LIST_APPEND(view->pins, folder);
    }
}

static void hide(struct view *view, const char *path)
{
    const char *rootfs = view->options->rootfs;
    string_list *masked = &view->config->linux.masked_paths;

    if (!rootfs && path_within(path, "/etc"))
        LIST_APPEND(*masked, path);
    if (rootfs && path_within(path, rootfs))
        LIST_APPEND(*masked, seen_at(path, rootfs, "/"));
    FOR_EACH(mount, view->config->mounts) {
        if (!oci_mount_is_bind(mount) || !path_within(path, mount->source))
            continue;
        const char *inside = seen_at(path, mount->source, mount->destination);

        if (!text_listed(*masked, inside))
            LIST_APPEND(*masked, inside);
        pin_folders_above(view, inside);
    }
}

/* Wherever it can be written, unless --rw names that very path. */
static void protect(struct view *view, const char *path)
{
    FOR_EACH(bind, view->binds) {
        if (!bind->writable || !path_within(path, bind->source))
            continue;
        const char *inside = seen_at(path, bind->source, bind->destination);

        if (!bind_at(view, inside)) {
            LIST_APPEND(view->config->linux.readonly_paths, inside);
            pin_folders_above(view, inside);
        }
    }
}

static int protect_repositories(struct view *view)
{
    string_list writable = {0}, paths = {0};

    FOR_EACH(bind, view->binds)
        if (bind->writable)
            LIST_APPEND(writable, bind->source);
    FOR_EACH(folder, writable)
        if (git_sensitive_paths(*folder, writable, &paths) < 0)
            return -1;
    FOR_EACH(path, paths)
        protect(view, *path);
    return 0;
}

/* Each takes along the mounts below it. */
static void mount_pins(const struct view *view)
{
    if (view->pins.count > 1)
        qsort(view->pins.items, view->pins.count, sizeof(*view->pins.items), by_name);
    FOR_EACH(folder, view->pins)
        template_add_mount(view->config, *folder, MOUNT_TYPE_PIN, NULL, "");
}

/* The host's programs are read-only, so no mount point can be made among them. */
static int check_mount_point(const struct view *view, const char *path, bool ephemeral)
{
    if (view->options->rootfs || ephemeral || !host_root_shows(path) || holder_of(view, path) ||
        access(path, F_OK) == 0)
        return 0;
    return error_new("the host has no %s to mount on, and its programs are read-only here: choose "
                     "a place such as /opt, or add --set root=ephemeral",
                     path);
}

int binds_add(const struct try_options *options, bool as_nobody, struct oci_config *config,
              struct volume_request *volumes)
{
    struct view view = {options, .config = config};

    FOR_EACH(bind, options->binds)
        LIST_APPEND(view.binds, *bind);
    if (options->workspace)
        add_workspace(&view, volumes);
    if (sort(view.binds) < 0 || protect_repositories(&view) < 0)
        return -1;
    FOR_EACH(bind, view.binds) {
        if (is_writable_anyway(&view, bind))
            continue;
        if (check_mount_point(&view, bind->destination, volumes->ephemeral_root) < 0)
            return -1;
        mount_bind_of(&view, bind, as_nobody, volumes->drafted);
        pin_folders_above(&view, bind->destination);
    }
    FOR_EACH(path, options->hidden)
        hide(&view, *path);
    mount_pins(&view);
    return 0;
}
