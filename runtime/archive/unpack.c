#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "archive/format.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/progress.h"
#include "base/safepath.h"
#include "base/text.h"

struct unpacker {
    FILE *in;
    const struct unpack_options *options;
    mode_t mask;
    int top;     /* where hard links' paths start, if the top is a folder */
    bool blamed; /* the error has its path */
};

struct place {
    int folder;
    const char *name, *path;
    int depth;
};

static int unpack_children(struct unpacker *unpacker, int folder, struct place place);

static mode_t final_mode(const struct unpacker *unpacker, mode_t mode)
{
    if (unpacker->options->exact)
        return mode & ALLPERMS;
    /* A folder that its owner cannot enter could be neither moved into place nor removed. */
    return (mode & ACCESSPERMS & ~unpacker->mask) | (S_ISDIR(mode) ? S_IRWXU : 0);
}

/* Only a plain file is open. The others are reached through /proc, which is slower. */
static int set_mode_and_time(int handle, const struct stat *status, mode_t mode)
{
    const struct timespec times[] = {status->st_mtim, status->st_mtim};

    if (S_ISREG(status->st_mode))
        return fchmod(handle, mode) < 0 ? -1 : futimens(handle, times);
    if (!S_ISLNK(status->st_mode) && chmod(fd_path(handle, NULL), mode) < 0)
        return -1;
    return utimensat(AT_FDCWD, fd_path(handle, NULL), times, 0);
}

/* The owner comes first, since a change of owner clears set-id bits and file capabilities. */
static int set_properties(const struct unpacker *unpacker, int handle, const struct archived *entry)
{
    const struct unpack_options *options = unpacker->options;
    const struct stat *status = &entry->status;

    if (fchownat(handle, "", options->exact ? status->st_uid : options->uid,
                 options->exact ? status->st_gid : options->gid, AT_EMPTY_PATH) < 0)
        return error_errno("set the owner");
    FOR_EACH(attribute, entry->attributes)
        if (options->exact && setxattr(fd_path(handle, NULL), attribute->name, attribute->value,
                                       attribute->size, 0) < 0)
            return error_errno("set the attribute %s", attribute->name);
    if (set_mode_and_time(handle, status, final_mode(unpacker, status->st_mode)) < 0)
        return error_errno("set the mode and time");
    return 0;
}

static int unpack_data(FILE *in, int file, off_t size)
{
    static char chunk[ARCHIVE_CHUNK];
    uint64_t offset, reached = 0;
    size_t length;

    while (format_get_bytes(in, chunk, sizeof(chunk), &length) == 0) {
        if (length == 0)
            return reached == (uint64_t)size || ftruncate(file, size) == 0
                       ? 0
                       : error_errno("set the size");
        if (format_get_number(in, &offset) < 0)
            return -1;
        if (offset != reached && lseek(file, (off_t)offset, SEEK_SET) < 0)
            return error_errno("seek");
        if (fd_write_all(file, chunk, length) < 0)
            return -1;
        reached = offset + length;
        progress_add(length);
    }
    return -1;
}

/* Each of the next three returns a descriptor of what it made. */

