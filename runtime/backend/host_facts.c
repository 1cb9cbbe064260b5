#include "backend/host_facts.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/netlink.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

enum { PROC_FILE_LIMIT = 64 << 20 };

/* Where engines listen by default. An engine may start later, so these count even when absent. */
static const char *const usual_sockets[] = {
    "/run/docker.sock",
    "/run/docker/containerd/containerd.sock",
    "/run/containerd/containerd.sock",
    "/run/k3s/containerd/containerd.sock",
    "/run/podman/podman.sock",
    "/run/crio/crio.sock",
    "/run/cri-dockerd.sock",
    "/run/buildkit/buildkitd.sock",
    "/run/user/*/docker.sock",
    "/run/user/*/podman/podman.sock",
};

static bool same_file(const struct stat *status, const char *path)
{
    struct stat other;

    return stat(path, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static const char *resolved(const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? arena_strdup(real) : path_clean(path);
}

static bool has_engines_name(const char *path)
{
    FOR_EACH_IN_ARRAY(usual, usual_sockets)
        if (text_ends_with(path, strrchr(*usual, '/')))
            return true;
    return text_ends_with(path, "/containerd.sock.ttrpc");
}

/* The usual socket that a path is, or is a folder above. */
static const char *usual_socket_at(const char *path)
{
    /* RootlessKit, around rootless Docker, moves the host's /run to /run/.roNUMBER. */
    const char *moved = text_after(path, "/run/.ro");

    if (moved)
        path = arena_printf("/run%s", strchrnul(moved, '/'));
    FOR_EACH_IN_ARRAY(usual, usual_sockets) {
        char *above = arena_strdup(*usual);

        for (char *slash = strchr(above, '\0'); slash != above; slash = strrchr(above, '/')) {
            *slash = '\0';
            if (fnmatch(above, path, FNM_PATHNAME) == 0)
                return *usual;
        }
    }
    return NULL;
}

/* A socket that lies in the folder as the end of a usual path does. This finds one whatever the
 * folder's own path is, and whichever network namespace the engine listens in. */
static const char *named_socket_in(const char *folder)
{
    static const char *const names[] = {"docker.sock", "podman.sock", "podman/podman.sock",
                                        "containerd.sock", "containerd/containerd.sock"};
    struct stat status;

    FOR_EACH_IN_ARRAY(name, names)
        if (stat(path_under(folder, *name), &status) == 0 && S_ISSOCK(status.st_mode))
            return path_under(folder, *name);
    return NULL;
}

static void add_if_engines(string_list *paths, const char *path)
{
    if (*path == '/' && has_engines_name(path) && !text_listed(*paths, path))
        LIST_APPEND(*paths, path);
}

static void on_listener(struct nlmsghdr *message, void *paths)
{
    struct rtattr *name = netlink_attribute(message, sizeof(struct unix_diag_msg), UNIX_DIAG_NAME);

    if (name)
        add_if_engines(paths, arena_copy(RTA_DATA(name), RTA_PAYLOAD(name)));
}

/* /proc/net/unix also prints the sockets that are connected, and each live sandbox has one. */
static int ask_for_listeners(string_list *paths)
{
    const struct unix_diag_req listening = {.sdiag_family = AF_UNIX,
                                            .udiag_states = 1 << TCP_LISTEN | 1 << TCP_CLOSE,
                                            .udiag_show = UDIAG_SHOW_NAME};
    struct netlink_request request =
        netlink_request(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &listening, sizeof(listening));
    OWNED_FD int netlink = netlink_open(NETLINK_SOCK_DIAG);

    return netlink < 0 ? -1 : netlink_ask(netlink, &request.header, on_listener, paths);
}

/* Engines that were told to listen elsewhere, as far as this network namespace shows them. */
static string_list listening_sockets(void)
{
    string_list paths = {0}, lines = {0};

    /* A kernel may lack unix_diag. */
    if (ask_for_listeners(&paths) < 0)
        lines =
            text_split(file_read(AT_FDCWD, "/proc/net/unix", PROC_FILE_LIMIT, NULL) ?: "", "\n");
    FOR_EACH(line, lines)
        if (strstr(*line, " /"))
            add_if_engines(&paths, strstr(*line, " /") + 1);
    FOR_EACH(path, paths)
        *path = resolved(*path);
    return paths;
}

struct socket_table {
    bool read;
    string_list paths;
};

static const char *engine_socket_in(const char *folder, struct socket_table *table)
{
    if (!table->read)
        *table = (struct socket_table){true, listening_sockets()};
    FOR_EACH(path, table->paths)
        if (path_within(*path, folder))
            return *path;
    return NULL;
}

/* A source that cannot be examined counts as a folder. If it is missing, its mount fails later. */
static struct bind_facts inspect_bind(const struct oci_mount *mount, struct socket_table *table)
{
    struct bind_facts bind = {.mount = mount, .folder = true, .holds_files = true};
    struct stat status;
    struct statfs system = {0};

    if (stat(mount->source, &status) < 0)
        return bind;
    statfs(mount->source, &system);
    bind.cgroup = system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC;
    bind.nosuid = system.f_flags & ST_NOSUID;
    bind.folder = S_ISDIR(status.st_mode);
    bind.holds_files = bind.folder || S_ISREG(status.st_mode);
    if (!S_ISDIR(status.st_mode) && !S_ISSOCK(status.st_mode))
        return bind;
    const char *path = resolved(mount->source);
    bind.host_root = same_file(&status, "/");
    bind.cgroup_below = !bind.cgroup && path_within(CGROUP_ROOT, path);
    if (S_ISDIR(status.st_mode))
        bind.engine_socket = usual_socket_at(path) ?: usual_socket_at(path_clean(mount->source)) ?: named_socket_in(path) ?: engine_socket_in(path, table);
    else if (has_engines_name(path) || has_engines_name(mount->source))
        bind.engine_socket = path;
    return bind;
}

static void gather_mounts(const struct oci_config *config, struct host_facts *facts)
{
    struct socket_table table = {0};
    struct stat status;

    facts->root_is_hosts = stat(config->root.path, &status) == 0 && same_file(&status, "/");
    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && !text_empty(mount->source))
            LIST_APPEND(facts->binds, inspect_bind(mount, &table));
}

/* An engine may run in a mount namespace of its own, so both ours and init's are the host's. */
static void gather_namespaces(const struct oci_config *config, struct host_facts *facts)
{
    static const struct word files[] = {
        {"pid", CLONE_NEWPID}, {"mnt", CLONE_NEWNS}, {"user", CLONE_NEWUSER}};

    FOR_EACH_IN_ARRAY(file, files) {
        const struct oci_namespace *entry = oci_namespace_find(config, file->value);
        struct stat status;

        if (entry && !text_empty(entry->path) && stat(entry->path, &status) == 0 &&
            (same_file(&status, arena_printf("/proc/self/ns/%s", file->name)) ||
             same_file(&status, arena_printf("/proc/1/ns/%s", file->name))))
            facts->host_namespaces |= file->value;
    }
}

/* Which they are depends on the kernel's version and configuration. */
static int gather_proc_for_root(struct host_facts *facts)
{
    OWNED_FD int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Not readdir, whose large buffer would fill with the processes that follow the files. */
    _Alignas(struct dirent64) char batch[1024];
    const struct dirent64 *entry;
    struct stat status;
    ssize_t size;

    while ((size = getdents64(proc, batch, sizeof(batch))) > 0) {
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(batch + at);
            if (text_equal(entry->d_name, "self"))
                return 0;
            if (entry->d_type != DT_REG)
                continue;
            if (fstatat(proc, entry->d_name, &status, 0) < 0)
                return error_errno("stat /proc/%s", entry->d_name);
            if ((status.st_mode & (S_IRUSR | S_IROTH)) == S_IRUSR)
                LIST_APPEND(facts->proc_for_root, arena_strdup(entry->d_name));
        }
    }
    return size < 0 ? error_errno("list /proc") : 0;
}

