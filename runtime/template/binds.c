#include "template/binds.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"
#include "template/template.h"

/* A folder sorts before all that lies in it, so that no bind covers another. */
static int by_destination(const void *left, const void *right)
{
    return strcmp(((const struct try_bind *)left)->destination,
                  ((const struct try_bind *)right)->destination);
}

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

static const char *seen_at(const char *path, const char *source, const char *destination)
{
    return path_clean(arena_printf("%s/%s", destination, path + strlen(source)));
}

static void hide(const struct try_options *options, const char *path, struct oci_config *config)
{
    if (options->rootfs && path_within(path, options->rootfs))
        LIST_APPEND(config->linux.masked_paths, seen_at(path, options->rootfs, "/"));
    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && path_within(path, mount->source))
            LIST_APPEND(config->linux.masked_paths,
                        seen_at(path, mount->source, mount->destination));
}

int binds_add(const struct try_options *options, const struct policy *policy,
              struct oci_config *config, struct volume_request *volumes)
{
    try_bind_list binds = {0};

    (void)policy;
    if (options->workspace)
        LIST_APPEND(binds, (struct try_bind){options->workspace, try_workspace_destination(options),
                                             .writable = !options->draft});
    if (options->workspace && options->draft)
        LIST_APPEND(volumes->drafted, try_workspace_destination(options));
    FOR_EACH(bind, options->binds)
        LIST_APPEND(binds, *bind);
    if (sort(binds) < 0)
        return -1;
    FOR_EACH(bind, binds)
        template_add_mount(config, bind->destination, "bind", bind->source,
                           bind->writable ? "rbind rprivate nosuid nodev"
                                          : "rbind rprivate nosuid nodev ro rro");
    FOR_EACH(path, options->hidden)
        hide(options, *path, config);
    return 0;
}
