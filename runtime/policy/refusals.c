/* The configs that would void a policy. Each error gives the cause and the first way out. */
#include <sched.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "policy/privileges.h"

static bool is_default_capability(const char *name)
{
    static const char *const dockers[] = {
        "CAP_AUDIT_WRITE", "CAP_CHOWN",   "CAP_DAC_OVERRIDE",     "CAP_FOWNER",     "CAP_FSETID",
        "CAP_KILL",        "CAP_MKNOD",   "CAP_NET_BIND_SERVICE", "CAP_NET_RAW",    "CAP_SETFCAP",
        "CAP_SETGID",      "CAP_SETPCAP", "CAP_SETUID",           "CAP_SYS_CHROOT",
    };

    FOR_EACH_IN_ARRAY(known, dockers)
        if (strcasecmp(*known, name) == 0)
            return true;
    return false;
}

int privileges_check_process(const struct oci_process *process)
{
    const struct oci_capabilities *asked = process->capabilities;

    if (!asked)
        return 0;
    const string_list sets[] = {asked->bounding, asked->effective, asked->inheritable,
                                asked->permitted, asked->ambient};
    FOR_EACH_IN_ARRAY(set, sets)
        FOR_EACH(name, *set)
            if (!is_default_capability(*name))
                return error_new("process.capabilities: %.64s is outside Docker's default set: "
                                 "leave out --cap-add and --privileged",
                                 *name);
    return 0;
}

static int check_namespaces(const struct host_facts *facts, const struct oci_config *config)
{
    static const uint32_t needed[] = {CLONE_NEWPID, CLONE_NEWNS};

    FOR_EACH_IN_ARRAY(type, needed)
        if (!oci_namespace_find(config, *type) || (facts->host_namespaces & *type))
            return error_new("linux.namespaces: the container would share the host's %s namespace: "
                             "give it one of its own",
                             word_name(oci_namespace_types, *type));
    return 0;
}

static bool is_any(optional_int number)
{
    return !number.set || number.value < 0;
}

/* Engines allow mknod of every device, which opens none. A later rule undoes an earlier one. */
static int check_devices(const struct oci_resources *resources)
{
    const struct oci_device_rule *open_to_all = NULL;

    FOR_EACH(rule, resources->devices) {
        bool both_types = text_empty(rule->type) || text_equal(rule->type, "a");
        const char *access = text_empty(rule->access) ? "rwm" : rule->access;

        /* On cgroup v1, type "a" means every device and access, whatever else the rule says. */
        if (rule->allow && (both_types || (is_any(rule->major) && strpbrk(access, "rw"))))
            open_to_all = rule;
        else if (!rule->allow && both_types && is_any(rule->major) && is_any(rule->minor) &&
                 strchr(access, 'r') && strchr(access, 'w'))
            open_to_all = NULL;
    }
    if (open_to_all)
        return error_new("linux.resources.devices[%td]: the rule allows all devices: list the ones "
                         "that are needed",
                         open_to_all - resources->devices.items);
    return 0;
}

static bool brings_cgroup_along(const struct bind_facts *bind)
{
    return bind->cgroup_below && text_listed(bind->mount->options, "rbind");
}

static int check_bind(const struct bind_facts *bind)
{
    const struct oci_mount *mount = bind->mount;

    if (bind->host_root)
        return error_new("%.200s is the host's root: bind only the folders that are needed",
                         mount->source);
    if (bind->engine_socket)
        return error_new("%.200s exposes a container engine's socket (%.200s): remove the bind, "
                         "or narrow it",
                         mount->source, bind->engine_socket);
    if ((bind->cgroup || brings_cgroup_along(bind)) && !oci_mount_is_readonly(mount))
        return error_new("%.200s gives a writable cgroup tree: make it read-only", mount->source);
    return 0;
}

static int check_mounts(const struct host_facts *facts, const struct oci_config *config)
{
    if (facts->root_is_hosts)
        return error_new("root.path: it is the host's root: use an image, or `agentsbx try`");
    FOR_EACH(bind, facts->binds)
        if (check_bind(bind) < 0)
            return error_wrap("mounts[%td]", bind->mount - config->mounts.items);
    FOR_EACH(mount, config->mounts)
        if ((text_equal(mount->type, "cgroup") || text_equal(mount->type, "cgroup2")) &&
            !oci_mount_is_readonly(mount))
            return error_new("mounts[%td]: %.200s is a writable cgroup tree: make it read-only",
                             mount - config->mounts.items, mount->destination);
    return 0;
}

int privileges_check(const struct host_facts *facts, const struct oci_config *config)
{
    if (config->process && privileges_check_process(config->process) < 0)
        return -1;
    if (check_namespaces(facts, config) < 0 || check_devices(&config->linux.resources) < 0)
        return -1;
    return check_mounts(facts, config);
}

void privileges_seal_binds(const struct host_facts *facts, struct oci_config *config)
{
    FOR_EACH(bind, facts->binds) {
        struct oci_mount *mount = &config->mounts.items[bind->mount - config->mounts.items];

        if (brings_cgroup_along(bind) && !text_listed(mount->options, "rro"))
            LIST_APPEND(mount->options, "rro");
    }
}
