#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "archive/format.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/progress.h"
#include "base/text.h"

/* linux/magic.h lacks the name. */
#define MQUEUE_MAGIC 0x19800202

struct packer {
    FILE *out;
    const struct pack_options *options;
    uint64_t bytes, files;
    int own_fds;  /* /proc/self/fd, whose look-up would cost as much as a small file */
    void *linked; /* a tsearch tree of first_name */
    bool blamed;  /* the error has its path */
};

/* Of a file that has several. */
struct first_name {
    dev_t device;
    ino_t inode;
    char path[];
};

struct place {
    const char *name, *path;
    int depth;
};

static int pack_tree(struct packer *packer, int handle, struct place place);

bool archive_is_kernel_file(int fd)
{
    static const uint32_t types[] = {PROC_SUPER_MAGIC,    SYSFS_MAGIC,      CGROUP_SUPER_MAGIC,
                                     CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC,    TRACEFS_MAGIC,
                                     DEVPTS_SUPER_MAGIC,  SECURITYFS_MAGIC, SELINUX_MAGIC,
                                     BPF_FS_MAGIC,        EFIVARFS_MAGIC,   MQUEUE_MAGIC};
    struct statfs system;

    if (fstatfs(fd, &system) < 0)
        return true;
    FOR_EACH_IN_ARRAY(type, types)
        if ((uint32_t)system.f_type == *type)
            return true;
    return false;
}

static int compare_files(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct first_name));
}

/* The path under which the file was packed before, or NULL if this is its first. */
static const char *earlier_path(struct packer *packer, const struct stat *status, const char *path)
{
    bool shareable = packer->options->exact ? !S_ISDIR(status->st_mode) : S_ISREG(status->st_mode);

    if (!shareable || status->st_nlink < 2)
        return NULL;

    size_t size = strlen(path) + 1;
    struct first_name *name = calloc(1, sizeof(*name) + size), **found;
    if (!name)
        abort();
    name->device = status->st_dev;
    name->inode = status->st_ino;
    memcpy(name->path, path, size);
    if (!(found = tsearch(name, &packer->linked, compare_files)))
        abort();
    if (*found == name)
        return NULL;
    free(name);
    return (*found)->path;
}

/* `file` is the same as `handle` but open, which is quicker, or -1. */
static int read_attributes(const struct packer *packer, int handle, int file,
                           struct archived *entry)
{
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    const char *path = fd_path(handle, NULL);
    /* Asked for all that may come, the kernel would allocate as much each time. */
    ssize_t length = file < 0 ? listxattr(path, NULL, 0) : flistxattr(file, NULL, 0);

    if (length > 0)
        length = listxattr(path, names, sizeof(names));
    if (length < 0 && errno != ENOTSUP)
        return error_errno("list extended attributes");
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        if (text_listed(packer->options->skipped_attributes, name))
            continue;
        ssize_t size = getxattr(path, name, value, sizeof(value));
        if (size < 0)
            return error_errno("read the attribute %s", name);
        LIST_APPEND(
            entry->attributes,
            (struct attribute){arena_strdup(name), arena_copy(value, (size_t)size), (size_t)size});
    }
    return 0;
}

static int read_target(int handle, struct archived *entry)
{
    char *target = arena_alloc(PATH_MAX);

    entry->target = target;
    return readlinkat(handle, "", target, PATH_MAX - 1) < 0 ? error_errno("read the link") : 0;
}

/* Stops early if the file has shrunk. */
static int pack_range(FILE *out, int file, off_t from, off_t to)
{
    static char chunk[ARCHIVE_CHUNK];

    while (from < to) {
        ssize_t got = pread(file, chunk, MIN(sizeof(chunk), (size_t)(to - from)), from);

        if (got <= 0)
            return got < 0 ? error_errno("read") : 0;
        if (format_put_bytes(out, chunk, (size_t)got) < 0 ||
            format_put_number(out, (uint64_t)from) < 0)
            return -1;
        from += got;
        progress_add((uint64_t)got);
    }
    return 0;
}

/* No more than the size that was counted, however the file grows. */
static int pack_data(FILE *out, int file, const struct stat *status)
{
    off_t size = status->st_size;

    if (status->st_blocks * S_BLKSIZE >= size)
        return pack_range(out, file, 0, size) < 0 ? -1 : format_put_text(out, "");
    for (off_t hole = 0; hole < size;) {
        off_t data = lseek(file, hole, SEEK_DATA);

        hole = data < 0 ? -1 : lseek(file, data, SEEK_HOLE);
        if (hole < 0 && errno == ENXIO)
            break;
        if (hole < 0)
            return error_errno("find its data");
        if (pack_range(out, file, data, MIN(hole, size)) < 0)
            return -1;
    }
    return format_put_text(out, "");
}

