#include "oci/config.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/text.h"

// clang-format off
#define NAMED(constant) {#constant, constant}

const struct word oci_namespace_types[] = {
    {"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"mount", CLONE_NEWNS},
    {"network", CLONE_NEWNET}, {"pid", CLONE_NEWPID}, {"time", CLONE_NEWTIME},
    {"user", CLONE_NEWUSER}, {"uts", CLONE_NEWUTS}, {0}};

const struct word oci_memory_policy_modes[] = {
    NAMED(MPOL_BIND), NAMED(MPOL_DEFAULT), NAMED(MPOL_INTERLEAVE), NAMED(MPOL_LOCAL),
    NAMED(MPOL_PREFERRED), NAMED(MPOL_PREFERRED_MANY), {"MPOL_WEIGHTED_INTERLEAVE", 6}, {0}};

const struct word oci_memory_policy_flags[] = {
    NAMED(MPOL_F_NUMA_BALANCING), NAMED(MPOL_F_RELATIVE_NODES), NAMED(MPOL_F_STATIC_NODES), {0}};

/* The recursive spellings are not in the spec, but engines send them. */
static const struct word propagations[] = {
    {"private", MS_PRIVATE}, {"rprivate", MS_PRIVATE | MS_REC},
    {"shared", MS_SHARED}, {"rshared", MS_SHARED | MS_REC},
    {"slave", MS_SLAVE}, {"rslave", MS_SLAVE | MS_REC},
    {"unbindable", MS_UNBINDABLE}, {"runbindable", MS_UNBINDABLE | MS_REC}, {0}};

static const struct word device_types[] = {
    {"c", S_IFCHR}, {"u", S_IFCHR}, {"b", S_IFBLK}, {"p", S_IFIFO}, {0}};

static const struct word personality_domains[] = {
    {"LINUX", PER_LINUX}, {"LINUX32", PER_LINUX32}, {0}};

#define THIS struct oci_id_mapping
const struct schema oci_id_mapping_schema = STRUCT(
    REQUIRED("containerID", container_id, &schema_uint32),
    REQUIRED("hostID", host_id, &schema_uint32),
    REQUIRED("size", size, AN_INTEGER(uint32_t, 1, UINT32_MAX)));
#undef THIS

#define THIS struct oci_mount
static const struct schema mount_entry = STRUCT(
    REQUIRED("destination", destination, &schema_string),
    FIELD("type", type, &schema_string),
    FIELD("source", source, &schema_string),
    FIELD("options", options, &schema_strings),
    FIELD("uidMappings", uid_mappings, LIST_OF(&oci_id_mapping_schema)),
    FIELD("gidMappings", gid_mappings, LIST_OF(&oci_id_mapping_schema)));
#undef THIS

#define THIS struct oci_hook
static const struct schema hook = STRUCT(
    REQUIRED("path", path, &schema_string),
    FIELD("args", args, &schema_strings),
    FIELD("env", env, &schema_strings),
    FIELD("timeout", timeout, AN_INTEGER(int32_t, 1, INT32_MAX)));
#undef THIS

#define THIS struct oci_hooks
const struct schema oci_hooks_schema = STRUCT(
    FIELD("prestart", prestart, LIST_OF(&hook)),
    FIELD("createRuntime", create_runtime, LIST_OF(&hook)),
    FIELD("createContainer", create_container, LIST_OF(&hook)),
    FIELD("startContainer", start_container, LIST_OF(&hook)),
    FIELD("poststart", poststart, LIST_OF(&hook)),
    FIELD("poststop", poststop, LIST_OF(&hook)));
#undef THIS

#define THIS struct oci_namespace
static const struct schema namespace_entry = STRUCT(
    REQUIRED("type", type, A_WORD(oci_namespace_types)),
    FIELD("path", path, &schema_string));
#undef THIS

#define THIS struct oci_device
static const struct schema device = STRUCT(
    REQUIRED("path", path, &schema_string),
    REQUIRED("type", type, A_WORD(device_types)),
    FIELD("major", major, AN_INTEGER(uint32_t, 0, 0xfff)),
    FIELD("minor", minor, AN_INTEGER(uint32_t, 0, 0xfffff)),
    /* Docker sends the file's type bits too. */
    FIELD("fileMode", file_mode, AN_OPTIONAL(AN_INTEGER(uint64_t, 0, UINT32_MAX))),
    FIELD("uid", uid, AN_INTEGER(uint32_t, 0, OCI_ID_MAX)),
    FIELD("gid", gid, AN_INTEGER(uint32_t, 0, OCI_ID_MAX)),
    FIELD("x-agentsbx.hostPath", host_path, &schema_string));
#undef THIS

#define THIS struct oci_net_device
static const struct schema net_device = STRUCT(FIELD("name", name, &schema_string));
#undef THIS

#define THIS struct oci_time_offset
static const struct schema time_offset = STRUCT(
    FIELD("secs", secs, &schema_int64),
    FIELD("nanosecs", nanosecs, AN_INTEGER(uint32_t, 0, 999999999)));
#undef THIS

#define THIS struct oci_intel_rdt
static const struct schema intel_rdt = STRUCT(
    FIELD("closID", clos_id, &schema_string),
    FIELD("schemata", schemata, &schema_strings),
    FIELD("l3CacheSchema", l3_cache_schema, &schema_string),
    FIELD("memBwSchema", mem_bw_schema, &schema_string),
    FIELD("enableMonitoring", enable_monitoring, &schema_bool));
#undef THIS

#define THIS struct oci_memory_policy
static const struct schema memory_policy = STRUCT(
    REQUIRED("mode", mode, A_WORD(oci_memory_policy_modes)),
    FIELD("nodes", nodes, &schema_string),
    FIELD("flags", flags, FLAGS_OF(oci_memory_policy_flags)));
#undef THIS

#define THIS struct oci_personality
static const struct schema personality_entry = STRUCT(
    REQUIRED("domain", domain, A_WORD(personality_domains)),
    FIELD("flags", flags, &schema_strings));
#undef THIS

#define THIS struct oci_linux
static const struct schema linux_section = STRUCT(
    FIELD("uidMappings", uid_mappings, LIST_OF(&oci_id_mapping_schema)),
    FIELD("gidMappings", gid_mappings, LIST_OF(&oci_id_mapping_schema)),
    FIELD("sysctl", sysctl, &schema_string_map),
    FIELD("resources", resources, &oci_resources_schema),
    FIELD("cgroupsPath", cgroups_path, &schema_string),
    FIELD("namespaces", namespaces, LIST_OF(&namespace_entry)),
    FIELD("devices", devices, LIST_OF(&device)),
    FIELD("netDevices", net_devices, MAP_OF(&net_device)),
    FIELD("seccomp", seccomp, POINTER_TO(&oci_seccomp_schema)),
    FIELD("rootfsPropagation", rootfs_propagation, A_WORD(propagations)),
    FIELD("maskedPaths", masked_paths, &schema_strings),
    FIELD("readonlyPaths", readonly_paths, &schema_strings),
    FIELD("mountLabel", mount_label, &schema_string),
    FIELD("intelRdt", intel_rdt, POINTER_TO(&intel_rdt)),
    FIELD("memoryPolicy", memory_policy, POINTER_TO(&memory_policy)),
    FIELD("personality", personality, POINTER_TO(&personality_entry)),
    FIELD("timeOffsets", time_offsets, MAP_OF(&time_offset)));
#undef THIS

#define THIS struct oci_root
static const struct schema root = STRUCT(
    REQUIRED("path", path, &schema_string),
    FIELD("readonly", readonly, &schema_bool));
#undef THIS

#define THIS struct oci_config
const struct schema oci_config_schema = STRUCT(
    REQUIRED("ociVersion", oci_version, &schema_string),
    FIELD("process", process, POINTER_TO(&oci_process_schema)),
    FIELD("root", root, &root),
    FIELD("hostname", hostname, &schema_string),
    FIELD("domainname", domainname, &schema_string),
    FIELD("mounts", mounts, LIST_OF(&mount_entry)),
    FIELD("hooks", hooks, &oci_hooks_schema),
    FIELD("annotations", annotations, &schema_string_map),
    FIELD("linux", linux, &linux_section));
#undef THIS
// clang-format on

int oci_config_parse(const char *text, size_t size, struct oci_config *config)
{
    /* The tree is five times the size of its text, and a supervisor would hold it for life. */
    struct arena *lasting = arena_swap(NULL);
    const struct json *document = json_parse(text, size, false);
    struct arena *passing = arena_swap(lasting);
    struct oci_config decoded = {0};
    int result = document ? schema_decode(&oci_config_schema, document, &decoded) : -1;

    lasting = arena_swap(passing);
    arena_release(NULL);
    arena_swap(lasting);
    if (result < 0 || oci_config_validate(&decoded) < 0)
        return -1;
    *config = decoded;
    return 0;
}

const char *oci_namespace_with_article(uint32_t type)
{
    return arena_printf("%s %s", type == CLONE_NEWIPC ? "an" : "a",
                        word_name(oci_namespace_types, type));
}

const struct oci_namespace *oci_namespace_find(const struct oci_config *config, uint32_t type)
{
    FOR_EACH(entry, config->linux.namespaces)
        if (entry->type == type)
            return entry;
    return NULL;
}

uint32_t oci_new_namespaces(const struct oci_config *config)
{
    uint32_t flags = 0;

    FOR_EACH(entry, config->linux.namespaces)
        if (text_empty(entry->path))
            flags |= entry->type;
    return flags;
}

bool oci_mount_is_bind(const struct oci_mount *mount)
{
    return text_equal(mount->type, "bind") || text_listed(mount->options, "bind") ||
           text_listed(mount->options, "rbind");
}

/* Of two opposite options, the last wins. */
static bool has_option(const struct oci_mount *mount, const char *option, const char *opposite)
{
    bool has = false;

    FOR_EACH(given, mount->options)
        has = text_equal(*given, option) || (has && !text_equal(*given, opposite));
    return has;
}

bool oci_mount_is_readonly(const struct oci_mount *mount)
{
    if (text_listed(mount->options, "rrw"))
        return has_option(mount, "rro", "rrw");
    return has_option(mount, "ro", "rw") || text_listed(mount->options, "rro");
}

bool oci_id_to_host(oci_id_map map, uint32_t id, uint32_t *host_id)
{
    FOR_EACH(range, map) {
        if (id >= range->container_id && id - range->container_id < range->size) {
            *host_id = range->host_id + (id - range->container_id);
            return true;
        }
    }
    return false;
}

const char *oci_sysctl_path(const char *name)
{
    char *path = arena_strdup(name);

    /* As in sysctl.d(5): if the first separator is a dot, dots and slashes swap. */
    if (path[strcspn(path, "./")] == '.')
        for (char *at = path; (at = strpbrk(at, "./")); at++)
            *at = *at == '.' ? '/' : '.';
    return path;
}

uint32_t oci_sysctl_namespace(const char *name)
{
    static const struct word prefixes[] = {
        {"net/", CLONE_NEWNET},       {"fs/mqueue/", CLONE_NEWIPC},
        {"kernel/msg", CLONE_NEWIPC}, {"kernel/sem", CLONE_NEWIPC},
        {"kernel/shm", CLONE_NEWIPC}, {"kernel/domainname", CLONE_NEWUTS},
        {"user/", CLONE_NEWUSER},
    };
    const char *path = oci_sysctl_path(name);

    FOR_EACH_IN_ARRAY(prefix, prefixes)
        if (text_after(path, prefix->name) && !strstr(path, ".."))
            return prefix->value;
    return 0;
}
