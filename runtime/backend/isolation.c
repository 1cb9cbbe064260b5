#include "backend/isolation.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/engine_root.h"
#include "base/own_program.h"
#include "base/safepath.h"
#include "base/text.h"
#include "gateway/gateway.h"
#include "policy/keys.h"
#include "policy/pod.h"
#include "policy/update.h"

/* The kernel takes no higher limit. */
enum { MOST_TASKS = 1 << 22 };

static const struct isolation *const isolations[ISOLATION_WASM + 1] = {
    [ISOLATION_GVISOR] = &gvisor_isolation,
    [ISOLATION_MICROVM] = &microvm_isolation,
    [ISOLATION_WASM] = &wasm_isolation,
};

const struct isolation *isolation_of(uint64_t word)
{
    return isolations[word];
}

static const struct support_entry *find_entry(const struct support_entry *entries, const char *name)
{
    for (const struct support_entry *entry = entries; entry && entry->name; entry++)
        if (text_equal(entry->name, name))
            return entry;
    return NULL;
}

enum support isolation_support(const struct support_entry *entries, const char *name)
{
    const struct support_entry *entry = find_entry(entries, name);

    return entry ? entry->support : SUPPORT_HOST;
}

int isolation_check_command(const struct policy *policy, const char *command)
{
    const struct isolation *isolation = isolation_of(policy->isolation);

    if (isolation && isolation_support(isolation->commands, command) == SUPPORT_NONE)
        return error_new("isolation=%s does not support %s", isolation->name, command);
    return 0;
}

const char *isolation_find_program(const struct engine_request *request, const char *setting,
                                   const char *name, const char *package)
{
    /* Not PATH, which differs between an engine's daemon and a shell. */
    static const char *const folders[] = {"/usr/local/lib/agentsbx", "/usr/local/bin", "/usr/bin"};
    const char *isolation = policy_value(request->policy, "isolation");
    const char *given = string_map_get(request->settings, setting);

    if (given && *given == '/' && access(given, X_OK) == 0)
        return given;
    FOR_EACH_IN_ARRAY(folder, folders)
        if (!given && access(path_under(*folder, name), X_OK) == 0)
            return path_under(*folder, name);
    /* Docker would read an errno's own words as the fault of the container's command. */
    if (given)
        error_new("isolation=%s: backends.%s.%s of the policy file is %.200s, which is missing or "
                  "cannot be run: give the absolute path of %s",
                  isolation, isolation, setting, given, name);
    else
        error_new("isolation=%s needs %s, which is not installed: install %s, or name it as "
                  "backends.%s.%s in the policy file",
                  isolation, name, package, isolation, setting);
    return NULL;
}

void isolation_add_libraries(struct engine_needs *needs)
{
    static const char *const paths[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64",
                                        "/etc/ld.so.cache"};

    FOR_EACH_IN_ARRAY(path, paths)
        if (access(*path, F_OK) == 0)
            LIST_APPEND(needs->files, (struct pair){*path, *path});
}

static int check_keys(const struct isolation *isolation, const struct policy *policy)
{
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        const struct support_entry *entry = find_entry(isolation->keys, key->name);
        const char *value = policy_value(policy, key->name);

        if (entry && entry->support == SUPPORT_NONE && !text_equal(value, entry->neutral))
            return error_new("%s=%.100s (%s) cannot be enforced under isolation=%s: set it to %s, "
                             "or use another isolation",
                             key->name, value, policy->terms[key_index(key)].source,
                             isolation->name, entry->neutral);
    }
    return 0;
}

int isolation_check_keys(const struct policy *policy)
{
    const struct isolation *isolation = isolation_of(policy->isolation);

    return isolation ? check_keys(isolation, policy) : 0;
}

static int check_settings(const struct isolation *isolation, string_map settings)
{
    string_list known = {0};

    for (const char *const *name = isolation->settings; *name; name++)
        LIST_APPEND(known, *name);
    FOR_EACH(setting, settings)
        if (!text_listed(known, setting->key))
            return error_new("backends.%s.%.64s of the policy file is no setting: there are %s",
                             isolation->name, setting->key, text_join(known, ", "));
    return 0;
}

/* What a guest cannot be given, or would be given on the host's kernel. */
static const char *unsupported_in(const struct host_facts *facts, const struct oci_config *config)
{
    const struct oci_linux *linux = &config->linux;

    if ((oci_new_namespaces(config) & (CLONE_NEWNS | CLONE_NEWPID)) != (CLONE_NEWNS | CLONE_NEWPID))
        return "a mount or pid namespace that is not its own";
    if (linux->rootfs_propagation & MS_SHARED)
        return "a shared linux.rootfsPropagation";
    if (config->hooks.start_container.count)
        return "a startContainer hook";
    if (linux->devices.count)
        return "linux.devices, as from --device or --privileged";
    if (linux->seccomp && oci_seccomp_notifies(linux->seccomp))
        return "a seccomp listener";
    return facts->root_is_hosts ? "the host's root as root.path" : NULL;
}

