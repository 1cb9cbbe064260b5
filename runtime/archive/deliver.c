#include "archive/deliver.h"

#include <linux/openat2.h>
#include <string.h>
#include <unistd.h>

#include "archive/format.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"

#define STAGED "copy"
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum { WARNING_LIMIT = 20 };

struct screening {
    int existing; /* the folder that the copy will be merged into, or -1 */
    size_t skipped;
};

/* A ".." after a name is refused, since the name may itself be a link and lie higher than it seems.
 * Leading ones climb real folders. So no chain of admitted links leaves the copy. */
static bool stays_inside(const char *path, const char *target)
{
    size_t depth = text_split(path, "/").count;
    string_list steps = text_split(target, "/");
    bool descending = false;

    FOR_EACH(step, steps) {
        if (text_equal(*step, "..") && (descending || --depth == 0))
            return false;
        descending |= !text_equal(*step, "..") && !text_equal(*step, ".");
    }
    return *target != '/';
}

/* A folder that is merged into may have links of its own that lead out. */
static bool leaves_by_old_link(int existing, const char *path, const char *target)
{
    const char *reached = path_clean(arena_printf("%s/../%s", path, target));
    OWNED_FD int fd =
        safepath_resolve(existing, arena_printf(".%s", reached), O_PATH, RESOLVE_BENEATH);

    return fd < 0 && error_number() == EXDEV;
}

static bool admit_link(void *context, const char *path, const char *target)
{
    const struct screening *screening = context;

    return *path && stays_inside(path, target) &&
           (screening->existing < 0 || !leaves_by_old_link(screening->existing, path, target));
}

static void warn_of(void *context, const char *path, const char *what)
{
    struct screening *screening = context;

    if (screening->skipped++ < WARNING_LIMIT)
        log_warning("cp left out %.200s: it is %s", path, what);
}

static int merge(int from, const char *from_name, int to, const char *to_name, const char *path,
                 bool rehearse);

static int merge_children(int from, int to, const char *path, bool rehearse)
{
    string_list names;

    if (dir_list(from, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        struct arena_block *mark = arena_mark();

        if (merge(from, *name, to, *name, format_child_path(path, *name), rehearse) < 0)
            return -1;
        arena_release(mark);
    }
    return 0;
}

/* A rehearsal moves nothing, and finds what would be in the way. No link is followed. */
static int merge(int from, const char *from_name, int to, const char *to_name, const char *path,
                 bool rehearse)
{
    OWNED_FD int source = openat(from, from_name, FOLDER_FLAGS);
    OWNED_FD int existing = openat(to, to_name, FOLDER_FLAGS);
    bool taken = existing >= 0 || errno != ENOENT;

    if (existing < 0 && errno != ENOENT && errno != ENOTDIR)
        return error_errno("open %.200s", path);
    if (source >= 0 && existing >= 0)
        return merge_children(source, existing, path, rehearse);
    if (taken && (source >= 0 || existing >= 0))
        return error_new("%.200s is %s folder at the destination, unlike at the source: remove it "
                         "or copy elsewhere",
                         path, existing >= 0 ? "a" : "no");
    if (rehearse || renameat(from, from_name, to, to_name) == 0)
        return 0;
    if (errno == EBUSY || errno == EXDEV)
        return error_new("%.200s is a mount point or lies below one: copy into the mount itself",
                         path);
    return error_errno("move %.200s into place", path);
}

static int stage_and_move(FILE *in, int staging, const struct delivery *delivery)
{
    OWNED_FD int existing = openat(delivery->folder, delivery->name, FOLDER_FLAGS);
    struct screening screening = {.existing = existing};
    const struct unpack_options options = {.uid = delivery->uid,
                                           .gid = delivery->gid,
                                           .admit_link = delivery->untrusted ? admit_link : NULL,
                                           .skipped = warn_of,
                                           .context = &screening};

    if (archive_unpack(in, staging, STAGED, &options) < 0)
        return -1;
    if (screening.skipped > WARNING_LIMIT)
        log_warning("cp left out %zu more", screening.skipped - WARNING_LIMIT);
    if (delivery->folder_only && faccessat(staging, STAGED "/", F_OK, 0) < 0)
        return error_new("the destination ends with a slash but is no folder: make it first");
    if (merge(staging, STAGED, delivery->folder, delivery->name, delivery->name, true) < 0)
        return -1;
    return merge(staging, STAGED, delivery->folder, delivery->name, delivery->name, false);
}

/* Inside the folder that is merged into, which may be another file system or the only one that we
 * may write. */
static int open_staging_place(const struct delivery *delivery)
{
    int fd = openat(delivery->folder, delivery->name, FOLDER_FLAGS);

    return fd >= 0 ? fd : openat(delivery->folder, ".", FOLDER_FLAGS);
}

int archive_deliver(FILE *in, const struct delivery *delivery)
{
    OWNED_FD int place = open_staging_place(delivery);

    if (place < 0 || mkdirat(place, delivery->staging_name, 0700) < 0)
        return error_errno("write to the destination");

    OWNED_FD int staging = openat(place, delivery->staging_name, FOLDER_FLAGS);
    int result = staging < 0 ? error_errno("write to the destination")
                             : stage_and_move(in, staging, delivery);
    struct error cause = error_save();
    if (dir_remove(place, delivery->staging_name) < 0)
        log_warning("%s", error_message());
    error_restore(&cause);
    return result;
}