static int read_id_map(const char *path, oci_id_map *map)
{
    const char *text = file_read(AT_FDCWD, path, PROC_FILE_LIMIT, NULL);

    if (!text)
        return -1;
    string_list words = text_split(text, " \n");
    for (size_t at = 0; at + 3 <= words.count; at += 3) {
        uint64_t id[3];

        for (size_t i = 0; i < ARRAY_SIZE(id); i++)
            if (text_to_uint(words.items[at + i], UINT32_MAX, &id[i]) < 0)
                return error_wrap("%s", path);
        LIST_APPEND(*map,
                    (struct oci_id_mapping){(uint32_t)id[0], (uint32_t)id[1], (uint32_t)id[2]});
    }
    return 0;
}

static int gather_caller(struct host_facts *facts)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_errno("read the limit on open files");
    *facts = (struct host_facts){.open_files_limit = files.rlim_max};
    if (!process_in_user_namespace()) {
        facts->rootless = geteuid() != 0;
        return 0;
    }
    facts->rootless = true;
    if (read_id_map("/proc/self/uid_map", &facts->own_uids) < 0)
        return -1;
    return read_id_map("/proc/self/gid_map", &facts->own_gids);
}

int host_facts_gather(const struct oci_config *config, const struct cgroup *cgroup,
                      struct host_facts *facts)
{
    if (gather_caller(facts) < 0)
        return -1;
    facts->memory_controller = cgroup_has_controller(cgroup, "memory");
    facts->cpu_controller = cgroup_has_controller(cgroup, "cpu");
    facts->pids_controller = cgroup_has_controller(cgroup, "pids");
    gather_namespaces(config, facts);
    gather_mounts(config, facts);
    return facts->rootless ? 0 : gather_proc_for_root(facts);
}
