#include "supervisor/engine_files.h"

#include <unistd.h>

#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"

enum { FILE_LIMIT = 16 << 20 };

static const struct {
    const char *path, *copy;
} files[ENGINE_FILES] = {
    [ENGINE_HOSTS] = {"/etc/hosts", "gateway.hosts"},
    [ENGINE_RESOLV_CONF] = {"/etc/resolv.conf", "gateway.resolv.conf"},
};

const char *engine_file(const struct oci_config *config, enum engine_file which)
{
    const char *source = NULL;

    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) &&
            text_equal(path_clean(mount->destination), files[which].path))
            source = mount->source;
    return source;
}

static const char *path_of(const struct oci_config *config, const char *state_path,
                           enum engine_file which)
{
    const char *source = engine_file(config, which);

    if (!source)
        return files[which].path;
    return state_path ? path_under(state_path, files[which].copy) : source;
}

void engine_files_use(const struct oci_config *config, const char *state_path,
                      struct gateway_settings *settings)
{
    settings->hosts = path_of(config, state_path, ENGINE_HOSTS);
    settings->resolv_conf = path_of(config, state_path, ENGINE_RESOLV_CONF);
}

/* The gateway takes a missing file for an empty one, so one that cannot be read needs no copy. */
int engine_files_keep(const struct oci_config *config, int state_dir)
{
    for (enum engine_file which = 0; which < ENGINE_FILES; which++) {
        const char *source = engine_file(config, which), *copy = files[which].copy;
        size_t size;
        const char *bytes = source && faccessat(state_dir, copy, F_OK, 0) < 0
                                ? file_read(AT_FDCWD, source, FILE_LIMIT, &size)
                                : NULL;

        if (bytes && file_replace(state_dir, copy, bytes, size, 0600) < 0)
            return -1;
    }
    return 0;
}

void engine_files_share(int from_dir, int to_dir)
{
    FOR_EACH_IN_ARRAY(file, files)
        if (linkat(from_dir, file->copy, to_dir, file->copy, 0) < 0)
            continue;
}
