/* `rollback`. The old sandbox ends only once the new one runs, or needs what the old one holds. */
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "container/replace.h"
#include "container/secrets.h"
#include "files/draft/draft.h"
#include "files/snapshot/restore.h"
#include "policy/update.h"

#define CGROUP_SUFFIX ".rollback"

static int check_descent(const struct container *container, const struct manifest *manifest)
{
    if (text_equal(manifest->sandbox, container->id) ||
        text_equal(manifest->origin, container->state.origin ?: container->id))
        return 0;
    return error_new("it is of %s, which is no relative of %s: use fork", manifest->sandbox,
                     container->id);
}

/* The old one's is in use, so a config's own path gains a suffix, or loses it again. */
static const char *other_cgroup(const char *path)
{
    if (text_empty(path))
        return NULL;
    if (text_ends_with(path, CGROUP_SUFFIX))
        return arena_copy(path, strlen(path) - strlen(CGROUP_SUFFIX));
    return arena_printf("%s" CGROUP_SUFFIX, path);
}

struct rolling_back {
    struct replacement replacement;
    const struct snapshot_restore_options *options;
};

/* A poststop hook could undo what the new one's hooks do for the same id, and a network device
 * is one container's at a time. */
static int before_hooks(void *context)
{
    struct replacement *replacement = &((struct rolling_back *)context)->replacement;
    const struct oci_config *old = &replacement->old->config;

    return old->hooks.poststop.count || old->linux.net_devices.count ? replace_commit(replacement)
                                                                     : 0;
}

/* The gateway is about to listen on the old one's ports, and lasting files to take their place. */
static int when_ready(void *context)
{
    struct rolling_back *rolling = context;
    struct replacement *replacement = &rolling->replacement;
    const struct stored_plan *stored = &replacement->fresh->stored;

    if ((stored->policy.ingress.count || volumes_last(stored->plan.volumes)) &&
        replace_commit(replacement) < 0)
        return -1;
    return stored->volumes.lasting ? rolling->options->keep_persistent(replacement->fresh) : 0;
}

/* A network that was cut since the snapshot must not come back with the files. */
static int keep_updates(const struct container *old, struct create_options *create)
{
    struct policy policy;

    if (policy_load(create->policy, &policy) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(id, update_keys)
        policy_carry_update(&old->stored.policy, *id, &policy);
    create->policy = policy_save(&policy);
    return 0;
}

static int continue_from(const struct container *old, struct restore *restore)
{
    if (keep_updates(old, &restore->run.create) < 0)
        return -1;
    /* Whoever reads and writes the sandbox's streams goes on doing so, if it still has them. */
    supervisor_ask(container_supervisor(old), CONTROL(CONTROL_STDIO), restore->stdio);
    restore->cgroups_path = other_cgroup(old->config.linux.cgroups_path);
    restore->runtime.systemd_cgroup = old->state.cgroup.unit;
    restore->runtime.records = old->state.records ?: restore->runtime.records;
    restore->run.create.created = old->state.created;
    restore->run.create.volumes.lasting = old->stored.volumes.lasting;
    return detached_open(&restore->options->files, restore->stdio);
}

static int roll_back(struct restore *restore)
{
    const struct snapshot_restore_options *options = restore->options;
    struct create_options *create = &restore->run.create;
    struct rolling_back rolling = {.options = options};
    struct replacement *replacement = &rolling.replacement;
    struct container old, fresh;

    if (restore_open(restore) < 0 ||
        snapshot_open_container(&restore->runtime, options->id, &old) < 0 ||
        check_descent(&old, &restore->snapshot.manifest) < 0 || continue_from(&old, restore) < 0)
        return -1;
    if (draft_prepare(options->id, &restore->config, DRAFT_REPLACE, &create->volumes) < 0 ||
        replace_begin(replacement, &old, &fresh) < 0)
        return -1;
    create->before_hooks = before_hooks;
    create->when_ready = when_ready;
    create->context = &rolling;

    /* An Intel RDT group is named after the id, so the two cannot exist side by side. */
    bool failed = secrets_carry(old.dir, fresh.dir) < 0 ||
                  (old.state.rdt.group && replace_commit(replacement) < 0) ||
                  restore_start(restore, &fresh) < 0 || replace_commit(replacement) < 0;
    bool ended = replace_is_committed(replacement);
    replace_end(replacement);
    if (failed && ended)
        return error_wrap("%s is ended, and `agentsbx fork %s %s` tries again to start it",
                          options->id, options->name, options->id);
    return failed ? error_wrap("%s is left as it was", options->id) : 0;
}

int snapshot_roll_back(const struct runtime *runtime,
                       const struct snapshot_restore_options *options)
{
    return restore_with(runtime, options, roll_back);
}
