#include "supervisor/traps/sweep.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/safepath.h"
#include "base/text.h"
#include "policy/autorun.h"

enum { SETID = S_ISUID | S_ISGID, FOUND_LIMIT = 32, PATH_SHOWN = 1024 };

/* Work is counted in entries, not timed, so that a loaded machine finds what an idle one does. The
 * allowance takes about a millisecond, and covers a project of some thirty folders. */
enum { ENTRY_NANOSECONDS = 500, FOLDER_ENTRIES = 20, STAT_ENTRIES = 4, AUTORUN_ALLOWANCE = 1500 };
/* Beyond the patience, for a cold or remote disk. */
#define SLOW_DISK_TIME (200 * MILLISECOND)
#define COMPLETE_TIME (10 * SECOND)

/* A folder on the way down. The walk holds one descriptor and climbs by "..", so that no depth
 * hides a file from it. */
struct folder {
    struct folder *parent;
    struct arena_block *mark;
    const char *path; /* from the bind, ending in a slash */
    struct stat status;
    size_t depth;
    string_list below; /* the folders still to enter */
};

struct findings {
    char paths[FOUND_LIMIT][PATH_SHOWN];
    size_t count;
};

/* The results are not in the arena, which is released at each climb. */
struct walk {
    const struct sweep *sweep;
    const char *top, *first;     /* the bind's path is the first, a slash and the second */
    size_t depth;                /* of the unchanged folders that it enters */
    int64_t allowance, deadline; /* neither binds the first pass */
    bool left_some, saw_change;
    bool names_only; /* it examines only the files of policy/autorun.h */
    struct findings disarmed, autorun;
    char failed[PATH_SHOWN];
};

static uint64_t free_files(int fd)
{
    struct statfs system;

    return fstatfs(fd, &system) < 0 ? 0 : system.f_ffree;
}

int sweep_open(struct sweep *sweep, int root, string_list paths)
{
    FOR_EACH(path, paths) {
        struct swept_bind bind = {safepath_open(root, *path, O_PATH), .path = *path};

        /* A later mount may cover it. */
        if (bind.fd < 0 && error_number() != ENOENT && error_number() != ENOTDIR)
            return -1;
        bind.free_files = free_files(bind.fd);
        if (bind.fd >= 0)
            LIST_APPEND(sweep->binds, bind);
    }
    /* The clock that stamps files. */
    return clock_gettime(CLOCK_REALTIME_COARSE, &sweep->since);
}

/* Some file systems keep whole seconds. */
static bool is_since(const struct walk *walk, struct statx_timestamp time)
{
    struct timespec since = walk->sweep->since;

    if (time.tv_sec != since.tv_sec)
        return time.tv_sec > since.tv_sec;
    return time.tv_nsec == 0 || time.tv_nsec >= since.tv_nsec;
}

static bool has_changed(struct walk *walk, int dir, const char *name, struct statx *status)
{
    bool changed = statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT,
                         STATX_TYPE | STATX_MODE | STATX_CTIME | STATX_BTIME, status) == 0 &&
                   is_since(walk, status->stx_ctime);

    walk->allowance -= STAT_ENTRIES;
    walk->saw_change |= changed;
    return changed;
}

static void name_path(const struct walk *walk, const char *path, char shown[PATH_SHOWN])
{
    snprintf(shown, PATH_SHOWN, "%s%s%s", walk->top, *path ? "/" : "", path);
}

/* A file takes the place of the folder that holds it. */
static void note(const struct walk *walk, struct findings *found, const char *path)
{
    char shown[PATH_SHOWN];
    size_t at = 0;

    name_path(walk, path, shown);
    while (at < found->count && !path_within(shown, found->paths[at]))
        if (path_within(found->paths[at++], shown))
            return;
    if (at < FOUND_LIMIT)
        memcpy(found->paths[at], shown, PATH_SHOWN);
    found->count += at == found->count && at < FOUND_LIMIT;
}

static void note_failure(struct walk *walk, const char *path)
{
    if (walk->sweep->setid_made && errno != ENOENT && errno != EROFS)
        name_path(walk, path, walk->failed);
}

/* If the run set no bit, it can only have rewritten a file that had one. A new set-id file is then
 * another's work, such as a package manager's on the host. */
