#include "linux/namespaces.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/text.h"
#include "linux/host.h"

/* In the order of joining. */
static const struct word kinds[NAMESPACE_TYPES + 1] = {
    {"ipc", CLONE_NEWIPC},   {"uts", CLONE_NEWUTS},   {"net", CLONE_NEWNET},
    {"pid", CLONE_NEWPID},   {"mnt", CLONE_NEWNS},    {"cgroup", CLONE_NEWCGROUP},
    {"time", CLONE_NEWTIME}, {"user", CLONE_NEWUSER}, {0},
};

int *namespaces_file(struct namespaces *namespaces, uint32_t type)
{
    size_t index = 0;

    while (index + 1 < NAMESPACE_TYPES && kinds[index].value != type)
        index++;
    return &namespaces->files[index];
}

int namespace_open_own(int proc, uint32_t type)
{
    const char *path = arena_printf("self/ns/%s", word_name(kinds, type));
    int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? error_errno("open /proc/%s", path) : fd;
}

static int add_joined(struct namespaces *namespaces, uint32_t type, const char *path)
{
    OWNED_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat theirs, ours;

    if (fd < 0 || fstat(fd, &theirs) < 0)
        return error_errno("open %s", path);
    if (ioctl(fd, NS_GET_NSTYPE) != (int)type)
        return error_new("%s is not %s namespace", path, oci_namespace_with_article(type));
    if (stat(arena_printf("/proc/self/ns/%s", word_name(kinds, type)), &ours) < 0)
        return error_errno("find the runtime's own namespace");
    if (ours.st_ino != theirs.st_ino) {
        *namespaces_file(namespaces, type) = fd_take(&fd);
        namespaces->joined |= type;
    }
    return 0;
}

static void start_empty(struct namespaces *namespaces, uint32_t fresh)
{
    *namespaces = (struct namespaces){.fresh = fresh};
    FOR_EACH_IN_ARRAY(file, namespaces->files)
        *file = -1;
}

int namespaces_open(const struct oci_config *config, struct namespaces *namespaces)
{
    start_empty(namespaces, oci_new_namespaces(config));
    FOR_EACH(entry, config->linux.namespaces)
        if (!text_empty(entry->path) && add_joined(namespaces, entry->type, entry->path) < 0)
            return error_wrap("config.json: linux.namespaces[%td].path",
                              entry - config->linux.namespaces.items);
    return 0;
}

int namespaces_open_process(pid_t pid, struct namespaces *namespaces)
{
    start_empty(namespaces, 0);
    for (const struct word *kind = kinds; kind->name; kind++) {
        if (add_joined(namespaces, kind->value, arena_printf("/proc/%d/ns/%s", pid, kind->name)) ==
            0)
            continue;
        struct error cause = error_save();
        /* Only a type that this kernel was built without may be missing. */
        if (access(arena_printf("/proc/self/ns/%s", kind->name), F_OK) == 0 || errno != ENOENT) {
            error_restore(&cause);
            return -1;
        }
    }
    return 0;
}

void namespaces_close(struct namespaces *namespaces)
{
    FOR_EACH_IN_ARRAY(file, namespaces->files)
        fd_close(file);
}

int namespaces_join(const struct namespaces *namespaces)
{
    uint32_t left = namespaces->joined;

    /* Root can join the host's only before it enters the user namespace, and others can join the
     * container's only after. So what is refused at first is tried again. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < NAMESPACE_TYPES; i++) {
            if (!(left & kinds[i].value))
                continue;
            if (setns(namespaces->files[i], (int)kinds[i].value) == 0)
                left &= ~kinds[i].value;
            else if (pass > 0 || errno != EPERM)
                return error_errno("join the %s namespace", kinds[i].name);
        }
    }
    return 0;
}

int namespaces_make(int proc, const struct oci_config *config, uint32_t flags)
{
    if (flags && unshare((int)flags) < 0)
        return error_errno("make namespaces");
    if (!(flags & CLONE_NEWTIME))
        return 0;
    FOR_EACH(entry, config->linux.time_offsets) {
        const char *line = arena_printf("%s %" PRId64 " %u", entry->clock, entry->offset.secs,
                                        entry->offset.nanosecs);

        if (host_write_proc(proc, "self/timens_offsets", line) < 0)
            return error_wrap("linux.timeOffsets");
    }
    return 0;
}

int namespaces_set_names(const struct oci_config *config)
{
    const char *host = config->hostname, *domain = config->domainname;

    if (!text_empty(host) && sethostname(host, strlen(host)) < 0)
        return error_errno("set hostname \"%s\"", host);
    if (!text_empty(domain) && setdomainname(domain, strlen(domain)) < 0)
        return error_errno("set domainname \"%s\"", domain);
    return 0;
}
