/* `create`: decode, validate, apply the policy, act. Each resource is recorded before it is made,
 * so that `delete` can undo a `create` that was killed. */
#include <sched.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/host_facts.h"
#include "backend/isolation.h"
#include "backend/stream_names.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "container/credentials.h"
#include "container/lifecycle.h"
#include "container/private_paths.h"
#include "container/secrets.h"
#include "container/shared_netns.h"
#include "container/systemd.h"
#include "gateway/gateway.h"
#include "linux/activation.h"
#include "linux/network.h"
#include "linux/sysctl.h"

struct creation {
    struct container *container;
    const struct bundle *bundle;
    const struct create_options *options;
    struct policy *policy; /* these two are in the container's stored plan */
    struct plan *plan;
    struct rootfs rootfs;
    struct launch launch;
    int shared_netns_lock;
};

static int describe(struct creation *creation)
{
    struct container *container = creation->container;
    struct oci_config *config = &container->config;
    static struct oci_process no_process = {.cwd = "/"};

    *config = creation->bundle->config;
    config->process = config->process ?: &no_process;
    config->process->env = activation_announce(config->process->env);
    container->state = (struct state){
        .version = STATE_VERSION,
        .id = container->id,
        .bundle = creation->bundle->path,
        .rootfs = config->root.path,
        .created = creation->options->created ?: clock_format(clock_wall(), 9),
        .records = container->runtime->records,
        .annotations = config->annotations,
        .own_pids = oci_new_namespaces(config) & CLONE_NEWPID,
        .no_new_keyring = creation->options->no_new_keyring,
        .no_pivot = creation->options->no_pivot,
        .own_bundle = text_equal(creation->bundle->path, container->path),
        .origin = creation->options->origin,
    };
    return namespaces_open(config, &creation->launch.namespaces);
}

static int load_policy(struct creation *creation)
{
    const struct container *container = creation->container;
    bool with_memory = container_backend(creation->options)->starts_running;

    if (!creation->options->policy)
        return policy_resolve(&container->runtime->policy, &container->config, creation->policy);
    if (policy_load(creation->options->policy, creation->policy) < 0)
        return -1;
    return container_tighten(container, with_memory ? MOMENT_MEMORY : MOMENT_FILES,
                             creation->policy);
}

static int share_network(struct creation *creation)
{
    const struct container *container = creation->container;
    int outer = *namespaces_file(&creation->launch.namespaces, CLONE_NEWNET);

    if (creation->policy->level == LEVEL_OFF || outer < 0)
        return 0;
    creation->shared_netns_lock = shared_netns_join(container, outer);
    if (creation->shared_netns_lock < 0)
        return -1;
    int found = shared_netns_adopt(container, outer, creation->policy, &creation->launch.inner);
    creation->container->stored.joined_network = found > 0;
    return found;
}

static int prefetch_networks(struct creation *creation)
{
    struct launch *launch = &creation->launch;
    const struct policy *policy = creation->policy;
    bool outer = launch->namespaces.fresh & CLONE_NEWNET;
    bool inner =
        policy->level != LEVEL_OFF && policy->network == NETWORK_ISOLATED && launch->inner < 0;

    /* A user namespace must own them, so they cannot be made before it. */
    if (!((launch->namespaces.fresh | launch->namespaces.joined) & CLONE_NEWUSER))
        netns_prefetch_start(&launch->networks, outer + inner);
    return 0;
}

static int plan_cgroup(struct creation *creation)
{
    struct container *container = creation->container;
    const struct cgroup_request request = {.id = container->id,
                                           .path = container->config.linux.cgroups_path,
                                           .systemd = container->runtime->systemd_cgroup,
                                           .rootless = container->runtime->rootless};

    if (rdt_plan(container->config.linux.intel_rdt, container->id, &container->state.rdt) < 0)
        return -1;
    return cgroup_plan(&request, &container->state.cgroup);
}

/* One with a stored policy may replace a sandbox whose gateway still has the ports. */
static bool starts_at_once(const struct creation *creation)
{
    return creation->container->state.own_bundle && !creation->options->policy;
}