static int pack_child(struct packer *packer, int folder, const char *name, struct place parent)
{
    const struct place place = {name, format_child_path(parent.path, name), parent.depth + 1};
    OWNED_FD int handle = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    /* It was removed just now. */
    if (handle < 0 && errno == ENOENT)
        return 0;
    if ((handle < 0 ? error_errno("open") : pack_tree(packer, handle, place)) == 0)
        return 0;
    if (!packer->blamed)
        format_blame(place.path);
    packer->blamed = true;
    return -1;
}

static int pack_children(struct packer *packer, int handle, struct place place)
{
    OWNED_FD int folder = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED_DIR DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    if (!listing)
        return error_errno("open");
    fd_take(&folder);
    for (const struct dirent *child; errno = 0, (child = readdir(listing));) {
        struct arena_block *mark = arena_mark();

        if (text_equal(child->d_name, ".") || text_equal(child->d_name, "..") ||
            text_equal(child->d_name, packer->options->skipped_name))
            continue;
        if (pack_child(packer, dirfd(listing), child->d_name, place) < 0)
            return -1;
        arena_release(mark);
    }
    return errno ? error_errno("list") : 0;
}

static int count(struct packer *packer, uint64_t bytes)
{
    const struct pack_options *options = packer->options;

    if (options->max_files && ++packer->files > options->max_files) {
        error_record(EDQUOT, "more than %" PRIu64 " files", options->max_files);
        return -1;
    }
    if (options->max_bytes && bytes > options->max_bytes - packer->bytes) {
        error_record(EFBIG, "more than %" PRIu64 " bytes", options->max_bytes);
        return -1;
    }
    packer->bytes += bytes;
    return 0;
}

static int pack_link(struct packer *packer, const char *name, const char *first_path)
{
    if (count(packer, 0) < 0 || format_put_number(packer->out, RECORD_LINK) < 0 ||
        format_put_text(packer->out, name) < 0)
        return -1;
    return format_put_text(packer->out, first_path);
}

static int pack_file(struct packer *packer, int handle, struct archived *entry, struct place place)
{
    mode_t mode = entry->status.st_mode;
    bool of_kernel = archive_is_kernel_file(handle);

    if (!S_ISREG(mode) || of_kernel)
        entry->status.st_size = 0;
    if (count(packer, (uint64_t)entry->status.st_size) < 0)
        return -1;

    /* Without O_NONBLOCK, a lease on the file would hold us up. */
    OWNED_FD int file = -1;
    if (entry->status.st_size && (file = openat(packer->own_fds, arena_printf("%d", handle),
                                                O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        return error_errno("open");
    if ((S_ISLNK(mode) && read_target(handle, entry) < 0) ||
        (packer->options->exact && read_attributes(packer, handle, file, entry) < 0) ||
        format_put_number(packer->out, RECORD_FILE) < 0 || format_put_entry(packer->out, entry) < 0)
        return -1;
    if (!S_ISDIR(mode))
        return S_ISREG(mode) ? pack_data(packer->out, file, &entry->status) : 0;
    if (!of_kernel && pack_children(packer, handle, place) < 0)
        return -1;
    return format_put_number(packer->out, RECORD_END);
}

static int pack_tree(struct packer *packer, int handle, struct place place)
{
    struct archived entry = {.name = place.name, .target = ""};

    if (place.depth > ARCHIVE_DEPTH_LIMIT || strlen(place.path) >= PATH_MAX)
        return error_new("the path is past the limit of %d folders or %d bytes: move it higher",
                         ARCHIVE_DEPTH_LIMIT, PATH_MAX - 1);
    if (fstat(handle, &entry.status) < 0)
        return error_errno("stat");

    const char *first_path = earlier_path(packer, &entry.status, place.path);
    return first_path ? pack_link(packer, place.name, first_path)
                      : pack_file(packer, handle, &entry, place);
}

int archive_pack(int top, FILE *out, const struct pack_options *options)
{
    OWNED_FD int own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct packer packer = {.out = out, .options = options, .own_fds = own_fds};

    if (own_fds < 0)
        return error_errno("open /proc/self/fd");

    int result = pack_tree(&packer, top, (struct place){"", "", 0});

    tdestroy(packer.linked, free);
    return result == 0 && fflush(out) != 0 ? error_errno("write") : result;
}
