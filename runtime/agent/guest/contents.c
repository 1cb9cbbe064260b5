/* The verbs that move a file's contents. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/guest/guest.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

static char chunk[GUEST_CHUNK];

/* O_NONBLOCK, since opening a FIFO would wait for its other end. */
static int open_regular(const char *path, int flags)
{
    OWNED_FD int fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno("%s", path);
    if (S_ISREG(status.st_mode))
        return fd_take(&fd);
    error_new("%s is %s", path, S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    return error_renumber(S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
}

/* Sets only errno. */
static int copy(int from, int to)
{
    for (ssize_t size; (size = read(from, chunk, sizeof(chunk))) != 0;)
        if (size < 0 || fd_write_all(to, chunk, (size_t)size) < 0)
            return -1;
    return 0;
}

int guest_read(string_list operands)
{
    OWNED_FD int fd = open_regular(operands.items[0], O_RDONLY);

    if (fd < 0)
        return -1;
    for (ssize_t size; (size = read(fd, chunk, sizeof(chunk))) != 0;) {
        if (size < 0)
            return error_errno("read %s", operands.items[0]);
        if (envelope_send(GUEST_OUTPUT_FD, GUEST_DATA, chunk, (size_t)size) < 0)
            return -1;
    }
    return 0;
}

static int receive_data(int fd)
{
    for (struct envelope message;;) {
        struct arena_block *mark = arena_mark();

        if (envelope_receive(GUEST_INPUT_FD, GUEST_MESSAGE_LIMIT, &message) < 0)
            return -1;
        if (message.kind != GUEST_DATA)
            return 0;
        if (fd_write_all(fd, message.bytes, message.size) < 0)
            return -1;
        arena_release(mark);
    }
}

/* The old contents stay until all the new have arrived. They are then written in place, so that the
 * file keeps its owner, mode and links, and may be a mount point. */
static int overwrite(int fd)
{
    char name[] = "/tmp/.agentsbx-upload-XXXXXX";
    OWNED_FD int staged = mkostemp(name, O_CLOEXEC);

    if (staged < 0 || unlink(name) < 0)
        return error_errno("make a file in /tmp");
    if (receive_data(staged) < 0)
        return -1;

    off_t size = lseek(staged, 0, SEEK_CUR);
    /* Reserved first, so that a full disk also leaves the old contents. */
    if (size > 0 && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno != EOPNOTSUPP)
        return error_errno("reserve %jd bytes", (intmax_t)size);
    if (lseek(staged, 0, SEEK_SET) < 0 || copy(staged, fd) < 0 || ftruncate(fd, size) < 0)
        return error_errno("replace the contents");
    return 0;
}

static int write_file(const char *path, const string_list *metadata)
{
    if (guest_make_parents(path) < 0)
        return -1;

    OWNED_FD int fd = open_regular(path, O_WRONLY | O_CREAT | O_EXCL);
    bool fresh = fd >= 0;
    if (!fresh && error_number() == EEXIST)
        fd = open_regular(path, O_WRONLY | O_CREAT);
    if (fd < 0)
        return -1;
    if ((fresh ? receive_data(fd) : overwrite(fd)) == 0 &&
        (!metadata || entry_set_metadata(fd, *metadata) == 0))
        return 0;
    if (fresh)
        unlink(path);
    return error_wrap("%s", path);
}

/* The entries come last, since the sender reads nothing while it sends. */
int guest_write(string_list operands)
{
    const string_list pairs = {operands.items + 1, operands.count ? operands.count - 1 : 0, 0};
    string_list written = {0};

    for (struct envelope message;;) {
        if (envelope_receive(GUEST_INPUT_FD, GUEST_MESSAGE_LIMIT, &message) < 0)
            return -1;
        if (message.kind != GUEST_BEGIN)
            break;

        const char *path = guest_path(message.bytes);
        if (!path || write_file(path, operands.count ? &pairs : NULL) < 0)
            return -1;
        LIST_APPEND(written, path);
    }
    FOR_EACH(path, written)
        if (entry_send(*path) < 0)
            return -1;
    return 0;
}

static int copy_tree(const char *from, const char *to);

static int copy_folder(const char *from, const char *to)
{
    string_list names = {0};

    if (mkdir(to, 0700) < 0)
        return -1;
    if (dir_list(AT_FDCWD, from, &names) < 0) {
        errno = error_number();
        return -1;
    }
    FOR_EACH(name, names)
        if (copy_tree(guest_child(from, *name), guest_child(to, *name)) < 0)
            return -1;
    return 0;
}

static int copy_node(const char *from, const char *to, mode_t mode)
{
    char target[PATH_MAX] = "";

    if (S_ISDIR(mode))
        return copy_folder(from, to);
    if (S_ISLNK(mode))
        return readlink(from, target, sizeof(target) - 1) < 0 ? -1 : symlink(target, to);
    if (!S_ISREG(mode))
        return mknod(to, mode, 0);

    OWNED_FD int source = open(from, O_RDONLY | O_CLOEXEC);
    OWNED_FD int copied = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    string_list fields;
    if (copied < 0 || copy(source, copied) < 0)
        return -1;
    /* As mv does, go on where the other file system keeps no attributes. */
    if (entry_describe(from, &fields) == 0)
        entry_set_metadata(
            copied, (string_list){fields.items + ENTRY_FIELDS, fields.count - ENTRY_FIELDS, 0});
    return 0;
}

static int copy_tree(const char *from, const char *to)
{
    struct stat status;

    if (lstat(from, &status) < 0 || copy_node(from, to, status.st_mode) < 0 ||
        (lchown(to, status.st_uid, status.st_gid) < 0 && errno != EPERM && errno != EINVAL) ||
        (!S_ISLNK(status.st_mode) && chmod(to, status.st_mode & 01777) < 0))
        return -1;
    return utimensat(AT_FDCWD, to, (struct timespec[]){status.st_atim, status.st_mtim},
                     AT_SYMLINK_NOFOLLOW);
}

int guest_move_across(const char *from, const char *to)
{
    const char *staged = guest_path(arena_printf("%s/../.agentsbx-move-%08x", to, arc4random()));

    if (text_after(to, guest_child(from, ""))) {
        errno = EINVAL;
        return -1;
    }
    if (access(guest_path(guest_child(from, "..")), W_OK) < 0)
        return -1;
    if (copy_tree(from, staged) < 0 || rename(staged, to) < 0) {
        int cause = errno;

        dir_remove(AT_FDCWD, staged);
        errno = cause;
        return -1;
    }

    int result = dir_remove(AT_FDCWD, from);
    errno = error_number();
    return result;
}
