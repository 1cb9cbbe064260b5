#include "files/draft/changes.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "files/draft/held.h"
#include "files/draft/worker.h"

enum { CHUNK = 64 << 10 };

struct walk {
    const struct draft *draft;
    struct draft_changes *changes;
    string_list applied;     /* sorted */
    LIST(uint64_t) replaced; /* the likeness of each of the host's files that changes or goes */
    size_t renames;
    LIST(size_t) orphans;      /* additions that were copied up from a file that is not there */
    LIST(uint64_t) orphans_as; /* and the likeness of each */
};

/* A folder of the draft and the host's at the same path. Either may be -1. */
struct level {
    int upper, host;
    const char *prefix; /* "" or a path and a slash */
    int depth;
    bool opaque;       /* it hides all that the host has there */
    bool host_changed; /* the host has added or removed names there */
};

static int compare_folder(struct walk *walk, struct level level);

int changes_open(int top, const char *path, int flags)
{
    return safepath_resolve(top, path, flags,
                            RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

int changes_open_file(int top, const char *path, struct stat *status)
{
    OWNED_FD int file = changes_open(top, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

    if (file < 0)
        return -1;
    if (fstat(file, status) < 0 || !S_ISREG(status->st_mode))
        return error_new("%.200s was replaced meanwhile: try again", path);
    return fd_take(&file);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

/* What a rename within the overlay keeps. */
static uint64_t likeness(const struct stat *status)
{
    return (uint64_t)nanoseconds(status->st_mtim) * 0x9e3779b97f4a7c15 + (uint64_t)status->st_size;
}

uint64_t changes_stamp(const struct stat *status)
{
    return likeness(status) * 0x9e3779b97f4a7c15 + status->st_ino;
}

static const char *applied_entry(const char *path, const struct stat *status)
{
    return arena_printf("%jd %s", (intmax_t)nanoseconds(status->st_ctim), path);
}

void changes_note_ours(const struct draft *draft, const char *path, const struct stat *status)
{
    const char *entry = applied_entry(path, status);

    fd_write_all(draft->applied, entry, strlen(entry) + 1);
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static int by_number(const void *one, const void *other)
{
    return (*(const uint64_t *)one > *(const uint64_t *)other) -
           (*(const uint64_t *)one < *(const uint64_t *)other);
}

static int load_applied(struct walk *walk)
{
    size_t size;
    const char *entries = lseek(walk->draft->applied, 0, SEEK_SET) < 0
                              ? NULL
                              : file_read_fd(walk->draft->applied, INT_MAX, &size);

    if (!entries)
        return error_wrap("read what was applied");
    for (const char *entry = entries; entry < entries + size; entry += strlen(entry) + 1)
        LIST_APPEND(walk->applied, entry);
    if (walk->applied.count)
        qsort(walk->applied.items, walk->applied.count, sizeof(char *), by_text);
    return 0;
}

static bool was_applied(const struct walk *walk, const char *path, const struct stat *host)
{
    const char *entry = walk->applied.count ? applied_entry(path, host) : NULL;

    return entry &&
           bsearch(&entry, walk->applied.items, walk->applied.count, sizeof(entry), by_text);
}

/* No program can set a ctime back. */
static bool host_changed(const struct walk *walk, const char *path, const struct stat *host)
{
    return host->st_mode && nanoseconds(host->st_ctim) > walk->draft->since &&
           !was_applied(walk, path, host);
}

/* An st_mode of 0 means that there is none. */
static int look_up(int folder, const char *name, const char *path, struct stat *status)
{
    *status = (struct stat){0};
    if (folder >= 0 && fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
        return error_errno("stat %.200s", path);
    return 0;
}

static bool is_mount_point(int folder, const char *name)
{
    struct statx status;

    return statx(folder, name, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static const char *read_link(int folder, const char *name)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(folder, name, target, sizeof(target));

    return arena_copy(target, size < 0 ? 0 : (size_t)size);
}

static bool same_bytes(struct level level, const char *name)
{
    static char ours[CHUNK], theirs[CHUNK];
    struct stat status;
    OWNED_FD int upper = changes_open_file(level.upper, name, &status);
    OWNED_FD int host = changes_open_file(level.host, name, &status);
    ssize_t size;

    while ((size = read(upper, ours, CHUNK)) >= 0 && read(host, theirs, CHUNK) == size &&
           memcmp(ours, theirs, (size_t)size) == 0)
        if (size == 0)
            return true;
    return false;
}

/* overlayfs marks what it has copied up. */
static bool came_from_host(int file)
{
    return fgetxattr(file, "user.overlay.origin", NULL, 0) >= 0;
}

static void add(struct walk *walk, struct level level, char kind, const char *name,
                const struct stat *was, const struct stat *now)
{
    struct draft_change change = {kind, arena_printf("%s%s", level.prefix, name), was->st_mode,
                                  .now = now->st_mode & (S_IFMT | ACCESSPERMS)};

    if (S_ISDIR(now->st_mode))
        change.now |= (now->st_mode & S_ISVTX) | (was->st_mode & S_ISGID);
    if (S_ISLNK(now->st_mode))
        change.target = read_link(level.upper, name);
    if (change.was == change.now && S_ISDIR(change.now))
        change.kind = 0;
    change.old_stamp = changes_stamp(was);
    change.conflict = change.kind && host_changed(walk, change.path, was);
    change.held = change.kind ? held_reason(walk->draft, level.upper, &change) : NULL;
    LIST_APPEND(walk->changes->list, change);
}

static int descend(struct walk *walk, struct level parent, const char *name, const struct stat *was,
                   const struct stat *now)
{
    const char *path = arena_printf("%s%s", parent.prefix, name);
    const int flags = O_RDONLY | O_DIRECTORY;
    OWNED_FD int upper = now->st_mode ? changes_open(parent.upper, name, flags) : -1;
    OWNED_FD int host = was->st_mode ? changes_open(parent.host, name, flags) : -1;
    draft_change_list *list = &walk->changes->list;
    size_t before = list->count;
    char mark = 0;

    /* The sandbox runs on, and may just have removed it. */
    if (now->st_mode && upper < 0 && error_number() == ENOENT)
        return 0;
    if ((now->st_mode && upper < 0) || (was->st_mode && host < 0))
        return error_wrap("%.200s", path);
    fgetxattr(upper, "user.overlay.opaque", &mark, 1);
    if (compare_folder(
            walk, (struct level){upper, host, arena_printf("%s/", path), parent.depth + 1,
                                 upper < 0 || parent.opaque || mark == 'y',
                                 host < 0 ? parent.host_changed : host_changed(walk, path, was)}) <
        0)
        return -1;
    if (list->count == before && !list->items[before - 1].kind)
        list->count--;
    return 0;
}

static int add_tree(struct walk *walk, struct level level, char kind, const char *name,
                    const struct stat *was, const struct stat *now)
{
    add(walk, level, kind, name, was, now);
    if (S_ISDIR(was->st_mode) || S_ISDIR(now->st_mode))
        return descend(walk, level, name, was, now);
    if (was->st_mode)
        LIST_APPEND(walk->replaced, likeness(was));
    if (kind == 'A' && S_ISREG(now->st_mode) && level.host_changed) {
        struct stat status;
        OWNED_FD int file = changes_open_file(level.upper, name, &status);

        if (came_from_host(file)) {
            LIST_APPEND(walk->orphans, walk->changes->list.count - 1);
            LIST_APPEND(walk->orphans_as, likeness(now));
        }
    }
    return 0;
}

/* The workspace's own repository, if the host has it, is for commits.c. */
static void note_repository(struct walk *walk, struct level level, const char *name,
                            const struct stat *was, const struct stat *now)
{
    OWNED_FD int objects = changes_open(level.upper, arena_printf("%s/objects", name), O_PATH);

    if (S_ISDIR(now->st_mode) && objects >= 0 && (level.depth || !S_ISDIR(was->st_mode)))
        LIST_APPEND(walk->changes->left, arena_printf("%s%s", level.prefix, name));
}

static bool is_unchanged(struct level level, const char *name, const struct stat *was,
                         const struct stat *now)
{
    if (S_ISLNK(now->st_mode))
        return text_equal(read_link(level.upper, name), read_link(level.host, name));
    return S_ISREG(now->st_mode) && !((was->st_mode ^ now->st_mode) & ACCESSPERMS) &&
           was->st_size == now->st_size && same_bytes(level, name);
}

static bool can_be_carried(mode_t mode)
{
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode);
}

static int compare_name(struct walk *walk, struct level level, const char *name)
{
    static const struct stat none;
    const char *path = arena_printf("%s%s", level.prefix, name);
    struct stat was, now;

    if (look_up(level.upper, name, path, &now) < 0 || look_up(level.host, name, path, &was) < 0)
        return -1;
    if (strcasecmp(name, ".git") == 0) {
        note_repository(walk, level, name, &was, &now);
        return 0;
    }
    if (text_after(name, DRAFT_STAGE_PREFIX) || (was.st_mode && is_mount_point(level.host, name)) ||
        (!now.st_mode && !level.opaque && !was_applied(walk, path, &was)))
        return 0;
    /* overlayfs links all its marks for deletions to one, but a rename leaves a mark of its own. */
    walk->renames += S_ISCHR(now.st_mode) && now.st_nlink == 1 && S_ISREG(was.st_mode);
    /* That includes the device 0:0, the overlay's mark for a deletion. */
    if (!can_be_carried(now.st_mode)) {
        if (now.st_mode && (now.st_mode & S_IFMT) == (was.st_mode & S_IFMT))
            return 0;
        now = none;
    }
    if (now.st_mode && (now.st_mode & S_IFMT) == (was.st_mode & S_IFMT))
        return is_unchanged(level, name, &was, &now) ? 0
                                                     : add_tree(walk, level, 'C', name, &was, &now);
    if (was.st_mode && add_tree(walk, level, 'D', name, &was, &none) < 0)
        return -1;
    if (now.st_mode && add_tree(walk, level, 'A', name, &none, &now) < 0)
        return -1;
    /* A file stays for as long as the link that replaces it is held back. */
    if (S_ISLNK(now.st_mode) && S_ISREG(was.st_mode)) {
        struct draft_change *link = &walk->changes->list.items[walk->changes->list.count - 1];

        link[-1].held = link->held;
    }
    return 0;
}

static int compare_folder(struct walk *walk, struct level level)
{
    /* In a folder that the sandbox made, overlayfs marks no deletion, even of what was applied. */
    bool list_host =
        level.opaque || (walk->applied.count && level.depth && !came_from_host(level.upper));
    string_list ours = {0}, theirs = {0};

    if (level.depth > ARCHIVE_DEPTH_LIMIT)
        return error_new("%.200s...: folders are nested deeper than the limit of %d", level.prefix,
                         ARCHIVE_DEPTH_LIMIT);
    if (worker_is_orphaned())
        return error_new("interrupted");
    if ((level.upper >= 0 && dir_list(level.upper, ".", &ours) < 0) ||
        (level.host >= 0 && list_host && dir_list(level.host, ".", &theirs) < 0))
        return error_wrap("%.200s", level.prefix);
    /* Both lists are sorted. Each name of either is taken once. */
    for (size_t our = 0, their = 0; our < ours.count || their < theirs.count;) {
        int order = our == ours.count ? 1 : -1;

        if (our < ours.count && their < theirs.count)
            order = strcmp(ours.items[our], theirs.items[their]);
        if (compare_name(walk, level, order <= 0 ? ours.items[our] : theirs.items[their]) < 0)
            return -1;
        our += order <= 0;
        their += order >= 0;
    }
    return 0;
}

/* Either the sandbox renamed such a file, or the host has deleted it. One that was renamed and
 * edited can be told only by counting. */
static void judge_orphans(struct walk *walk)
{
    if (walk->orphans.count <= walk->renames)
        return;
    if (walk->replaced.count)
        qsort(walk->replaced.items, walk->replaced.count, sizeof(uint64_t), by_number);
    for (size_t i = 0; i < walk->orphans.count; i++)
        if (!walk->replaced.count || !bsearch(&walk->orphans_as.items[i], walk->replaced.items,
                                              walk->replaced.count, sizeof(uint64_t), by_number))
            walk->changes->list.items[walk->orphans.items[i]].conflict = true;
}

int changes_find(const struct draft *draft, struct draft_changes *changes)
{
    struct walk walk = {.draft = draft, .changes = changes};
    struct stat top;

    *changes = (struct draft_changes){
        .files = changes_open(draft->top, VOLUME_DRAFT_FILES, O_RDONLY | O_DIRECTORY)};
    if (changes->files < 0 || load_applied(&walk) < 0)
        return error_wrap("draft %s", draft->id);
    if (fstat(draft->host, &top) < 0)
        return error_errno("stat %s", draft->workspace);
    LIST_APPEND(changes->list,
                (struct draft_change){.path = ".", .was = top.st_mode, .now = top.st_mode});
    if (compare_folder(&walk, (struct level){changes->files, draft->host, "",
                                             .host_changed = host_changed(&walk, ".", &top)}) < 0)
        return -1;
    judge_orphans(&walk);
    return 0;
}