static void disarm(struct walk *walk, int dir, const char *name, const char *path)
{
    bool made = walk->sweep->setid_made;
    struct statx status;

    if (!has_changed(walk, dir, name, &status) ||
        (!made && (!(status.stx_mode & SETID) || is_since(walk, status.stx_btime))))
        return;

    OWNED_FD int opened = *name ? openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    int file = *name ? opened : dir;
    if (!has_changed(walk, file, "", &status) || !S_ISREG(status.stx_mode))
        return;
    if (made && removexattr(fd_path(file, NULL), "security.capability") == 0)
        note(walk, &walk->disarmed, path);
    if (!(status.stx_mode & SETID))
        return;
    if (chmod(fd_path(file, NULL), status.stx_mode & ALLPERMS & ~SETID) == 0)
        note(walk, &walk->disarmed, path);
    else
        note_failure(walk, path);
}

/* Git makes a `commondir` only for a linked worktree. Elsewhere it would have the host's git take
 * its config from any folder, and a shell's prompt runs git before anyone has read a notice. */
static void note_autorun(struct walk *walk, int dir, const char *name, const char *path)
{
    const char *worktree = strstr(path, "/worktrees/");
    bool redirects = text_equal(name, "commondir") && strstr(path, ".git/") &&
                     (!worktree || fnmatch("/worktrees/*/commondir", worktree, FNM_PATHNAME) != 0);

    note(walk, &walk->autorun,
         redirects && unlinkat(dir, name, 0) == 0 ? arena_printf("%s (removed)", path) : path);
}

static void look_at(struct walk *walk, struct folder *folder, int dir, const struct dirent *entry)
{
    const char *name = entry->d_name;
    char path[PATH_MAX + NAME_MAX + 1];
    struct statx status = {.stx_mode = DTTOIF(entry->d_type)};
    bool for_autorun = walk->sweep->for_autorun;

    walk->allowance--;
    stpcpy(stpcpy(path, folder->path), name);
    /* No tool of the host's takes settings from a package, but one may have a set-id program. */
    bool runs = for_autorun && !strstr(path, "node_modules/") && autorun_path(path);
    bool changed =
        (runs || (entry->d_type == DT_DIR && !walk->names_only) || entry->d_type == DT_UNKNOWN) &&
        has_changed(walk, dir, name, &status);
    bool is_folder = S_ISDIR(status.stx_mode);
    bool is_mask = status.stx_attributes & STATX_ATTR_MOUNT_ROOT && !S_ISREG(status.stx_mode);

    /* Every git command changes the folder .git itself. */
    if (runs && changed && !is_mask && !(is_folder && text_equal(name, ".git")))
        note_autorun(walk, dir, name, path);
    if (S_ISREG(status.stx_mode) && !walk->names_only)
        disarm(walk, dir, name, path);
    if (!is_folder || (for_autorun && text_ends_with(path, ".git/objects")) ||
        (walk->names_only && text_equal(name, "node_modules")))
        return;
    if (changed || runs || folder->depth < walk->depth || strstr(path, ".git/modules"))
        LIST_APPEND(folder->below, arena_strdup(name));
    else
        walk->left_some = true;
}

/* On success `*fd` moves to the new folder, which is returned. */
static struct folder *enter(struct walk *walk, struct folder *parent, int *fd, const char *name)
{
    struct arena_block *mark = arena_mark();
    struct folder *folder = arena_alloc(sizeof(*folder));
    OWNED_FD int opened = openat(*fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    walk->allowance -= FOLDER_ENTRIES;
    *folder = (struct folder){parent, mark, walk->first, .depth = parent ? parent->depth + 1 : 0};
    if (parent)
        folder->path = strlen(parent->path) + strlen(name) + 1 < PATH_MAX
                           ? arena_printf("%s%s/", parent->path, name)
                           : parent->path;

    /* A folder that cannot be searched cannot be left by "..". */
    OWNED_DIR DIR *entries = fdopendir(openat(opened, ".", O_RDONLY | O_CLOEXEC));
    if (!entries || fstat(opened, &folder->status) < 0) {
        note_failure(walk, folder->path);
        arena_release(mark);
        return parent;
    }
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            look_at(walk, folder, opened, entry);
    fd_close(fd);
    *fd = fd_take(&opened);
    return folder;
}

/* Returns NULL at the top, and if the folder has been moved meanwhile. */
static struct folder *leave(struct walk *walk, const struct folder *folder, int *fd)
{
    struct folder *parent = folder->parent;
    int above = parent ? openat(*fd, "..", O_PATH | O_CLOEXEC) : -1;
    struct stat status;