/* A guest must not reach the host's kernel through the files that it is served. */
static void drop_kernel_mounts(struct oci_config *config)
{
    string_list types = text_split("proc sysfs cgroup cgroup2 mqueue", " ");
    typeof(config->mounts) kept = {0};

    FOR_EACH(mount, config->mounts) {
        const char *path = path_clean(path_under("/", mount->destination));

        if (!path_within(path, "/proc") && !path_within(path, "/sys") &&
            (oci_mount_is_bind(mount) || !text_listed(types, mount->type ?: "")))
            LIST_APPEND(kept, *mount);
    }
    config->mounts = kept;
}

static void allow_devices(string_map files, struct oci_resources *resources)
{
    struct stat status;

    FOR_EACH(file, files)
        if (stat(file->value, &status) == 0 && S_ISCHR(status.st_mode))
            LIST_APPEND(resources->devices,
                        (struct oci_device_rule){.allow = true,
                                                 .type = "c",
                                                 .major = {major(status.st_rdev), true},
                                                 .minor = {minor(status.st_rdev), true},
                                                 .access = "rw"});
}

static void add_to(optional_int *limit, uint64_t extra)
{
    if (limit->set && limit->value > 0)
        limit->value = (int64_t)MIN((uint64_t)limit->value + extra, (uint64_t)INT64_MAX);
}

/* The cgroup holds the engine as well as the workload. */
static void widen_limits(const struct engine_needs *needs, struct oci_resources *resources)
{
    optional_int *pids = &resources->pids.limit;

    add_to(&resources->memory.limit, needs->extra_memory);
    add_to(&resources->memory.swap, needs->extra_memory);
    if (pids->set && pids->value > 0)
        pids->value = (int64_t)MIN(needs->extra_tasks + needs->tasks_per_pid *
                                                            MIN((uint64_t)pids->value, MOST_TASKS),
                                   MOST_TASKS);
}

/* `update` may open a host later, and the containers of a pod meet on their loopback. */
static bool has_network(const struct policy *policy, const struct oci_config *config)
{
    const struct oci_namespace *network = oci_namespace_find(config, CLONE_NEWNET);

    return policy->network == NETWORK_ENGINE || gateway_wanted(policy) ||
           policy_may_gain_destinations(policy) || pod_is_member(config) ||
           (network && !text_empty(network->path));
}

static int add_own_program(struct engine_needs *needs, const char *path)
{
    const char *found = own_program(path + 1);

    if (found)
        LIST_APPEND(needs->files, (struct pair){path, found});
    return found ? 0 : -1;
}

int isolation_apply(const struct policy *policy, const struct host_facts *facts,
                    struct oci_config *config, struct plan *plan)
{
    const struct isolation *isolation = isolation_of(policy->isolation);
    const struct engine_request request = {policy, facts, config, policy->backend};
    const char *name = policy_value(policy, "isolation");
    struct engine_needs *needs = &plan->engine;

    if (policy->isolation == ISOLATION_CONTAINER)
        return 0;
    if (!isolation)
        return error_new("this build of agentsbx lacks isolation=%s", name);
    if (unsupported_in(facts, config))
        return error_new("isolation=%s cannot run a container with %s: leave that out, or use "
                         "isolation=container",
                         name, unsupported_in(facts, config));
    if (check_keys(isolation, policy) < 0 || check_settings(isolation, policy->backend) < 0 ||
        isolation->plan(&request, needs) < 0 || add_own_program(needs, ENGINE_LAUNCHER) < 0 ||
        (isolation->has_guest && add_own_program(needs, ENGINE_GUEST) < 0))
        return -1;
    needs->has_guest = isolation->has_guest;
    needs->has_network = has_network(policy, config);
    drop_kernel_mounts(config);
    allow_devices(needs->files, &config->linux.resources);
    widen_limits(needs, &config->linux.resources);
    return 0;
}

int isolation_check_host(const struct policy_sources *sources, const struct isolation *isolation)
{
    const struct policy_sources profile = {sources->file, isolation->name,
                                           .rootless = sources->rootless};
    const struct oci_config config = {.process = &(struct oci_process){.cwd = "/"}};
    const struct host_facts facts = {.rootless = sources->rootless};
    struct policy policy;

    if (policy_resolve(&profile, &config, &policy) < 0 ||
        check_settings(isolation, policy.backend) < 0)
        return -1;
    if (isolation->plan(&(struct engine_request){&policy, &facts, &config, policy.backend},
                        &(struct engine_needs){0}) < 0)
        return error_renumber(ENOENT);
    return 0;
}

int isolation_apply_update(const struct policy *before, const struct policy *after,
                           const struct plan *plan, struct oci_resources *resources)
{
    const struct isolation *isolation = isolation_of(after->isolation);

    if (!isolation)
        return 0;
    if (before->memory != after->memory &&
        isolation_support(isolation->keys, "memory") != SUPPORT_HOST)
        return error_new("memory is fixed at the start under isolation=%s: start a new sandbox",
                         isolation->name);
    widen_limits(&plan->engine, resources);
    return check_keys(isolation, after);
}

int isolation_check_update(const struct policy *policy)
{
    const struct isolation *isolation = isolation_of(policy->isolation);

    return isolation ? check_keys(isolation, policy) : 0;
}
