#include "supervisor/traps/proxy.h"

#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/mount.h"

enum { NONE = -1, SETID = S_ISUID | S_ISGID, STATUS_LIMIT = 1 << 20 };

/* Which argument holds what. */
static const struct form {
    const char *name;
    int fd, path, mode, flags;
    bool creates;
} forms[] = {
    {"chmod", NONE, 0, 1, NONE, false}, {"fchmod", 0, NONE, 1, NONE, false},
    {"fchmodat", 0, 1, 2, NONE, false}, {"creat", NONE, 0, 1, NONE, true},
    {"open", NONE, 0, 2, 1, true},      {"openat", 0, 1, 3, 2, true},
};

/* The process exits after one call, so it closes nothing. A failure is -1 with errno. */
struct proxy {
    const struct seccomp_notif *call;
    mount_id_list own_mounts;
    int listener, report;
    int proc, caller; /* the host's /proc, and the caller's folder in it */
    int base;         /* where `path` starts, or the file itself if `path` is NULL */
    const char *path;
};

void proxy_answer(int listener, uint64_t call, int64_t result)
{
    struct seccomp_notif_resp answer = {.id = call};

    if (result == PROXY_CONTINUE)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        answer.error = (int32_t)result;
    else
        answer.val = result;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static int fail(int number)
{
    errno = number;
    return -1;
}

static int find_file(struct proxy *proxy, const struct form *form)
{
    static char path[PATH_MAX];
    const __u64 *arguments = proxy->call->data.args;
    int64_t fd = form->fd == NONE ? AT_FDCWD : (int)arguments[form->fd];

    if (form->path != NONE) {
        int memory = openat(proxy->caller, "mem", O_RDONLY | O_CLOEXEC);
        ssize_t size = pread(memory, path, sizeof(path), (off_t)arguments[form->path]);

        if (size <= 0 || !memchr(path, '\0', (size_t)size))
            return fail(size == PATH_MAX ? ENAMETOOLONG : EFAULT);
        /* That is how glibc changes a mode without following a link, and `self` is not us. */
        const char *own = form->creates ? NULL : text_after(path, "/proc/self/fd/");
        if (!own || text_to_int(own, 0, INT_MAX, &fd) < 0)
            proxy->path = path;
    }
    bool from_cwd = proxy->path && (fd == AT_FDCWD || *proxy->path == '/');
    proxy->base = openat(proxy->caller, from_cwd ? "cwd" : arena_printf("fd/%d", (int)fd),
                         O_PATH | O_CLOEXEC);
    return proxy->base < 0 ? fail(EBADF) : 0;
}

/* The words after a label in /proc/PID/status. */
static string_list status_field(const char *status, const char *label)
{
    const char *start = strstr(status, label) + strlen(label);

    return text_split(arena_copy(start, strcspn(start, "\n")), " \t");
}

static int take_ids(const char *status)
{
    enum { FILE_SYSTEM_ID = 3 };
    uid_t uid = strtoul(status_field(status, "\nUid:").items[FILE_SYSTEM_ID], NULL, 10);
    gid_t gid = strtoul(status_field(status, "\nGid:").items[FILE_SYSTEM_ID], NULL, 10);
    string_list names = status_field(status, "\nGroups:");
    LIST(gid_t) groups = {0};

    FOR_EACH(name, names)
        LIST_APPEND(groups, strtoul(*name, NULL, 10));
    /* Where a user namespace denies setgroups, the caller has the groups that we have. */
    if (setgroups(groups.count, groups.items) < 0 && !process_in_user_namespace())
        return -1;
    setfsgid(gid);
    setfsuid(uid);
    umask(strtoul(status_field(status, "\nUmask:").items[0], NULL, 8));
    return (gid_t)setfsgid(gid) == gid && (uid_t)setfsuid(uid) == uid ? 0 : fail(EPERM);
}

static int take_capabilities(const char *status)
{
    uint64_t wanted = strtoull(status_field(status, "\nCapEff:").items[0], NULL, 16);
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    /* The sandbox's root goes without CAP_FSETID only for the sake of the host's files. */
    if (wanted & CAP_TO_MASK(CAP_CHOWN))
        wanted |= CAP_TO_MASK(CAP_FSETID);
    if (syscall(SYS_capget, &header, sets) < 0)
        return -1;
    sets[0].effective = sets[0].permitted &= (uint32_t)wanted;
    sets[1].effective = sets[1].permitted = 0;
    return (int)syscall(SYS_capset, &header, sets);
}

static int become_caller(const struct proxy *proxy)
{
    int root = openat(proxy->caller, "root", O_PATH | O_CLOEXEC);
    int users = openat(proxy->caller, "ns/user", O_RDONLY | O_CLOEXEC);
    int our_users = openat(proxy->proc, "self/ns/user", O_RDONLY | O_CLOEXEC);

    if (!same_file(users, our_users) && setns(users, CLONE_NEWUSER) < 0)
        return -1;
    /* Read from inside that namespace, it gives the ids as they are there. */
    const char *status = file_read(proxy->caller, "status", STATUS_LIMIT, NULL);
    /* If the call still waits, its pid has named the same process all along. */
    if (!status || ioctl(proxy->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &proxy->call->id) < 0)
        return fail(EPERM);
    if (take_ids(status) < 0 || fchdir(root) < 0 || chroot(".") < 0 ||
        take_capabilities(status) < 0)
        return -1;
    return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Set-gid on a folder only passes its group on. */
static bool may_be_setid(const struct proxy *proxy, int file)
{
    struct statx status = {0};

    statx(file, "", AT_EMPTY_PATH, STATX_TYPE | STATX_MNT_ID, &status);
    FOR_EACH(own, proxy->own_mounts)
        if (*own == status.stx_mnt_id ||
            *own == EVERY_MOUNT_OF(makedev(status.stx_dev_major, status.stx_dev_minor)))
            return true;
    return S_ISDIR(status.stx_mode);
}

static int report(const struct proxy *proxy, int file)
{
    char path[PATH_MAX] = "?";
    ssize_t size = readlinkat(proxy->proc, mount_path(file), path, sizeof(path));

    return fd_write_all(proxy->report, path, size > 0 ? (size_t)size : 1);
}

static int change_mode(const struct proxy *proxy, mode_t mode)
{
    int file = proxy->path ? openat(proxy->base, proxy->path, O_PATH | O_CLOEXEC) : proxy->base;

    if (file < 0)
        return -1;
    bool keeps = may_be_setid(proxy, file);
    if (fchmodat(proxy->proc, mount_path(file), keeps ? mode : mode & ~SETID, 0) < 0)
        return -1;
    return keeps ? 0 : report(proxy, file);
}

/* Only a regular file: we are outside the sandbox's cgroup, and so outside its device rules. */
static int open_existing(const struct proxy *proxy, int flags)
{
    int file = openat(proxy->base, proxy->path, O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW));
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode))
        return fail(EPERM);
    return openat(proxy->proc, mount_path(file), flags & ~(O_CREAT | O_NOFOLLOW));
}