static int apply_policy(struct creation *creation)
{
    struct oci_config *config = &creation->container->config;
    struct state *state = &creation->container->state;
    struct stored_plan *stored = &creation->container->stored;
    bool persistent = creation->options->volumes.lasting;

    /* A fork of a persistent sandbox has its policy, but does not sleep. */
    if ((persistent || !creation->options->policy) &&
        policy_settle_idle(creation->policy, persistent) < 0)
        return -1;
    if (creation->options->volumes.ephemeral_root)
        config->root.readonly = false;
    if (creation->policy->level != LEVEL_OFF &&
        host_facts_gather(config, &state->cgroup, &stored->facts) < 0)
        return -1;
    stored->facts.made_by_try = state->own_bundle;
    if (policy_apply(creation->policy, &stored->facts, config, creation->plan) < 0 ||
        (creation->plan->isolated &&
         gateway_check_policy(creation->policy, starts_at_once(creation)) < 0) ||
        (creation->plan->supervised && private_paths_hide(creation->container) < 0) ||
        isolation_apply(creation->policy, &stored->facts, config, creation->plan) < 0)
        return -1;
    creation->plan->volumes = volumes_plan(creation->policy, config, &creation->options->volumes);
    stored->volumes = creation->options->volumes;
    stored->process = *config->process;
    state->has_guest = creation->plan->engine.has_guest;
    state->scratch = volume_find(creation->plan->volumes, VOLUME_SCRATCH) ||
                     (creation->options->volumes.writable_tmp && creation->plan->volumes.count);
    state->cgroup.annotations = config->annotations;
    creation->launch.process = config->process;
    return notify_add(creation->container);
}

static int plan_credentials(struct creation *creation)
{
    return credentials_prepare(creation->container, creation->options);
}

/* By the names that the host's own /sys/fs/cgroup has. */
static string_map cgroup_folders(const struct cgroup *cgroup)
{
    string_map folders = {0};

    FOR_EACH(tree, cgroup->trees)
        LIST_APPEND(folders, (struct pair){cgroup->layout == CGROUP_V2 ? "" : basename(tree->mount),
                                           tree->path});
    return folders;
}

static int plan_root(struct creation *creation)
{
    struct container *container = creation->container;
    const struct namespaces *namespaces = &creation->launch.namespaces;
    uint32_t own = namespaces->fresh | namespaces->joined;
    const struct isolation *isolation = isolation_of(creation->policy->isolation);
    const struct engine_needs *engine = &creation->plan->engine;
    struct rootfs *rootfs = &creation->rootfs;

    if (sysctl_check(&container->config, own | (creation->plan->isolated ? CLONE_NEWNET : 0)) < 0 ||
        rootfs_plan(&container->config, rootfs) < 0)
        return -1;
    rootfs->cgroups = cgroup_folders(&container->state.cgroup);
    rootfs->own_namespace = own & CLONE_NEWNS;
    rootfs->no_pivot = creation->options->no_pivot;
    rootfs->pinned = creation->plan->pinned;
    rootfs->volumes = creation->plan->volumes;
    rootfs->saved_layer = creation->options->saved_layer;
    rootfs->needs_tmp = creation->options->volumes.writable_tmp;
    if (isolation && rootfs->no_pivot)
        return error_new("isolation=%s needs pivot_root: drop --no-pivot", isolation->name);
    if (isolation)
        rootfs->engine = arena_copy(
            &(struct rootfs_engine){engine->files, isolation->bare_root, engine->makes_namespaces},
            sizeof(*rootfs->engine));
    if (rootfs->own_namespace)
        return 0;
    container->state.mount_beneath_root.set = true;
    return rootfs_mount_id(container->state.rootfs, &container->state.mount_beneath_root.value);
}

static int check(struct creation *creation)
{
    if (container_backend(creation->options)->starts_running &&
        isolation_check_command(creation->policy, "restore") < 0)
        return -1;
    container_fill_launch(creation->container, &creation->launch);
    return launch_check(&creation->launch);
}

static int open_backing(struct creation *creation)
{
    return backing_open(creation->plan->volumes, creation->options->saved_layer,
                        &creation->rootfs.backing);
}

static int make_fifo(const struct container *container, const char *name)
{
    /* Open for both reading and writing, so that the open never blocks. */
    int fifo = mkfifoat(container->dir, name, 0600) < 0
                   ? -1
                   : openat(container->dir, name, O_RDWR | O_CLOEXEC);

    return fifo < 0 ? error_errno("make %s/%s", container->path, name) : fifo;
}

