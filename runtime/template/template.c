#include "template/template.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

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

struct oci_capabilities *template_capabilities(const char *names)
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

struct oci_config template_base(bool rootless, bool own_network)
{
    const struct oci_process process = {
        .env = words("PATH=" TEMPLATE_PATH), .cwd = "/", .no_new_privileges = true};
    const uint32_t namespaces[] = {CLONE_NEWPID, own_network ? CLONE_NEWNET : 0,
                                   CLONE_NEWIPC, CLONE_NEWUTS,
                                   CLONE_NEWNS,  rootless ? CLONE_NEWUSER : 0};
    struct oci_config config = {
        .oci_version = OCI_VERSION,
        .process = arena_copy(&process, sizeof(process)),
        .root = {"rootfs", .readonly = true},
        .hostname = TEMPLATE_HOSTNAME,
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
    struct oci_config config = template_base(rootless, !rootless);

    config.process->terminal = true;
    config.process->args = words("sh");
    config.process->capabilities =
        template_capabilities("CAP_AUDIT_WRITE CAP_KILL CAP_NET_BIND_SERVICE");
    LIST_APPEND(config.process->env, "TERM=xterm");
    LIST_APPEND(config.process->rlimits, (struct oci_rlimit){RLIMIT_NOFILE, 1024, 1024});
    return config;
}