/* The bit is left out on any mount, since the caller's first write would clear it. */
static int create(const struct proxy *proxy, int flags, mode_t mode)
{
    int file =
        openat(proxy->base, proxy->path, flags & O_CREAT ? flags | O_EXCL : flags, mode & ~SETID);

    if (file >= 0 && !may_be_setid(proxy, file))
        report(proxy, file);
    if (file < 0 && errno == EEXIST && !(flags & O_EXCL))
        file = open_existing(proxy, flags);
    if (file < 0)
        return -1;
    return ioctl(proxy->listener, SECCOMP_IOCTL_NOTIF_ADDFD,
                 &(struct seccomp_notif_addfd){.id = proxy->call->id,
                                               .srcfd = (uint32_t)file,
                                               .newfd_flags = flags & O_CLOEXEC});
}

static int make_call(struct proxy *proxy, const struct form *form)
{
    const __u64 *arguments = proxy->call->data.args;
    mode_t mode = arguments[form->mode] & ALLPERMS;

    proxy->proc = open("/proc", O_PATH | O_CLOEXEC);
    proxy->caller = openat(proxy->proc, arena_printf("%u", proxy->call->pid), O_PATH | O_CLOEXEC);
    if (find_file(proxy, form) < 0 || become_caller(proxy) < 0)
        return -1;
    if (!form->creates || !proxy->path)
        return change_mode(proxy, mode);
    return create(proxy,
                  form->flags == NONE ? O_CREAT | O_WRONLY | O_TRUNC : (int)arguments[form->flags],
                  mode);
}

void proxy_main(int listener, const struct seccomp_notif *call, mount_id_list own_mounts,
                int report)
{
    struct proxy proxy = {call, own_mounts, listener, .report = report};
    const char *name = seccomp_syscall_resolve_num_arch(call->data.arch, call->data.nr) ?: "";
    /* Without CAP_SETFCAP, the kernel itself refuses a file capability. */
    int64_t result = text_ends_with(name, "setxattr") ? PROXY_CONTINUE : -EPERM;

    FOR_EACH_IN_ARRAY(form, forms)
        if (text_equal(form->name, name) && (result = make_call(&proxy, form)) < 0)
            result = -(errno ?: EPERM);
    proxy_answer(listener, call->id, result);
    _exit(0);
}
