/* Copying the small files would take a tenth of a start. So a deleted sandbox leaves its read-only
 * /etc as the state root's spare, and the next takes it if the host's files are still the same. */
#include "template/host_settings.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "container/container.h"
#include "template/host_files.h"
#include "template/host_root.h"

enum { SIZE_LIMIT = 16 << 20, DEPTH_LIMIT = 16 };

/* A file, link or folder to make, at the path that it has on the host. */
struct entry {
    const char *path, *link;
    struct stat status;
};
typedef LIST(struct entry) entry_list;

static const char *link_text(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));

    return length < 0 ? NULL : arena_copy(target, (size_t)length);
}

static void plan_copy(entry_list *entries, const char *path, const struct stat *status, int depth)
{
    const char *link = S_ISLNK(status->st_mode) ? link_text(path) : NULL;
    string_list names = {0};

    if (!host_root_is_public(status) || status->st_size > SIZE_LIMIT || depth > DEPTH_LIMIT ||
        !(link || S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        return;
    LIST_APPEND(*entries, (struct entry){path, link, *status});
    if (S_ISDIR(status->st_mode))
        dir_list(AT_FDCWD, path, &names);
    FOR_EACH(name, names) {
        const char *below = path_under(path, *name);
        struct stat own;

        if (lstat(below, &own) == 0)
            plan_copy(entries, below, &own, depth + 1);
    }
}

/* The folders between /etc and `path`. False if the host keeps one of them private. */
static bool plan_parents(entry_list *entries, const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); (slash = strchr(slash + 1, '/'));) {
        struct entry parent = {.path = arena_copy(path, (size_t)(slash - path))};

        if (stat(parent.path, &parent.status) < 0 || !host_root_is_public(&parent.status))
            return false;
        if (path_within(path, "/etc"))
            LIST_APPEND(*entries, parent);
    }
    return true;
}

static void plan_mount(entry_list *entries, const struct host_file *file, const struct stat *status,
                       struct oci_config *config)
{
    if (!host_root_is_public(status))
        return;
    if (path_within(file->path, "/etc"))
        LIST_APPEND(*entries, (struct entry){file->path, NULL, *status});
    host_root_bind(file->path, config);
    /* Root's private files are closed to a user anyway. */
    if (file->way == HOST_FILE_SEARCHED && geteuid() == 0)
        host_root_mask_private(file->path, config);
}

static void plan(entry_list *entries, const struct host_file *file, struct oci_config *config)
{
    char real[PATH_MAX] = "";
    struct stat status;

    if (lstat(file->path, &status) < 0 || !plan_parents(entries, file->path) ||
        (S_ISLNK(status.st_mode) && (!realpath(file->path, real) || stat(real, &status) < 0)))
        return;
    if (file->way != HOST_FILE_COPIED) {
        if (S_ISDIR(status.st_mode))
            plan_mount(entries, file, &status, config);
    } else if (host_root_shows(real)) {
        /* It stays a link, from which programs read the name of the time zone, for one. */
        LIST_APPEND(*entries, (struct entry){file->path, arena_strdup(real), status});
    } else {
        plan_copy(entries, file->path, &status, 0);
    }
}

/* Every change to a file moves its ctime. A folder counts by its entries alone. */
static const char *stamp_of(entry_list entries)
{
    string_list lines = {0};

    FOR_EACH(entry, entries) {
        const struct stat *status = &entry->status;

        LIST_APPEND(lines, entry->path);
        if (entry->link)
            LIST_APPEND(lines, entry->link);
        else if (S_ISREG(status->st_mode))
            LIST_APPEND(lines,
                        arena_printf("%ju %jd %jd.%ld", (uintmax_t)status->st_ino,
                                     (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
                                     status->st_ctim.tv_nsec));
    }
    return arena_printf("%016" PRIx64, text_hash(text_join(lines, "\n")));
}

/* 1 if the frame now has an etc with that stamp, and 0 if it has none. */
static int take_spare(int folder, int frame, const char *stamp)
{
    char found[PATH_MAX] = "";

    if (renameat(folder, "../" ROOT_SPARE_ETC, frame, "etc") < 0)
        return 0;
    if (readlinkat(frame, "etc/" SPARE_ETC_STAMP, found, sizeof(found) - 1) > 0 &&
        text_equal(found, stamp))
        return 1;
    return dir_remove(frame, "etc");
}

static int copy_file(int frame, const struct entry *entry)
{
    OWNED_FD int source = open(entry->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    OWNED_FD int copy =
        source < 0 ? -1
                   : openat(frame, entry->path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            entry->status.st_mode & ACCESSPERMS);
    ssize_t sent = copy < 0 ? -1 : 1;

    for (off_t done = 0; sent > 0 && done < entry->status.st_size;)
        sent = sendfile(copy, source, &done, SIZE_LIMIT);
    /* What has gone meanwhile, or is closed to us, the host's programs would miss as well. */
    return sent < 0 && source >= 0 ? -1 : 0;
}

static int make(int frame, const struct entry *entry)
{
    if (entry->link)
        return symlinkat(entry->link, frame, entry->path + 1);
    if (S_ISDIR(entry->status.st_mode))
        return mkdirat(frame, entry->path + 1, 0755) < 0 && errno != EEXIST ? -1 : 0;
    return copy_file(frame, entry);
}

int host_settings_add(int folder, int frame, bool reusable, struct oci_config *config)
{
    host_file_list files = host_files();
    entry_list entries = {0};

    LIST_APPEND(entries, (struct entry){"/etc", .status.st_mode = S_IFDIR});
    LIST_APPEND(entries, (struct entry){"/etc/mtab", .link = "../proc/self/mounts"});
    FOR_EACH(file, files)
        plan(&entries, file, config);
    if (reusable) {
        const char *stamp = stamp_of(entries);
        int taken = take_spare(folder, frame, stamp);

        if (taken != 0)
            return taken;
        /* Last, so that only a whole one has it. */
        LIST_APPEND(entries, (struct entry){"/etc/" SPARE_ETC_STAMP, .link = stamp});
    }
    FOR_EACH(entry, entries)
        if (make(frame, entry) < 0)
            return error_errno("copy %s into the sandbox", entry->path);
    return 0;
}