static int make_file(const struct unpacker *unpacker, const struct archived *entry,
                     struct place place)
{
    OWNED_FD int file =
        openat(place.folder, place.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (file < 0)
        return error_errno("create");
    return unpack_data(unpacker->in, file, entry->status.st_size) < 0 ? -1 : fd_take(&file);
}

static int make_folder(struct unpacker *unpacker, struct place place)
{
    if (!text_equal(place.name, ".") && mkdirat(place.folder, place.name, 0700) < 0)
        return error_errno("create");

    OWNED_FD int folder =
        openat(place.folder, place.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return error_errno("open");
    if (place.depth == 0)
        unpacker->top = folder;
    return unpack_children(unpacker, folder, place) < 0 ? -1 : fd_take(&folder);
}

static int make_special(const struct archived *entry, struct place place)
{
    mode_t type = entry->status.st_mode & S_IFMT;
    struct stat made;

    if ((type == S_IFLNK ? symlinkat(entry->target, place.folder, place.name)
                         : mknodat(place.folder, place.name, type, entry->status.st_rdev)) < 0)
        return error_errno("create");

    OWNED_FD int handle = openat(place.folder, place.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0 || fstat(handle, &made) < 0)
        return error_errno("open");
    return (made.st_mode & S_IFMT) == type ? fd_take(&handle)
                                           : error_new("it was replaced while being copied");
}

/* What the file is, if that keeps it out. */
static const char *objection(const struct unpack_options *options, const struct archived *entry,
                             const char *path)
{
    mode_t mode = entry->status.st_mode;

    if (S_ISLNK(mode))
        return !options->admit_link || options->admit_link(options->context, path, entry->target)
                   ? NULL
                   : "a link that leads out of the copy";
    if (options->exact || S_ISREG(mode) || S_ISDIR(mode))
        return NULL;
    if (S_ISFIFO(mode))
        return "a FIFO";
    return S_ISSOCK(mode) ? "a socket" : "a device";
}

static int make(struct unpacker *unpacker, const struct archived *entry, struct place place)
{
    const struct unpack_options *options = unpacker->options;
    const char *what = objection(options, entry, place.path);
    OWNED_FD int handle = -1;

    if (what && place.depth == 0)
        return error_new("it is %s: only files and folders are copied", what);
    if (what && options->skipped)
        options->skipped(options->context, place.path, what);
    if (what)
        return 0;
    if (S_ISREG(entry->status.st_mode))
        handle = make_file(unpacker, entry, place);
    else if (S_ISDIR(entry->status.st_mode))
        handle = make_folder(unpacker, place);
    else
        handle = make_special(entry, place);
    return handle < 0 ? -1 : set_properties(unpacker, handle, entry);
}

static int make_hard_link(const struct unpacker *unpacker, const char *first, struct place place)
{
    OWNED_FD int folder = safepath_resolve(unpacker->top, dirname(arena_strdup(first)), O_PATH,
                                           RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);

    if (folder < 0)
        return -1;
    if (linkat(folder, basename(arena_strdup(first)), place.folder, place.name, 0) < 0)
        return error_errno("link");
    return 0;
}

static bool is_plain_name(const char *name)
{
    return *name && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

static int get_record(FILE *in, uint64_t kind, struct archived *entry)
{
    if (kind == RECORD_FILE)
        return format_get_entry(in, entry);
    if (kind != RECORD_LINK)
        return error_new("the archive is damaged");
    return format_get_text(in, &entry->name) < 0 ? -1 : format_get_text(in, &entry->target);
}

static int unpack_child(struct unpacker *unpacker, uint64_t kind, int folder, struct place parent)
{
    struct archived entry = {0};

    if (get_record(unpacker->in, kind, &entry) < 0)
        return -1;
    if (!is_plain_name(entry.name) || parent.depth >= ARCHIVE_DEPTH_LIMIT)
        return error_new("the archive is damaged");

    const struct place place = {folder, entry.name, format_child_path(parent.path, entry.name),
                                parent.depth + 1};
    if ((kind == RECORD_LINK ? make_hard_link(unpacker, entry.target, place)
                             : make(unpacker, &entry, place)) == 0)
        return 0;
    if (!unpacker->blamed)
        format_blame(place.path);
    unpacker->blamed = true;
    return -1;
}

static int unpack_children(struct unpacker *unpacker, int folder, struct place place)
{
    uint64_t kind;

    while (format_get_number(unpacker->in, &kind) == 0) {
        struct arena_block *mark = arena_mark();

        if (kind == RECORD_END)
            return 0;
        if (unpack_child(unpacker, kind, folder, place) < 0)
            return -1;
        arena_release(mark);
    }
    return -1;
}

int archive_unpack(FILE *in, int folder, const char *name, const struct unpack_options *options)
{
    struct unpacker unpacker = {.in = in, .options = options, .mask = umask(0), .top = -1};
    struct archived entry;
    uint64_t kind;

    umask(unpacker.mask);
    if (format_get_number(in, &kind) < 0)
        return -1;
    if (kind != RECORD_FILE)
        return error_new("the archive is damaged");
    if (format_get_entry(in, &entry) < 0)
        return -1;
    return make(&unpacker, &entry, (struct place){folder, name, "", 0});
}
