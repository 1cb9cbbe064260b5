#include "template/template.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "template/host_root.h"

#define STANDARD_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define WORKSPACE "/workspace"

static string_list words(const char *text)
{
    return text_split(text, " ");
}

void template_add_mount(struct oci_config *config, const char *destination, const char *type,
                        const char *source, const char *options)
{
    LIST_APPEND(config->mounts,
                (struct oci_mount){destination, type, source, .options = words(options)});
}

static struct oci_capabilities *capabilities(const char *names)
{
    const struct oci_capabilities sets = {
        .bounding = words(names), .effective = words(names), .permitted = words(names)};

    return arena_copy(&sets, sizeof(sets));
}

static void add_standard_mounts(struct oci_config *config, bool rootless)
{
    template_add_mount(config, "/proc", "proc", "proc", "nosuid noexec nodev");
    template_add_mount(config, "/dev", "tmpfs", "tmpfs", "nosuid strictatime mode=755 size=65536k");
    template_add_mount(config, "/dev/pts", "devpts", "devpts",
                       rootless ? "nosuid noexec newinstance ptmxmode=0666 mode=0620"
                                : "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5");
    template_add_mount(config, "/dev/shm", "tmpfs", "shm",
                       "nosuid noexec nodev mode=1777 size=65536k");
    template_add_mount(config, "/dev/mqueue", "mqueue", "mqueue", "nosuid noexec nodev");
    /* Only the owner of the network namespace may mount a new sysfs. */
    if (rootless)
        template_add_mount(config, "/sys", "none", "/sys", "rbind nosuid noexec nodev ro");
    else
        template_add_mount(config, "/sys", "sysfs", "sysfs", "nosuid noexec nodev ro");
    template_add_mount(config, "/sys/fs/cgroup", "cgroup", "cgroup",
                       "nosuid noexec nodev relatime ro");
}

static struct oci_config common_config(bool rootless, bool own_network)
{
    const struct oci_process process = {
        .env = words(STANDARD_PATH), .cwd = "/", .no_new_privileges = true};
    const uint32_t namespaces[] = {CLONE_NEWPID, own_network ? CLONE_NEWNET : 0,
                                   CLONE_NEWIPC, CLONE_NEWUTS,
                                   CLONE_NEWNS,  rootless ? CLONE_NEWUSER : 0};
    struct oci_config config = {
        .oci_version = OCI_VERSION,
        .process = arena_copy(&process, sizeof(process)),
        .root = {"rootfs", .readonly = true},
        .hostname = "agentsbx",
        .linux.masked_paths = words(
            "/proc/acpi /proc/asound /proc/kcore /proc/keys /proc/latency_stats /proc/timer_list "
            "/proc/timer_stats /proc/sched_debug /sys/firmware /proc/scsi /proc/interrupts "
            "/sys/devices/virtual/powercap"),
        .linux.readonly_paths = words("/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger"),
    };

    FOR_EACH_IN_ARRAY(type, namespaces)
        if (*type)
            LIST_APPEND(config.linux.namespaces, (struct oci_namespace){.type = *type});
    add_standard_mounts(&config, rootless);
    if (rootless) {
        LIST_APPEND(config.linux.uid_mappings, (struct oci_id_mapping){0, geteuid(), 1});
        LIST_APPEND(config.linux.gid_mappings, (struct oci_id_mapping){0, getegid(), 1});
    } else {
        LIST_APPEND(config.linux.resources.devices, (struct oci_device_rule){.access = "rwm"});
    }
    return config;
}

struct oci_config template_default(bool rootless)
{
    struct oci_config config = common_config(rootless, !rootless);

    config.process->terminal = true;
    config.process->args = words("sh");
    config.process->capabilities = capabilities("CAP_AUDIT_WRITE CAP_KILL CAP_NET_BIND_SERVICE");
    LIST_APPEND(config.process->env, "TERM=xterm");
    LIST_APPEND(config.process->rlimits, (struct oci_rlimit){RLIMIT_NOFILE, 1024, 1024});
    return config;
}

/* The command runs as the folder's owner, so that what it leaves there is theirs. */
static int add_workspace(const char *path, bool rootless, struct oci_config *config)
{
    struct stat status;

    if (stat(path, &status) < 0)
        return error_errno("--workspace %s", path);
    if (!rootless)
        config->process->user = (struct oci_user){.uid = status.st_uid, .gid = status.st_gid};
    config->process->cwd = WORKSPACE;
    template_add_mount(config, WORKSPACE, "bind", path, "rbind rprivate nosuid nodev");
    return 0;
}

int template_try(const struct try_options *options, int folder, struct oci_config *config)
{
    bool rootless = geteuid() != 0;

    /* The host's network is the outer one, from which `allow` dials. The policy isolates. */
    *config = common_config(rootless, false);
    struct oci_process *process = config->process;
    process->args = options->args;
    process->terminal = options->terminal;
    process->cwd = "/tmp";
    LIST_APPEND(process->env, "LANG=C.UTF-8");
    if (options->terminal)
        LIST_APPEND(process->env, arena_printf("TERM=%s", getenv("TERM") ?: "xterm"));
    LIST_APPEND(config->linux.namespaces, (struct oci_namespace){.type = CLONE_NEWCGROUP});
    /* What the host mounts later would arrive writable. */
    config->linux.rootfs_propagation = MS_PRIVATE | MS_REC;
    if (options->workspace && add_workspace(options->workspace, rootless, config) < 0)
        return -1;
    /* What tar, install and package managers expect of root. */
    if (process->user.uid == 0)
        process->capabilities = capabilities("CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_KILL "
                                             "CAP_NET_BIND_SERVICE CAP_SETGID CAP_SETUID");
    if (!options->rootfs)
        return host_root_frame(folder, config);
    config->root.path = options->rootfs;
    return 0;
}
