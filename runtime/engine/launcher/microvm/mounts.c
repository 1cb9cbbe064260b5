/* virtiofs shows the guest one tree, without the flags of the mounts in it. The host refuses writes
 * anyway, but only the guest can honour noexec and nosuid, or have access(2) tell the truth. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"
#include "engine/launcher/microvm/parts.h"

static const struct word flags[] = {
    {"ro", ST_RDONLY}, {"noexec", ST_NOEXEC}, {"nosuid", ST_NOSUID}};

/* statvfs tells of the mount that is on top, where the launcher may look. */
static string_list options_of(const struct mountinfo *mount, const struct statvfs *visible)
{
    string_list options = {0};

    FOR_EACH_IN_ARRAY(flag, flags)
        if (visible ? visible->f_flag & flag->value : text_listed(mount->options, flag->name))
            LIST_APPEND(options, flag->name);
    return options;
}

static bool inherits(const struct engine_job *job, const struct oci_mount *mount)
{
    for (size_t i = job->mounts.count; i-- > 0;)
        if (path_within(mount->destination, job->mounts.items[i].destination))
            return text_equal(text_join(mount->options, ","),
                              text_join(job->mounts.items[i].options, ","));
    return false;
}

static void add_mount(struct engine_job *job, const struct mountinfo *mount)
{
    const char *path = path_clean(mount->point + strlen(ENGINE_ROOTFS));
    bool in_dev = path_within(path, "/dev");
    struct statvfs visible;
    struct stat status;
    bool seen = statvfs(mount->point, &visible) == 0;

    if (!seen && errno != EACCES)
        return;
    /* The guest opens no device of the share, so it covers a masked file with its own null. */
    if (stat(mount->point, &status) == 0 && S_ISCHR(status.st_mode)) {
        if (!in_dev)
            LIST_APPEND(job->masked_paths, path);
        return;
    }

    struct oci_mount entry = {.destination = path,
                              .options = options_of(mount, seen ? &visible : NULL)};
    if (in_dev || !inherits(job, &entry))
        LIST_APPEND(job->mounts, entry);
}

static int compare_points(const void *left, const void *right)
{
    return strcmp(((const struct mountinfo *)left)->point,
                  ((const struct mountinfo *)right)->point);
}

static string_list in_kernel_trees(string_list paths)
{
    string_list kept = {0};

    FOR_EACH(path, paths)
        if (path_within(path_clean(*path), "/proc") || path_within(path_clean(*path), "/sys"))
            LIST_APPEND(kept, *path);
    return kept;
}

int mounts_describe(struct engine_job *job)
{
    mountinfo_list mounts = {0};
    const char *last = NULL;

    if (mountinfo_read(AT_FDCWD, "/proc/self/mountinfo", &mounts) < 0)
        return -1;
    qsort(mounts.items, mounts.count, sizeof(*mounts.items), compare_points);
    job->mounts = (typeof(job->mounts)){0};
    job->masked_paths = in_kernel_trees(job->masked_paths);
    job->readonly_paths = in_kernel_trees(job->readonly_paths);
    FOR_EACH(mount, mounts) {
        if (path_within(mount->point, ENGINE_ROOTFS) && !text_equal(mount->point, last))
            add_mount(job, mount);
        last = mount->point;
    }
    return 0;
}
