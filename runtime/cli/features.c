#include <seccomp.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/command.h"
#include "linux/credentials.h"
#include "linux/mount_options.h"
#include "linux/seccomp.h"

static bool any(uint32_t value)
{
    (void)value;
    return true;
}

static bool library_has_architecture(uint32_t architecture)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    bool known = context && seccomp_arch_exist(context, architecture) != -EINVAL;

    seccomp_release(context);
    return known;
}

static struct json *names_of(const struct word *words, bool (*included)(uint32_t value))
{
    struct json *names = json_new(JSON_ARRAY);

    for (; words->name; words++)
        if (included(words->value))
            json_append(names, json_string(words->name));
    return names;
}

/* Adds an object in which each of the names is true. */
static struct json *add_section(struct json *parent, const char *key, const char *names)
{
    struct json *section = json_set(parent, key, json_new(JSON_OBJECT));
    string_list enabled = text_split(names, " ");

    FOR_EACH(name, enabled)
        json_set(section, *name, json_bool(true));
    return section;
}

static void add_linux(struct json *linux)
{
    json_set(linux, "namespaces", names_of(oci_namespace_types, any));
    json_set(linux, "capabilities", json_strings(capability_names()));
    add_section(linux, "cgroup", "v1 v2 systemd systemdUser rdma");

    struct json *seccomp = add_section(linux, "seccomp", "enabled");
    json_set(seccomp, "actions", names_of(oci_seccomp_actions, any));
    json_set(seccomp, "operators", names_of(oci_seccomp_operators, any));
    json_set(seccomp, "archs", names_of(oci_seccomp_architectures, library_has_architecture));
    json_set(seccomp, "knownFlags", names_of(oci_seccomp_flags, any));
    json_set(seccomp, "supportedFlags", names_of(oci_seccomp_flags, seccomp_flag_supported));

    add_section(linux, "apparmor", "enabled");
    add_section(linux, "selinux", "enabled");
    add_section(linux, "intelRdt", "enabled schemata monitoring");

    struct json *memory_policy = add_section(linux, "memoryPolicy", "");
    json_set(memory_policy, "modes", names_of(oci_memory_policy_modes, any));
    json_set(memory_policy, "flags", names_of(oci_memory_policy_flags, any));

    add_section(add_section(linux, "mountExtensions", ""), "idmap", "enabled");
    add_section(linux, "netDevices", "enabled");
}

static int run(const struct runtime *runtime, string_list arguments)
{
    const struct scmp_version *library = seccomp_version();
    struct json *features = json_new(JSON_OBJECT);

    (void)runtime;
    (void)arguments;
    json_set(features, "ociVersionMin", json_string("1.0.0"));
    json_set(features, "ociVersionMax", json_string(OCI_VERSION));
    struct json *hooks = json_set(features, "hooks", json_new(JSON_ARRAY));
    for (const struct schema_field *stage = oci_hooks_schema.fields; stage->name; stage++)
        json_append(hooks, json_string(stage->name));
    json_set(features, "mountOptions", json_strings(mount_option_names()));
    add_linux(add_section(features, "linux", ""));

    struct json *annotations = add_section(features, "annotations", "");
    json_set(annotations, "io.agentsbx.version", json_string(AGENTSBX_VERSION));
    /* As in runc, this is about the program and not the host: `doctor` tries CRIU itself. */
    json_set(annotations, "org.opencontainers.runc.checkpoint.enabled", json_string("true"));
    json_set(annotations, "io.github.seccomp.libseccomp.version",
             json_string(arena_printf("%u.%u.%u", library->major, library->minor, library->micro)));
    json_set(features, "potentiallyUnsafeConfigAnnotations",
             json_strings(text_split("io.agentsbx. org.systemd.property.", " ")));
    fputs(json_format(features, true), stdout);
    return 0;
}

const struct command command_features = {
    .name = "features",
    .summary = "print what this runtime supports, as JSON",
    .run = run,
};
