/* Rules of a config that span fields. Most keep a setting from landing on the host. */
#include <sched.h>
#include <string.h>

#include "base/error.h"
#include "base/safepath.h"
#include "base/text.h"
#include "oci/config.h"

static int validate_basics(const struct oci_config *config)
{
    if (!text_after(config->oci_version, "1.") && !text_after(config->oci_version, "0."))
        return error_new("ociVersion: \"%s\" is not supported: use 1.0.0 to " OCI_VERSION,
                         config->oci_version);
    if (text_empty(config->root.path))
        return error_new("root.path is missing: name the folder of the root file system");
    FOR_EACH(annotation, config->annotations)
        if (text_empty(annotation->key))
            return error_new("annotations: a key is empty: remove it");
    return 0;
}

static int validate_namespaces(const struct oci_config *config)
{
    FOR_EACH(entry, config->linux.namespaces) {
        size_t index = (size_t)(entry - config->linux.namespaces.items);

        if (oci_namespace_find(config, entry->type) != entry)
            return error_new("linux.namespaces[%zu]: %s is listed twice: keep one", index,
                             word_name(oci_namespace_types, entry->type));
        if (!text_empty(entry->path) && *entry->path != '/')
            return error_new("linux.namespaces[%zu].path: must be absolute", index);
    }
    return 0;
}

static int validate_needed_namespaces(const struct oci_config *config)
{
    const struct oci_linux *linux = &config->linux;
    const struct {
        const char *field;
        bool used;
        uint32_t needs;
    } settings[] = {
        {"hostname", !text_empty(config->hostname), CLONE_NEWUTS},
        {"domainname", !text_empty(config->domainname), CLONE_NEWUTS},
        {"linux.maskedPaths", linux->masked_paths.count, CLONE_NEWNS},
        {"linux.readonlyPaths", linux->readonly_paths.count, CLONE_NEWNS},
        {"linux.uidMappings", linux->uid_mappings.count, CLONE_NEWUSER},
        {"linux.gidMappings", linux->gid_mappings.count, CLONE_NEWUSER},
        {"linux.timeOffsets", linux->time_offsets.count, CLONE_NEWTIME},
        {"linux.netDevices", linux->net_devices.count, CLONE_NEWNET},
    };

    FOR_EACH_IN_ARRAY(setting, settings)
        if (setting->used && !oci_namespace_find(config, setting->needs))
            return error_new("%s: needs %s namespace: add one to linux.namespaces", setting->field,
                             oci_namespace_with_article(setting->needs));
    return 0;
}

/* A lone id, as a user without subordinate ids has, may be the process's own in place of root. */
static bool maps_root_or_only(oci_id_map map, uint32_t id)
{
    uint32_t outside;

    return oci_id_to_host(map, 0, &outside) ||
           (map.count == 1 && map.items[0].size == 1 && map.items[0].container_id == id);
}

static int validate_id_maps(const struct oci_config *config)
{
    const struct oci_user user = config->process ? config->process->user : (struct oci_user){0};

    if (!(oci_new_namespaces(config) & CLONE_NEWUSER))
        return 0;
    if (!maps_root_or_only(config->linux.uid_mappings, user.uid))
        return error_new("linux.uidMappings: a new user namespace needs a mapping for id 0");
    if (!maps_root_or_only(config->linux.gid_mappings, user.gid))
        return error_new("linux.gidMappings: a new user namespace needs a mapping for id 0");
    return 0;
}

static int validate_time_offsets(const struct oci_config *config)
{
    FOR_EACH(entry, config->linux.time_offsets) {
        if (!text_equal(entry->clock, "monotonic") && !text_equal(entry->clock, "boottime"))
            return error_new("linux.timeOffsets: \"%s\" must be monotonic or boottime",
                             entry->clock);
        if (!(oci_new_namespaces(config) & CLONE_NEWTIME))
            return error_new("linux.timeOffsets: a joined time namespace keeps its own offsets");
    }
    return 0;
}

