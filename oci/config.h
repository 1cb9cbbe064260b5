/* config.json of OCI runtime-spec 1.3, for Linux. What is absent is zero, NULL or empty. Engines
 * send "" for an unset string, so test with text_empty. */
#pragma once

#include "oci/process.h"
#include "oci/resources.h"
#include "oci/seccomp.h"

#define OCI_VERSION "1.3.0"

struct oci_id_mapping {
    uint32_t container_id, host_id, size;
};
typedef LIST(struct oci_id_mapping) oci_id_map;
extern const struct schema oci_id_mapping_schema;

struct oci_mount {
    const char *destination, *type, *source;
    string_list options;
    oci_id_map uid_mappings, gid_mappings;
};

struct oci_hook {
    const char *path;
    string_list args, env;
    int32_t timeout; /* seconds, or 0 for none */
};
typedef LIST(struct oci_hook) oci_hook_list;

struct oci_hooks {
    oci_hook_list prestart, create_runtime, create_container, start_container, poststart, poststop;
};

struct oci_namespace {
    uint32_t type; /* CLONE_NEW */
    const char *path;
};

struct oci_device {
    const char *path;
    uint32_t type; /* S_IF */
    uint32_t major, minor, uid, gid;
    optional_uint file_mode;
    const char *host_path; /* from `try`, whose stored config can outlive the numbers */
};

struct oci_net_device {
    const char *name;
};

struct oci_net_device_entry {
    const char *host_name;
    struct oci_net_device inside;
};

struct oci_time_offset {
    int64_t secs;
    uint32_t nanosecs;
};

struct oci_time_offset_entry {
    const char *clock;
    struct oci_time_offset offset;
};

struct oci_intel_rdt {
    const char *clos_id, *l3_cache_schema, *mem_bw_schema;
    string_list schemata;
    bool enable_monitoring;
};

struct oci_memory_policy {
    uint32_t mode, flags; /* MPOL_ and MPOL_F_ */
    const char *nodes;
};

struct oci_personality {
    uint32_t domain; /* PER_ */
    string_list flags;
};

struct oci_linux {
    LIST(struct oci_namespace) namespaces;
    oci_id_map uid_mappings, gid_mappings;
    LIST(struct oci_time_offset_entry) time_offsets;
    LIST(struct oci_device) devices;
    LIST(struct oci_net_device_entry) net_devices;
    const char *cgroups_path;
    struct oci_resources resources;
    struct oci_intel_rdt *intel_rdt;
    struct oci_memory_policy *memory_policy;
    string_map sysctl;
    struct oci_seccomp *seccomp;
    uint32_t rootfs_propagation; /* MS_ flags, or 0 */
    string_list masked_paths, readonly_paths;
    const char *mount_label;
    struct oci_personality *personality;
};

struct oci_root {
    const char *path;
    bool readonly;
};

struct oci_config {
    const char *oci_version;
    struct oci_process *process; /* without one, a container can be created but not started */
    struct oci_root root;
    const char *hostname, *domainname;
    LIST(struct oci_mount) mounts;
    struct oci_hooks hooks;
    string_map annotations;
    struct oci_linux linux;
};

extern const struct schema oci_config_schema, oci_hooks_schema;
extern const struct word oci_namespace_types[], oci_memory_policy_modes[],
    oci_memory_policy_flags[];

/* Parses, decodes and validates. */
int oci_config_parse(const char *text, size_t size, struct oci_config *config);
/* The rules that span fields. */
int oci_config_validate(const struct oci_config *config);

/* "an ipc", "a mount" and so on, for messages. */
const char *oci_namespace_with_article(uint32_t type);
/* The config's entry for a CLONE_NEW type, or NULL if the container shares the runtime's. */
const struct oci_namespace *oci_namespace_find(const struct oci_config *config, uint32_t type);
/* The CLONE_NEW flags of the namespaces that are to be made, not joined. */
uint32_t oci_new_namespaces(const struct oci_config *config);

bool oci_mount_is_bind(const struct oci_mount *mount);
bool oci_mount_is_readonly(const struct oci_mount *mount);
/* Whether a map has the container's id, and if so the id outside. */
bool oci_id_to_host(oci_id_map map, uint32_t id, uint32_t *host_id);

/* A sysctl's path below /proc/sys, and the CLONE_NEW type that owns it, or 0 if the host does. */
const char *oci_sysctl_path(const char *name);
uint32_t oci_sysctl_namespace(const char *name);
