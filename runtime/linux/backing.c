#include "linux/backing.h"

#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/data_folder.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tree.h"
#include "linux/ext4.h"

#define VOLUMES "volumes"
#define FILES "files"
#define NEXT_FILES "files.next"
#define FOLDER_PREFIX "sandbox-"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define LARGEST_IMAGE (UINT64_C(1) << 40)
#define HOST_MARGIN (UINT64_C(16) << 20)
#define BULK (UINT64_C(16) << 20)
#define NEARLY_FULL (UINT64_C(64) << 20)

/* Its image has no name yet. */
static struct {
    struct backing backing;
    struct volume first;
    int image;
} prefetched = {{BACKING_EMPTY}, .image = -1};

static bool may_mount_ext4(void)
{
    return geteuid() == 0 && !process_in_user_namespace();
}

static uint64_t free_bytes(const struct statfs *space)
{
    return space->f_bavail * (uint64_t)space->f_bsize;
}

static int give_to_sandbox(const struct backing *backing, int top)
{
    if (geteuid() == 0 && backing->uid &&
        fchownat(top, "", backing->uid, backing->gid, AT_EMPTY_PATH) < 0)
        return error_errno("give the sandbox its files");
    return 0;
}

struct making {
    const struct backing *backing;
    const struct volume *first;
    bool durable;
    int image, template, socket;
};

/* The first file and the first folder wait for bitmaps to be read and built. Better here, beside
 * the rest of the start. A folder's name picks its block group. */