static int validate_sysctls(const struct oci_config *config)
{
    FOR_EACH(setting, config->linux.sysctl) {
        uint32_t type = oci_sysctl_namespace(setting->key);

        if (!type)
            return error_new("linux.sysctl: \"%s\" is not in a namespace, so it would change the "
                             "host: remove it",
                             setting->key);
        if (!oci_namespace_find(config, type))
            return error_new("linux.sysctl: \"%s\" needs %s namespace: add one to "
                             "linux.namespaces",
                             setting->key, oci_namespace_with_article(type));
    }
    return 0;
}

static int validate_mounts(const struct oci_config *config)
{
    FOR_EACH(mount, config->mounts) {
        size_t index = (size_t)(mount - config->mounts.items);

        if (text_empty(mount->destination))
            return error_new("mounts[%zu].destination: must not be empty", index);
        if (oci_mount_is_bind(mount) && text_empty(mount->source) &&
            !text_listed(mount->options, "remount"))
            return error_new("mounts[%zu].source is missing: a bind mount needs one", index);
        if (!mount->uid_mappings.count != !mount->gid_mappings.count)
            return error_new("mounts[%zu]: give both uidMappings and gidMappings", index);
    }
    FOR_EACH(device, config->linux.devices)
        if (*device->path != '/' || text_equal(path_clean(device->path), "/"))
            return error_new("linux.devices[%td].path: must be the absolute path of a file",
                             device - config->linux.devices.items);
    return 0;
}

static int validate_hooks(const struct oci_config *config)
{
    const struct schema_field *stage = oci_hooks_schema.fields;

    for (; stage->name; stage++) {
        const oci_hook_list *hooks = (const void *)((const char *)&config->hooks + stage->offset);

        FOR_EACH(hook, *hooks)
            if (*hook->path != '/')
                return error_new("hooks.%s[%td].path: must be absolute", stage->name,
                                 hook - hooks->items);
    }
    return 0;
}

static bool is_interface_name(const char *name)
{
    return *name && strlen(name) < 16 && !strpbrk(name, "/: \t\n") && !text_equal(name, ".") &&
           !text_equal(name, "..");
}

static int validate_names(const struct oci_config *config)
{
    const struct oci_intel_rdt *rdt = config->linux.intel_rdt;

    FOR_EACH(device, config->linux.net_devices)
        if (!is_interface_name(device->host_name) ||
            (!text_empty(device->inside.name) && !is_interface_name(device->inside.name)))
            return error_new("linux.netDevices.%s: names have 1 to 15 characters, with no slash, "
                             "colon or space",
                             device->host_name);
    if (rdt && rdt->clos_id && !text_equal(rdt->clos_id, "/") &&
        (strchr(rdt->clos_id, '/') || text_equal(rdt->clos_id, ".") ||
         text_equal(rdt->clos_id, "..")))
        return error_new("linux.intelRdt.closID: must be a plain folder name, or \"/\"");
    if (config->linux.personality && config->linux.personality->flags.count)
        return error_new("linux.personality.flags: the spec defines none: remove them");
    return 0;
}

static int validate_sections(const struct oci_config *config)
{
    if (config->process && oci_process_validate(config->process) < 0)
        return error_new("process.%s", error_message());
    if (oci_resources_validate(&config->linux.resources) < 0)
        return error_new("linux.resources.%s", error_message());
    if (config->linux.seccomp && oci_seccomp_validate(config->linux.seccomp) < 0)
        return error_new("linux.seccomp.%s", error_message());
    return 0;
}

int oci_config_validate(const struct oci_config *config)
{
    static int (*const rules[])(const struct oci_config *) = {
        validate_basics,  validate_sections,     validate_namespaces, validate_needed_namespaces,
        validate_id_maps, validate_time_offsets, validate_sysctls,    validate_mounts,
        validate_hooks,   validate_names,
    };

    FOR_EACH_IN_ARRAY(rule, rules)
        if ((*rule)(config) < 0)
            return -1;
    return 0;
}
