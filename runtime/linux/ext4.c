#include "linux/ext4.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/loop.h>
#include <spawn.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tree.h"

#define LOOP_CONTROL "/dev/loop-control"
#define MEBIBYTES(count) ((uint64_t)(count) << 20)
/* EXT4_IOC_SHUTDOWN and its flag that flushes nothing. Linux 6.3 first has a header for them. */
#define SHUT_DOWN _IOR('X', 125, uint32_t)
#define WITHOUT_FLUSH 2

enum { INODE_SIZE = 256, SPARE_INODES = 256, JOURNAL_MEBIBYTES = 16, ATTACH_TRIES = 100 };

/* Every feature is named, so that the host's mke2fs.conf adds none that Linux 5.10 lacks. */
#define FEATURES \
    "none,extent,filetype,dir_index,dir_nlink,ext_attr,extra_isize,flex_bg,huge_file,large_file," \
    "sparse_super,sparse_super2,uninit_bg"

static int run_mkfs(int image, uint64_t size, bool journal)
{
    uint64_t inodes = size / EXT4_BLOCK + SPARE_INODES;
    /* Beside the data: inode tables, bitmaps, the kernel's own reserve, slack and the journal. */
    uint64_t whole = size + inodes * INODE_SIZE + size / 512 + MIN(size / 32, MEBIBYTES(16)) +
                     MEBIBYTES(4) + (journal ? MEBIBYTES(2 * JOURNAL_MEBIBYTES) : 0);
    /* -G: the first write builds the bitmaps of eight flex groups, so small ones are quicker. */
    string_list argv = text_split(
        arena_printf("mkfs.ext4 -q -F -G 2 -b %d -I %d -N %" PRIu64 " -m 0 -O " FEATURES "%s "
                     "-E lazy_itable_init=1,lazy_journal_init=1,nodiscard,num_backup_sb=0,"
                     "packed_meta_blocks=1 /proc/self/fd/0",
                     EXT4_BLOCK, INODE_SIZE, inodes,
                     journal ? arena_printf(",has_journal -J size=%d", JOURNAL_MEBIBYTES) : ""),
        " ");
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status;

    if (ftruncate(image, (off_t)roundup(whole, EXT4_BLOCK)) < 0)
        return error_errno("size the file");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, image, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    errno = posix_spawn(&pid, "/sbin/mkfs.ext4", &actions, NULL, (char *const *)argv.items,
                        (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (errno)
        return error_errno("run /sbin/mkfs.ext4, of the package e2fsprogs");
    if (process_reap(pid, &status) < 0)
        return -1;
    return status ? error_new("mkfs.ext4 failed: check that the disk has space") : 0;
}

static int open_template(int templates, uint64_t size, bool journal)
{
    const char *name = arena_printf("empty-%" PRIu64 "%s.ext4", size, journal ? "-journal" : "");
    OWNED_FD int template = openat(templates, name, O_RDONLY | O_CLOEXEC);

    if (template >= 0)
        return fd_take(&template);
    /* It gets its name once it is whole, and mkfs has flushed it by then. */
    template = openat(templates, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (template <0)
        return error_errno("make a file");
    if (run_mkfs(template, size, journal) < 0)
        return -1;
    if (linkat(AT_FDCWD, fd_path(template, NULL), templates, name, AT_SYMLINK_FOLLOW) < 0 &&
        errno != EEXIST)
        return error_errno("keep %s", name);
    return fd_take(&template);
}

static int open_free_device(int control)
{
    int number = ioctl(control, LOOP_CTL_GET_FREE);

    return number < 0 ? -1 : open(arena_printf("/dev/loop%d", number), O_RDWR | O_CLOEXEC);
}

int ext4_prepare(int templates, uint64_t size, bool durable)
{
    OWNED_FD int control = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);
    OWNED_FD int device = control < 0 ? -1 : open_free_device(control);

    /* ENXIO: another process is taking that one down. */
    if (device < 0 && errno != ENXIO)
        return error_errno("set up a loop device");

    OWNED_FD int context = fsopen("ext4", FSOPEN_CLOEXEC);
    return context < 0 ? error_errno("mount ext4") : open_template(templates, size, durable);
}

/* The device holds the open file, and with it the lock. */
static int attach(int image, bool direct)
{
    const struct loop_config config = {.fd = (uint32_t)image,
                                       .block_size = EXT4_BLOCK,
                                       .info.lo_flags =
                                           LO_FLAGS_AUTOCLEAR | (direct ? LO_FLAGS_DIRECT_IO : 0)};
    OWNED_FD int control = open(LOOP_CONTROL, O_RDWR | O_CLOEXEC);

    for (int tries = 0; control >= 0 && tries < ATTACH_TRIES; tries++) {
        OWNED_FD int device = open_free_device(control);

        if (device >= 0 && ioctl(device, LOOP_CONFIGURE, &config) == 0)
            return fd_take(&device);
        /* Otherwise another process was given the same number. */
        if (errno != EBUSY && errno != ENXIO)
            break;
    }
    return error_errno("set up a loop device");
}

/* -1, with no error, if no device has the image. */
static int find_device(int image)
{
    struct stat status;
    glob_t found;
    int device = -1;

    if (fstat(image, &status) < 0 || glob("/dev/loop[0-9]*", GLOB_NOSORT, NULL, &found) != 0)
        return -1;
    for (size_t i = 0; i < found.gl_pathc && device < 0; i++) {
        struct loop_info64 info;

        device = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (ioctl(device, LOOP_GET_STATUS64, &info) < 0 || info.lo_device != status.st_dev ||
            info.lo_inode != status.st_ino)
            fd_close(&device);
    }
    globfree(&found);
    return device;
}

/* Two devices on one image would corrupt it. */
static int device_for(int image, bool direct)
{
    if (flock(image, LOCK_EX | LOCK_NB) == 0)
        return attach(image, direct);

    int device = find_device(image);
    if (device >= 0)
        return device;
    /* Its last device is being taken down. */
    return flock(image, LOCK_EX) < 0 ? error_errno("lock the file") : attach(image, direct);
}

static int mount_device(int device, const char *flags, const char *label)
{
    OWNED_FD int context = fsopen("ext4", FSOPEN_CLOEXEC);
    string_list names = text_split(flags, ",");
    char source[32] = "";

    if (context < 0 || readlink(fd_path(device, NULL), source, sizeof(source) - 1) < 0 ||
        fsconfig(context, FSCONFIG_SET_STRING, "source", source, 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_STRING, "errors", "remount-ro", 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_STRING, "inode_readahead_blks", "0", 0) < 0 ||
        (label && fsconfig(context, FSCONFIG_SET_STRING, "context", label, 0) < 0))
        return -1;
    FOR_EACH(name, names)
        if (fsconfig(context, FSCONFIG_SET_FLAG, *name, NULL, 0) < 0)
            return -1;
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
}

static int mount_ext4(int device, bool durable, const char *label)
{
    const char *flags = durable ? "noinit_itable" : "noinit_itable,nobarrier";

    /* Linux 5.13 starts a thread that reads every bitmap, and brings the flag that prevents it. */
    int top = mount_device(device, arena_printf("%s,no_prefetch_block_bitmaps", flags), label);
    if (top < 0 && errno == EINVAL)
        top = mount_device(device, flags, label);
    return top < 0 ? error_errno("mount ext4") : top;
}

int ext4_make(int image, int template, bool durable, const char *label)
{
    if (ftruncate(image, lseek(template, 0, SEEK_END)) < 0)
        return error_errno("size the file");

    /* Attaching flushes the file, which is quick while that is empty. */
    OWNED_FD int device = device_for(image, durable);
    if (device < 0)
        return -1;
    if (tree_copy_data(template, device) < 0 ||
        (durable && sync_file_range(device, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT) < 0))
        return error_errno("copy an empty file system");
    return mount_ext4(device, durable, label);
}

int ext4_mount(int image, const char *label)
{
    OWNED_FD int device = device_for(image, true);

    return device < 0 ? -1 : mount_ext4(device, true, label);
}

int ext4_use_direct_io(int fd)
{
    char target[PATH_MAX] = "";
    struct stat status;

    if (fstat(fd, &status) < 0 ||
        readlink(arena_printf("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev)),
                 target, sizeof(target) - 1) < 0)
        return error_errno("find the loop device");

    OWNED_FD int device = open(arena_printf("/dev/%s", basename(target)), O_RDWR | O_CLOEXEC);
    return device < 0 || ioctl(device, LOOP_SET_DIRECT_IO, 1UL) < 0 ? error_errno("use direct I/O")
                                                                    : 0;
}

int ext4_shut_down(int folder)
{
    OWNED_FD int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 || ioctl(fd, SHUT_DOWN, &(uint32_t){WITHOUT_FLUSH}) < 0)
        return error_errno("shut the file system down");
    return 0;
}