static void warm_up(int top, const char *folder)
{
    OWNED_FD int file = openat(top, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

    if (fallocate(file, 0, 0, EXT4_BLOCK) == 0 && mkdirat(top, folder, 0700) == 0)
        unlinkat(top, folder, AT_REMOVEDIR);
}

static int make_and_send(void *context)
{
    const struct making *making = context;
    const struct backing *backing = making->backing;
    sigset_t all;

    /* A signal to the terminal's group is for the runtime to pass on. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    int top = ext4_make(making->image, making->template, making->durable, backing->label);
    bool failed = top < 0 || give_to_sandbox(backing, top) < 0;
    struct error cause = error_save();

    /* With a journal, those blocks would count as used until the next commit. */
    if (!failed && !making->durable)
        warm_up(top, making->first->name);
    return fd_send(making->socket, &cause, sizeof(cause), &top, !failed);
}

/* Attaching a loop device waits for the host's disk, so a child does that while the rest of the
 * sandbox is made. The image is unnamed unless the backing has a store. Returns it. */
static int make_image(const struct volume *first, bool durable, struct backing *backing)
{
    OWNED_FD int volumes = data_folder_open(VOLUMES);
    int store = backing->store, ends[2];
    struct statfs host;

    if (volumes < 0)
        return -1;
    if (fstatfs(volumes, &host) == 0 && free_bytes(&host) < HOST_MARGIN)
        return error_new("the disk of %s is full", data_folder());

    OWNED_FD int template = ext4_prepare(volumes, MIN(first->size, LARGEST_IMAGE), durable);
    if (template <0)
        return -1;

    OWNED_FD int image =
        store < 0 ? openat(volumes, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)
                  : openat(store, NEXT_FILES, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (image < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a file in %s", data_folder());

    OWNED_FD int ours = ends[0];
    OWNED_FD int theirs = ends[1];
    if (task_start(&backing->maker, make_and_send,
                   &(struct making){backing, first, durable, image, template, theirs}) < 0)
        return -1;
    process_move_aside(backing->maker.pid);
    backing->top = fd_take(&ours);
    return fd_take(&image);
}

int backing_take_mount(const struct backing *backing)
{
    struct error cause = {.message = "the process that mounts it has died"};
    int top = -1;

    if (!backing->maker.pid)
        return fcntl(backing->top, F_DUPFD_CLOEXEC, 0);
    if (fd_receive(backing->top, &cause, sizeof(cause), &top, 1) >= 0 && top < 0)
        error_restore(&cause);
    return top;
}

/* An overlay's upper folder needs extended attributes and a local file system. */
static int check_folder(int folder, const char *path)
{
    struct statfs system;

    if (fstatfs(folder, &system) < 0 || system.f_type == OVERLAYFS_SUPER_MAGIC ||
        system.f_type == NFS_SUPER_MAGIC || system.f_type == FUSE_SUPER_MAGIC ||
        (fgetxattr(folder, "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP))
        return error_new("the file system of %s cannot hold an overlay: move it to a local disk",
                         path);
    return 0;
}

static int make_locked_folder(struct backing *backing)
{
    OWNED_FD int volumes = data_folder_open(VOLUMES);
    struct stat status = {0};

    if (volumes < 0 || check_folder(volumes, data_folder()) < 0)
        return -1;
    /* A sweep may take it before it is locked. */
    while (status.st_nlink == 0) {
        const char *name = arena_printf(FOLDER_PREFIX "%08x%08x", arc4random(), arc4random());

        fd_close(&backing->top);
        backing->path = arena_printf("%s/%s", data_folder_path(VOLUMES), name);
        if (mkdirat(volumes, name, 0700) < 0)
            return error_errno("make %s", backing->path);
        backing->top = openat(volumes, name, FOLDER_FLAGS);
        if (backing->top < 0 ? errno != ENOENT
                             : flock(backing->top, LOCK_SH) < 0 || fstat(backing->top, &status) < 0)
            return error_errno("lock %s", backing->path);
    }
    return 0;
}

void backing_prefetch(volume_list volumes, bool lasting)
{
    if (!volumes.count || !(lasting || volumes.items->on_disk) || !may_mount_ext4())
        return;
    prefetched.first = *volumes.items;
    prefetched.first.lasting = lasting;
    /* After a failure backing_open tries for itself, and reports it. */
    prefetched.image = make_image(&prefetched.first, lasting, &prefetched.backing);
}

static int take_or_make_image(const struct volume *first, struct backing *backing)
{
    bool durable = backing->store >= 0;
    OWNED_FD int image = fd_take(&prefetched.image);

    if (image >= 0 && first->size == prefetched.first.size && durable == prefetched.first.lasting &&
        !backing->uid && !backing->label &&
        (!durable || linkat(AT_FDCWD, fd_path(image, NULL), backing->store, NEXT_FILES,
                            AT_SYMLINK_FOLLOW) == 0)) {
        backing->top = prefetched.backing.top;
        backing->maker = prefetched.backing.maker;
        prefetched.backing = (struct backing){BACKING_EMPTY};
        return 0;
    }
    fd_close(&image);
    image = make_image(first, durable, backing);
    return image < 0 ? -1 : 0;
}

/* Each of the next functions returns the kind of backing that it opened. */

static int open_passing(const struct volume *first, struct backing *backing)
{
    bool as_image = may_mount_ext4();

    if (!as_image && (backing->several_users || backing->label))
        return BACKING_TMPFS;
    if ((as_image ? take_or_make_image(first, backing) : make_locked_folder(backing)) >= 0)
        return as_image ? BACKING_EXT4 : BACKING_FOLDER;
    log_warning("the sandbox's files count against `memory`, since they cannot be on disk: %s; "
                "with `disk` at half of `memory` or less, they need not be",
                error_message());
    fd_close(&backing->top);
    return BACKING_TMPFS;
}

/* The store's lock keeps two commands from attaching the image at once. */
static int open_existing(int store, const char *path, struct backing *backing)
{
    OWNED_FD int image = openat(store, FILES, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

    backing->path = arena_printf("%s/" FILES, path);
    if (image < 0 && errno == EISDIR && (backing->top = openat(store, FILES, FOLDER_FLAGS)) >= 0)
        return BACKING_FOLDER;
    if (image < 0 || flock(store, LOCK_EX) < 0)
        return error_errno("open %s", backing->path);
    backing->top = ext4_mount(image, backing->label);
    flock(store, LOCK_UN);
    return backing->top < 0 ? error_wrap("%s", backing->path) : BACKING_EXT4;
}

/* Removes from a lasting one the volumes that don't last. */
static int clear_passing(int top, volume_list volumes)
{
    FOR_EACH(volume, volumes)
        if (!volume->lasting &&
            (tree_remove(top, volume->name) < 0 ||
             tree_remove(top, arena_printf("%s" VOLUME_WORK_SUFFIX, volume->name)) < 0))
            return -1;
    return 0;
}

static int open_lasting(volume_list volumes, bool replace, struct backing *backing)
{
    const char *path = volumes.items->store;
    OWNED_FD int store = dir_make(AT_FDCWD, path, 0700);

    if (store < 0 || tree_remove(store, NEXT_FILES) < 0)
        return -1;
    if (!replace && faccessat(store, FILES, F_OK, 0) == 0) {
        int kind = open_existing(store, path, backing);

        return kind < 0 || clear_passing(backing->top, volumes) < 0 ? -1 : kind;
    }
    backing->store = fd_take(&store);
    if (may_mount_ext4() && take_or_make_image(volumes.items, backing) >= 0)
        return BACKING_EXT4;
    if (may_mount_ext4())
        log_warning("`disk` is sampled and not exact, since the files cannot have a file system "
                    "of their own: %s",
                    error_message());
    backing->path = arena_printf("%s/" NEXT_FILES, path);
    if (tree_remove(backing->store, NEXT_FILES) < 0 || check_folder(backing->store, path) < 0)
        return -1;
    backing->top = dir_make(backing->store, NEXT_FILES, 0700);
    return backing->top < 0 ? -1 : BACKING_FOLDER;
}

static void finish_maker(struct backing *backing)
{
    struct error cause = error_save();

    if (backing->maker.pid)
        task_finish(&backing->maker);
    backing->maker.pid = 0;
    error_restore(&cause);
}

void backing_drop_prefetched(void)
{
    finish_maker(&prefetched.backing);
    fd_close(&prefetched.backing.top);
    fd_close(&prefetched.image);
}

int backing_open(volume_list volumes, bool replace, struct backing *backing)
{
    if (!volumes.count || !volumes.items->on_disk)
        return 0;

    int kind = volumes_last(volumes) ? open_lasting(volumes, replace, backing)
                                     : open_passing(volumes.items, backing);
    if (kind < 0)
        return error_wrap("keep the sandbox's files");
    FOR_EACH(volume, volumes) {
        volume->backing = (uint32_t)kind;
        volume->store = volume->store ?: kind == BACKING_TMPFS ? NULL : data_folder_path(VOLUMES);
    }
    if (backing->maker.pid && replace) {
        /* `commit` will need it too. */
        int top = backing_take_mount(backing);

        finish_maker(backing);
        fd_close(&backing->top);
        return backing->top = top;
    }
    return backing->top < 0 || backing->maker.pid ? 0 : give_to_sandbox(backing, backing->top);
}

/* What replaces older files must be on the disk before they go. */
static int commit(const struct backing *backing)
{
    OWNED_FD int top = openat(backing->top, ".", FOLDER_FLAGS);
    bool replaces = faccessat(backing->store, FILES, F_OK, 0) == 0;

    if ((replaces && syncfs(top) < 0) ||
        renameat2(backing->store, NEXT_FILES, backing->store, FILES,
                  replaces ? RENAME_EXCHANGE : 0) < 0 ||
        fsync(backing->store) < 0)
        return error_errno("keep the sandbox's files");
    return 0;
}

int backing_close(struct backing *backing, bool keep)
{
    int result = keep && backing->store >= 0 ? commit(backing) : 0;
    struct error cause = error_save();

    backing_drop_prefetched();
    finish_maker(backing);
    if (backing->store >= 0)
        tree_remove(backing->store, NEXT_FILES);
    fd_close(&backing->store);
    fd_close(&backing->top);
    error_restore(&cause);
    return result;
}

bool backing_exists(const char *store)
{
    return access(arena_printf("%s/" FILES, store), F_OK) == 0;
}

int backing_read(const char *store)
{
    OWNED_FD int folder = open(store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct backing backing = {BACKING_EMPTY};

    if (folder < 0)
        return error_errno("open %s", store);
    return open_existing(folder, store, &backing) < 0 ? -1 : backing.top;
}

static void remove_unlocked_folders(void)
{
    const char *path = may_mount_ext4() ? NULL : data_folder_path(VOLUMES);
    OWNED_FD int store = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    string_list names;

    if (store < 0 || dir_list(store, ".", &names) < 0)
        return;
    FOR_EACH(name, names) {
        OWNED_FD int folder =
            text_after(*name, FOLDER_PREFIX) ? openat(store, *name, FOLDER_FLAGS) : -1;

        if (flock(folder, LOCK_EX | LOCK_NB) == 0 && tree_remove(store, *name) < 0)
            log_warning("%s/%s is left: %s", path, *name, error_message());
    }
}

/* An image would give the host no space back, and is cleared when it is next opened. */
void backing_sweep(volume_list volumes)
{
    OWNED_FD int top = volumes_last(volumes)
                           ? open(arena_printf("%s/" FILES, volumes.items->store), FOLDER_FLAGS)
                           : -1;

    if (top >= 0 && flock(top, LOCK_EX | LOCK_NB) == 0)
        clear_passing(top, volumes);
    remove_unlocked_folders();
}

struct backing_space backing_space(int fd, const struct volume *volume)
{
    uint64_t size = volume->backing == BACKING_EXT4 ? MIN(volume->size, LARGEST_IMAGE) : 0;
    struct statfs space;

    if (fstatfs(fd, &space) < 0 || !space.f_blocks)
        return (struct backing_space){0};

    /* An ext4 is larger than its size, and a ballast file takes up the difference. */
    uint64_t free = space.f_bavail * (uint64_t)space.f_bsize;
    uint64_t whole = size ?: space.f_blocks * (uint64_t)space.f_bsize;
    return (struct backing_space){whole - MIN(free, whole),
                                  free <= (size ? EXT4_BLOCK : 0) || !space.f_ffree};
}

bool backing_is_bulky(int fd, volume_list volumes)
{
    return volumes.items->backing == BACKING_EXT4 && !volumes_last(volumes) &&
           backing_space(fd, volumes.items).used > BULK;
}

uint64_t backing_fit_host(int reserve, const struct volume *volume, bool *is_short)
{
    uint64_t size = MIN(volume->size, LARGEST_IMAGE);
    struct statfs host, own;
    struct stat held;

    if (statfs(volume->store, &host) < 0 || fstatfs(reserve, &own) < 0 || fstat(reserve, &held) < 0)
        return 0;

    uint64_t left = MIN(size, free_bytes(&own) + (uint64_t)held.st_size);
    uint64_t kept = HOST_MARGIN + (size - left); /* all that is used may still be in the cache */
    if (free_bytes(&host) < kept + MIN(left, NEARLY_FULL) && syncfs(reserve) == 0 &&
        statfs(volume->store, &host) == 0)
        kept = HOST_MARGIN;

    uint64_t room = free_bytes(&host) - MIN(kept, free_bytes(&host));
    off_t wanted = (off_t)(left - MIN(room, left));
    *is_short = wanted > 0;
    if ((wanted > held.st_size && fallocate(reserve, 0, 0, wanted) < 0) ||
        (wanted < held.st_size && ftruncate(reserve, wanted) < 0))
        return 0;
    return room - MIN(room, left);
}

bool backing_has_failed(int top, const struct volume *volume)
{
    struct statfs host;

    /* ext4 accepts a write at once, and finds out only when it writes the data back. */
    return volume->backing == BACKING_EXT4 && statfs(volume->store, &host) == 0 &&
           free_bytes(&host) < NEARLY_FULL && syncfs(top) < 0;
}