    arena_release(folder->mark);
    fd_close(fd);
    *fd = above;
    if (!parent || (fstat(above, &status) == 0 && status.st_dev == parent->status.st_dev &&
                    status.st_ino == parent->status.st_ino))
        return parent;
    errno = ESTALE;
    note_failure(walk, parent->path);
    return NULL;
}

static bool may_go_on(const struct walk *walk)
{
    return walk->allowance > 0 && clock_monotonic() < walk->deadline;
}

static void walk_bind(struct walk *walk, const struct swept_bind *bind)
{
    struct stat status;

    /* The rules for a git folder's files go by its name. */
    walk->first = text_ends_with(bind->path, "/.git") ? ".git/" : "";
    walk->top = arena_copy(bind->path, strlen(bind->path) - strlen(walk->first));
    if (fstat(bind->fd, &status) == 0 && !S_ISDIR(status.st_mode)) {
        disarm(walk, bind->fd, "", "");
        return;
    }

    OWNED_FD int fd = fcntl(bind->fd, F_DUPFD_CLOEXEC, 0);
    struct folder *folder = enter(walk, NULL, &fd, ".");
    while (folder && (walk->depth == 0 || walk->sweep->setid_made || may_go_on(walk)))
        folder = folder->below.count
                     ? enter(walk, folder, &fd, folder->below.items[--folder->below.count])
                     : leave(walk, folder, &fd);
}

static bool may_have_written(const struct walk *walk)
{
    FOR_EACH(bind, walk->sweep->binds)
        if (free_files(bind->fd) != bind->free_files)
            return true;
    return walk->sweep->written || walk->saw_change;
}

/* Returns the bind at which the time ran out, or NULL. */
static const char *walk_all(struct walk *walk)
{
    walk->depth = SIZE_MAX;
    walk->allowance = INT64_MAX;
    walk->deadline = clock_monotonic() + COMPLETE_TIME;
    FOR_EACH(bind, walk->sweep->binds) {
        walk_bind(walk, bind);
        if (!may_go_on(walk))
            return bind->path;
    }
    return NULL;
}

static string_list listed(const struct findings *found)
{
    string_list paths = {0};

    for (size_t i = 0; i < found->count; i++)
        LIST_APPEND(paths, found->paths[i]);
    return paths;
}

struct sweep_result sweep_run(struct sweep *sweep, int64_t patience)
{
    struct sweep_result result = {0};

    if (!sweep->binds.count)
        return result;

    struct walk *walk = arena_alloc(sizeof(*walk));
    int64_t allowance = patience / ENTRY_NANOSECONDS + (sweep->for_autorun ? AUTORUN_ALLOWANCE : 0);
    bool wrote;

    walk->sweep = sweep;
    walk->depth = sweep->setid_made ? SIZE_MAX : 0;
    walk->deadline = clock_monotonic() + patience + SLOW_DISK_TIME;
    do {
        walk->left_some = false;
        FOR_EACH(bind, sweep->binds)
            walk_bind(walk, bind);
        if (walk->depth == 0)
            walk->allowance = allowance;
        walk->depth = walk->depth * 4 + 2;
        wrote = sweep->for_autorun && may_have_written(walk);
    } while (walk->left_some && !wrote && may_go_on(walk));
    walk->names_only = !wrote;
    /* The walk may also have stopped with folders still to enter. */
    if ((walk->left_some || !may_go_on(walk)) && (wrote || sweep->writes_unknown))
        result.unfinished = walk_all(walk);
    FOR_EACH(bind, sweep->binds)
        fd_close(&bind->fd);
    result.disarmed = listed(&walk->disarmed);
    result.autorun = listed(&walk->autorun);
    result.failed = *walk->failed ? walk->failed : NULL;
    return result;
}
