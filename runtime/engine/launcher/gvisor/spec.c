#include "engine/launcher/gvisor/spec.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/mountinfo.h"
#include "base/safepath.h"
#include "base/text.h"

/* In gVisor's own /dev, so that the image needs no file and gets no mount point. */
#define AGENT "/dev/.agentsbx-guest"

/* The agent keeps what a workload may be given, and it runs on gVisor's kernel alone. */
#define AGENT_CAPABILITIES \
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE " \
    "NET_BIND_SERVICE NET_BROADCAST NET_ADMIN IPC_LOCK IPC_OWNER SYS_CHROOT SYS_PTRACE SYS_ADMIN " \
    "SYS_NICE SYS_RESOURCE MKNOD LEASE AUDIT_WRITE SETFCAP"

/* A mount of the sandbox, as the guest is to see it. */
struct view {
    const char *point;
    string_list flags;
};

typedef LIST(struct view) view_list;

/* The JSON library is not static everywhere, and this config has one shape. */
static const char *quoted(const char *text)
{
    char *escaped = arena_array(strlen(text) + 1, sizeof("\\u0000")), *end = escaped;

    for (const unsigned char *at = (const void *)text; *at; at++)
        end += sprintf(end, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    return arena_printf("\"%s\"", escaped);
}

/* An array of the words in a text, each after the prefix. */
static const char *array_of(const char *prefix, const char *words)
{
    string_list items = text_split(words, " ");

    FOR_EACH(item, items)
        *item = quoted(arena_printf("%s%s", prefix, *item));
    return arena_printf("[%s]", text_join(items, ","));
}

static void add_mount(string_list *mounts, const char *type, const char *source,
                      const char *destination, const char *options)
{
    LIST_APPEND(*mounts,
                arena_printf("{\"type\":%s,\"source\":%s,\"destination\":%s,\"options\":%s}",
                             quoted(type), quoted(source), quoted(destination),
                             array_of("", options)));
}

/* The flags that gVisor acts on. The host enforces them too, but with other errors. */
static string_list flags_of(const struct mountinfo *mount)
{
    static const char *const known[] = {"ro", "noexec"};
    string_list flags = {0};

    FOR_EACH_IN_ARRAY(flag, known)
        if (text_listed(mount->options, *flag))
            LIST_APPEND(flags, *flag);
    return flags;
}

/* Each mount that no later one covers, with the root first. */
static int list_views(view_list *views)
{
    mountinfo_list mounts;

    if (mountinfo_read(AT_FDCWD, "/proc/self/mountinfo", &mounts) < 0)
        return -1;
    FOR_EACH(mount, mounts) {
        bool covered = !path_within(mount->point, ENGINE_ROOTFS);

        for (const struct mountinfo *later = mount + 1; later < mounts.items + mounts.count;
             later++)
            covered |=
                path_within(mount->point, later->point) && path_within(later->point, ENGINE_ROOTFS);
        if (!covered)
            LIST_APPEND(*views,
                        (struct view){text_after(mount->point, ENGINE_ROOTFS), flags_of(mount)});
    }
    return views->count ? 0 : error_new("the sandbox's root is not mounted");
}

/* gVisor serves the root with all that is mounted below it, so a mount needs an entry only where
 * its flags differ from its parent's, or where gVisor's /dev would hide it. */
static bool needs_entry(view_list views, const struct view *view)
{
    const struct view *parent = views.items;

    if (text_equal(view->point, "/dev") || path_within(view->point, "/dev/pts") ||
        text_equal(view->point, "/dev/console"))
        return false;
    for (const struct view *earlier = views.items + 1; earlier < view; earlier++)
        if (path_within(view->point, earlier->point))
            parent = earlier;
    return text_equal(parent->point, "/dev") ||
           !text_equal(text_join(parent->flags, ","), text_join(view->flags, ","));
}

/* No link is followed: another sandbox may share a volume, and could put one in the way that leads
 * into the engine's root. Our filter may deny openat2. */
static int open_without_links(const char *path)
{
    string_list names = text_split(path, "/");
    int fd = open(ENGINE_ROOTFS, O_PATH | O_CLOEXEC);

    FOR_EACH(name, names) {
        OWNED_FD int folder = fd;

        fd = openat(folder, *name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

static int add_view(string_list *mounts, const struct view *view)
{
    const char *source = arena_printf(ENGINE_RUN "/mount-%zu", mounts->count);
    OWNED_FD int fd = open_without_links(view->point);
    struct stat status;

    /* The rest are the devices that a user namespace binds, and masks, which gVisor cannot open. */
    if (fstat(fd, &status) < 0 || !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
        return 0;
    if ((S_ISDIR(status.st_mode) ? mkdir(source, 0700) : mknod(source, S_IFREG | 0600, 0)) < 0 ||
        mount(fd_path(fd, NULL), source, NULL, MS_BIND | MS_REC, NULL) < 0)
        return error_errno("bind %s", view->point);
    add_mount(mounts, "bind", source, view->point,
              arena_printf("rbind %s", text_join(view->flags, " ")));
    return 0;
}

/* runsc makes a mount point on the host for each entry, even one that lies in gVisor's own /dev.
 * The sandbox's /dev may be read-only, or the image's. */
static int cover_dev(void)
{
    OWNED_FD int dev = open_without_links("/dev");

    if (mount("tmpfs", fd_path(dev, NULL), "tmpfs", MS_NOSUID | MS_NODEV, "size=1m") < 0)
        return error_errno("cover /dev, which must be a plain folder");
    return 0;
}

static const char *describe_mounts(view_list views)
{
    string_list mounts = {0};

    /* runsc skips a type that it doesn't know. With no entry it would cover an empty /tmp with a
     * tmpfs of its own, which `cp`, snapshots and `disk` would miss. */
    add_mount(&mounts, "skipped", "none", "/tmp", "");
    add_mount(&mounts, "bind", ENGINE_GUEST, AGENT, "bind ro");
    for (const struct view *view = views.items + 1; view < views.items + views.count; view++)
        if (needs_entry(views, view) && add_view(&mounts, view) < 0)
            return NULL;
    return cover_dev() < 0 ? NULL : text_join(mounts, ",");
}

/* With no HOME, runsc would read the image's /etc/passwd. */
static const char *describe_agent(const struct engine_job *job)
{
    const char *capabilities = array_of("CAP_", AGENT_CAPABILITIES);

    return arena_printf("{\"args\":[\"" AGENT "\",\"gvisor\",\"%" PRIu64 "\",\"%s\"],"
                        "\"env\":[\"HOME=/\"],\"cwd\":\"/\",\"noNewPrivileges\":true,"
                        "\"capabilities\":{\"bounding\":%s,\"effective\":%s,\"permitted\":%s}}",
                        job->pids, job->single_user ? "single" : "several", capabilities,
                        capabilities, capabilities);
}

const char *gvisor_spec(const struct engine_job *job)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    view_list views = {0};
    const char *mounts = list_views(&views) < 0 ? NULL : describe_mounts(views);

    if (!mounts)
        return NULL;
    gethostname(hostname, sizeof(hostname) - 1);
    return arena_printf("{\"ociVersion\":\"1.0.2\",\"hostname\":%s,\"process\":%s,\"linux\":{},"
                        "\"root\":{\"path\":\"" ENGINE_ROOTFS
                        "\",\"readonly\":%s},\"mounts\":[%s]}",
                        quoted(hostname), describe_agent(job),
                        text_listed(views.items->flags, "ro") ? "true" : "false", mounts);
}
