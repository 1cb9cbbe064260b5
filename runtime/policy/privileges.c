#include "policy/privileges.h"

#include <sched.h>
#include <strings.h>

#include "base/arena.h"
#include "base/nobody.h"
#include "base/text.h"

struct oci_capabilities *privileges_without(const struct oci_capabilities *asked, const char *one,
                                            const char *other)
{
    struct oci_capabilities *left =
        asked ? arena_copy(asked, sizeof(*left)) : arena_alloc(sizeof(*left));
    string_list *const sets[] = {&left->bounding, &left->effective, &left->inheritable,
                                 &left->permitted, &left->ambient};

    FOR_EACH_IN_ARRAY(set, sets) {
        string_list kept = {0};

        FOR_EACH(name, **set)
            if (strcasecmp(*name, one) != 0 && strcasecmp(*name, other) != 0)
                LIST_APPEND(kept, *name);
        **set = kept;
    }
    return left;
}

/* A container's id reaches the host through its own user namespace and then the runtime's. An empty
 * map changes nothing. */
struct id_path {
    oci_id_map container, runtime;
};

static bool is_mapped(oci_id_map map, uint32_t *id)
{
    return !map.count || oci_id_to_host(map, *id, id);
}

static bool reaches_host(struct id_path path, uint32_t *id)
{
    return is_mapped(path.container, id) && is_mapped(path.runtime, id);
}

static bool is_hosts_root(struct id_path path, uint32_t id)
{
    return reaches_host(path, &id) && id == 0;
}

static int leave_root(struct id_path path, const char *kind, uint32_t *id)
{
    uint32_t nobody = NOBODY;

    if (!is_hosts_root(path, *id))
        return 0;
    if (!reaches_host(path, &nobody) || nobody == 0)
        return error_new("process.user.%s: privileges=dropped runs the host's root as %d, which "
                         "the user namespace does not map to another id: map it, or choose a user",
                         kind, NOBODY);
    *id = NOBODY;
    return 0;
}

/* Where a joined user namespace comes without its maps, id 0 is taken for the host's. */
static int drop_root(const struct host_facts *facts, const struct oci_config *config,
                     struct oci_user *user)
{
    struct id_path uids = {config->linux.uid_mappings, facts->own_uids};
    struct id_path gids = {config->linux.gid_mappings, facts->own_gids};
    typeof(user->additional_gids) groups = {0};

    if (facts->host_namespaces & CLONE_NEWUSER)
        uids.container = gids.container = (oci_id_map){0};
    FOR_EACH(gid, user->additional_gids)
        if (!is_hosts_root(gids, *gid))
            LIST_APPEND(groups, *gid);
    user->additional_gids = groups;
    return leave_root(uids, "uid", &user->uid) < 0 ? -1 : leave_root(gids, "gid", &user->gid);
}

int privileges_apply(const struct policy *policy, const struct host_facts *facts,
                     const struct oci_config *config, struct oci_process *process)
{
    process->no_new_privileges = true;
    process->capabilities =
        privileges_without(policy->privileges == PRIVILEGES_REDUCED ? process->capabilities : NULL,
                           "CAP_NET_RAW", "CAP_MKNOD");
    return policy->privileges == PRIVILEGES_DROPPED ? drop_root(facts, config, &process->user) : 0;
}

static void add_paths(string_list *paths, const char *folder, string_list names)
{
    FOR_EACH(name, names) {
        const char *path = arena_printf("%s/%s", folder, *name);

        if (!text_listed(*paths, path))
            LIST_APPEND(*paths, path);
    }
}

void privileges_seal_kernel(const struct policy *policy, const struct host_facts *facts,
                            struct oci_config *config)
{
    string_list settings = text_split("bus fs irq sys sysrq-trigger", " ");
    /* Boot parameters hold tokens, and symbols and modules show the kernel's addresses. */
    string_list secrets = text_split("cmdline bootconfig kallsyms modules keys sched_debug", " ");
    string_list *masked = &config->linux.masked_paths;
    /* Each mask slows a start, and a file's mode already stops every other user. */
    bool may_be_hosts_root = !facts->rootless && policy->privileges == PRIVILEGES_REDUCED;

    FOR_EACH(mount, config->mounts) {
        if (oci_mount_is_bind(mount))
            continue;
        if (text_equal(mount->type, "proc")) {
            add_paths(&config->linux.readonly_paths, mount->destination, settings);
            add_paths(masked, mount->destination, secrets);
            if (may_be_hosts_root)
                add_paths(masked, mount->destination, facts->proc_for_root);
        }
        if (!text_equal(mount->type, "sysfs"))
            continue;
        if (!text_listed(mount->options, "ro") || text_listed(mount->options, "rw"))
            LIST_APPEND(mount->options, "ro");
        if (may_be_hosts_root)
            add_paths(masked, mount->destination, text_split("kernel/slab", " "));
    }
}

void privileges_filter_annotations(struct oci_config *config)
{
    /* These only say when and how the unit stops. None lifts a limit or starts another unit. */
    static const struct word stop_related[] = {{"KillSignal", 0},          {"TimeoutStopUSec", 0},
                                               {"TimeoutStopSec", 0},      {"After", 0},
                                               {"DefaultDependencies", 0}, {0}};
    string_map kept = {0};

    FOR_EACH(annotation, config->annotations) {
        const char *property = text_after(annotation->key, "org.systemd.property.");

        if (!property || word_by_name(stop_related, property))
            LIST_APPEND(kept, *annotation);
    }
    config->annotations = kept;
}
