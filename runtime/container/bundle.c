#include "container/bundle.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"

static const char *resolve_folder(const char *path)
{
    char resolved[PATH_MAX];

    if (!realpath(arena_printf("%s/", path), resolved)) {
        error_errno("%s", path);
        return NULL;
    }
    return arena_strdup(resolved);
}

static int resolve_paths(const char *base, struct oci_config *config)
{
    config->root.path = resolve_folder(path_under(base, config->root.path));
    if (!config->root.path)
        return error_wrap("root.path");
    if (text_equal(config->root.path, "/"))
        return error_new("root.path: must not be the host's own root: bind it to a folder");
    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && mount->source)
            mount->source = path_under(base, mount->source);
    return 0;
}

int bundle_from_text(const char *path, const char *text, size_t size, struct bundle *bundle)
{
    *bundle = (struct bundle){.path = path, .text = text, .size = size};
    if (oci_config_parse(text, size, &bundle->config) < 0 ||
        resolve_paths(path, &bundle->config) < 0)
        return error_wrap("%s/config.json", path);
    return 0;
}

int bundle_read(const char *path, struct bundle *bundle)
{
    const char *folder = resolve_folder(text_empty(path) ? "." : path);
    size_t size;

    if (!folder)
        return error_wrap("bundle");
    const char *text =
        file_read(AT_FDCWD, arena_printf("%s/config.json", folder), JSON_SIZE_LIMIT, &size);
    if (!text && error_number() == ENOENT)
        return error_new("JSON specification file config.json not found in %s: name the bundle "
                         "with --bundle, or make one with `agentsbx spec`",
                         folder);
    return text ? bundle_from_text(folder, text, size, bundle) : -1;
}