static int record(struct creation *creation)
{
    const struct container *container = creation->container;
    struct launch *launch = &creation->launch;

    if (credentials_save_config(container, creation->bundle) < 0 ||
        stored_plan_save(container->dir, &container->stored) < 0 ||
        state_save(container->dir, &container->state) < 0 ||
        state_keep_for_undo(container->dir) < 0)
        return error_wrap("%s", container->path);
    if (container->stored.volumes.lasting &&
        secrets_keep_in(container->stored.volumes.lasting, container->dir) < 0)
        return -1;
    launch->start_fifo = make_fifo(container, START_FIFO);
    launch->report_fifo = launch->start_fifo < 0 ? -1 : make_fifo(container, REPORT_FIFO);
    return launch->report_fifo;
}

static int supervise(struct creation *creation)
{
    const struct create_options *options = creation->options;
    struct state *state = &creation->container->state;
    struct launch *launch = &creation->launch;
    struct supervisor_job job = container_job(creation->container);

    job.has_sleeper = options->volumes.lasting && options->launch.detach;
    job.first_in_network = !creation->container->stored.joined_network;
    job.is_try = creation->container->state.own_bundle;
    job.starts_at_once = starts_at_once(creation);
    if ((options->budget && schema_decode(&budget_schema, options->budget, &job.budget) < 0) ||
        launch_supervisor(launch, job) < 0)
        return -1;
    state->supervisor = launch->launched.supervisor.id;
    state->streams = stream_names(launch);
    return rdt_create(&state->rdt, creation->container->config.linux.intel_rdt);
}

static int on_spawned(void *context)
{
    struct creation *creation = context;
    struct container *container = creation->container;

    if (process_identify(creation->launch.launched.pid, &container->state.init) < 0)
        return -1;
    return state_save(container->dir, &container->state);
}

static int on_network(void *context, int outer)
{
    struct creation *creation = context;

    if (!(creation->launch.namespaces.fresh & CLONE_NEWNET))
        return 0;
    creation->shared_netns_lock = shared_netns_join(creation->container, outer);
    return creation->shared_netns_lock < 0 ? -1 : 0;
}

static int on_mounted(void *context)
{
    const struct creation *creation = context;
    const struct container *container = creation->container;
    const struct oci_config *config = &container->config;
    const struct create_options *options = creation->options;

    if ((options->before_hooks && options->before_hooks(options->context) < 0) ||
        network_move_devices(config, container->state.init.pid) < 0 ||
        container_run_hooks(container, "prestart", config->hooks.prestart, STATUS_CREATED) < 0)
        return -1;
    return container_run_hooks(container, "createRuntime", config->hooks.create_runtime,
                               STATUS_CREATED);
}

static int on_ready(void *context)
{
    const struct create_options *options = ((struct creation *)context)->options;

    return options->when_ready ? options->when_ready(options->context) : 0;
}

static int spawn(struct creation *creation)
{
    const struct backend *backend = container_backend(creation->options);

    creation->launch.events =
        (struct launch_events){on_spawned, on_network, on_mounted, on_ready, creation};
    return backend->spawn(backend, &creation->launch);
}

static int (*const steps[])(struct creation *) = {
    describe,    load_policy,  share_network,    prefetch_networks,
    plan_cgroup, apply_policy, plan_credentials, plan_root,
    check,       open_backing, record,           supervise,
    spawn,
};

int container_create(struct container *container, const struct bundle *bundle,
                     const struct create_options *options, struct launched *launched)
{
    struct creation creation = {container,
                                bundle,
                                options,
                                &container->stored.policy,
                                &container->stored.plan,
                                .shared_netns_lock = -1,
                                .rootfs.backing = {BACKING_EMPTY}};
    int result = 0;

    creation.launch = (struct launch){LAUNCH_EMPTY,
                                      .kind = LAUNCH_CREATE,
                                      .options = &options->launch,
                                      .policy = creation.policy,
                                      .plan = creation.plan,
                                      .cgroup = &container->state.cgroup,
                                      .rootfs = &creation.rootfs};
    for (size_t i = 0; i < ARRAY_SIZE(steps) && result >= 0; i++)
        result = steps[i](&creation);
    if (backing_close(&creation.rootfs.backing, result >= 0) < 0)
        result = -1;
    netns_prefetch_close(&creation.launch.networks);
    flock(creation.shared_netns_lock, LOCK_UN);
    fd_close(&creation.shared_netns_lock);
    fd_close(&creation.launch.inner);
    if (result >= 0) {
        *launched = creation.launch.launched;
        return 0;
    }
    launch_abort(&creation.launch);
    /* Skip the poststop hooks: no process was ever started. */
    if (!creation.launch.launched.pid)
        container->config.hooks.poststop.count = 0;
    return container_discard(container);
}
