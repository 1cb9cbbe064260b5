/* `restore`: the back end whose processes CRIU brings back. */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "checkpoint/external.h"
#include "checkpoint/refusals.h"
#include "gateway/gateway.h"
#include "gateway/netns_helper.h"
#include "linux/lsm.h"
#include "linux/network.h"
#include "linux/sysctl.h"

struct restoring {
    struct launch *launch;
    const struct restore_options *options;
    struct criu_request request;
    struct metadata metadata;
    int outer;
    struct process_id root; /* the first process, once CRIU has made it */
};

/* CRIU would put the processes where they were, wherever the config now says that they belong. */
static int check_shape(const struct launch *launch, const struct shape *saved)
{
    bool two_networks = launch->plan->isolated && !launch_isolates_keeper(launch);

    if (saved->terminal != launch->process->terminal)
        return error_new("config.json: process.terminal must be %s, as it was at the checkpoint",
                         saved->terminal ? "true" : "false");
    if (saved->own_pids != !!(oci_new_namespaces(launch->config) & CLONE_NEWPID) ||
        saved->two_networks != two_networks)
        return error_new("config.json: the pid or network namespace is not as it was at the "
                         "checkpoint: use the config that was checkpointed");
    if (saved->ephemeral && !launch->rootfs->saved_layer && !volumes_last(launch->plan->volumes))
        return error_new("these images are a snapshot's, and lack its files: use `agentsbx fork`");
    return 0;
}

static int begin(struct restoring *restoring)
{
    const struct restore_options *options = restoring->options;
    const struct launch *launch = restoring->launch;

    if (metadata_read(options->images, &restoring->metadata) < 0 ||
        refusals_check_config(launch->config) < 0 ||
        check_shape(launch, &restoring->metadata.shape) < 0)
        return -1;
    if (criu_begin(&restoring->request, options->images, "restore.log", &options->settings) < 0)
        return -1;
    if ((!text_empty(options->lsm_profile) &&
         lazy_criu_set_lsm_profile(options->lsm_profile) < 0) ||
        (!text_empty(options->lsm_mount_context) &&
         lazy_criu_set_lsm_mount_context(options->lsm_mount_context) < 0))
        return error_new("libcriu is out of memory");
    return 0;
}

static int make_network(struct launch *launch)
{
    OWNED_FD int own = namespace_open_own(launch->proc, CLONE_NEWNET);

    if (own < 0)
        return -1;
    OWNED_FD int made =
        network_make(&launch->networks) < 0 ? -1 : namespace_open_own(launch->proc, CLONE_NEWNET);
    return setns(own, CLONE_NEWNET) < 0 ? error_errno("return to the host's network")
                                        : fd_take(&made);
}

static int open_outer_network(struct launch *launch)
{
    if (launch->namespaces.fresh & CLONE_NEWNET)
        return make_network(launch);
    if (launch->namespaces.joined & CLONE_NEWNET)
        return fd_take(namespaces_file(&launch->namespaces, CLONE_NEWNET));
    return namespace_open_own(launch->proc, CLONE_NEWNET);
}

static int make_networks(struct restoring *restoring)
{
    struct launch *launch = restoring->launch;
    const struct supervisor_link *supervisor = &launch->launched.supervisor;

    restoring->outer = open_outer_network(launch);
    if (restoring->outer < 0 ||
        (launch->plan->supervised && launch_give_network(launch, restoring->outer) < 0))
        return -1;
    if (!launch->plan->isolated)
        return 0;
    if (launch->inner < 0 && (launch->inner = make_network(launch)) < 0)
        return -1;
    return supervisor_give(supervisor, CONTROL_SET_INNER, launch->inner);
}

static int first_network(const struct restoring *restoring)
{
    return launch_isolates_keeper(restoring->launch) ? restoring->launch->inner : restoring->outer;
}

static int supply_namespaces(struct restoring *restoring)
{
    static const struct word joinable[] = {{"ipc", CLONE_NEWIPC}, {"uts", CLONE_NEWUTS}};
    struct launch *launch = restoring->launch;
    struct criu_request *request = &restoring->request;
    int pids = *namespaces_file(&launch->namespaces, CLONE_NEWPID);

    if (criu_inherit(request, first_network(restoring), CRIU_OUTER_NETWORK) < 0 ||
        (launch->inner >= 0 && criu_inherit(request, launch->inner, CRIU_INNER_NETWORK) < 0) ||
        (pids >= 0 && criu_inherit(request, pids, CRIU_SHARED_PIDS) < 0))
        return -1;
    FOR_EACH_IN_ARRAY(type, joinable) {
        int fd = *namespaces_file(&launch->namespaces, type->value);

        if (fd >= 0 && lazy_criu_join_ns_add(
                           type->name, arena_printf("/proc/%d/fd/%d", getpid(), fd), NULL) < 0)
            return error_new("libcriu cannot join the %s namespace", type->name);
    }
    return 0;
}

static int supply_the_rest(struct restoring *restoring)
{
    const struct launch *launch = restoring->launch;

    FOR_EACH(tree, launch->cgroup->trees)
        if (lazy_criu_add_cg_root(*tree->controllers ? tree->controllers : NULL,
                                  tree->path + strlen(tree->mount)) < 0)
            return error_new("libcriu is out of memory");
    if (mounts_supply(launch, &restoring->metadata) < 0)
        return -1;
    return streams_supply(launch, &restoring->metadata, &restoring->request);
}

/* CRIU restores those of the other namespaces, which don't exist yet. */
static int set_network_sysctls(const struct launch *launch)
{
    const struct oci_config *config = launch->config;
    struct oci_config network_only = {0};

    FOR_EACH(setting, config->linux.sysctl)
        if (oci_sysctl_namespace(setting->key) == CLONE_NEWNET)
            LIST_APPEND(network_only.linux.sysctl, *setting);
    return sysctl_apply(launch->proc, &network_only);
}

/* Sockets that led to the last gateway need their address and route, if only to learn of its end.
 */
static int prepare_for_gateway(const struct launch *launch)
{
    return launch->plan->isolated && gateway_wanted(launch->policy) ? netns_helper_lay_routes() : 0;
}

static int join_network(int namespace)
{
    return setns(namespace, CLONE_NEWNET) < 0 ? error_errno("join the container's network") : 0;
}

/* In CRIU's process, whose keyring and no_new_privs the restored ones inherit. */
static int prepare(void *context)
{
    const struct restoring *restoring = context;
    const struct launch *launch = restoring->launch;

    if (join_network(launch->inner >= 0 ? launch->inner : restoring->outer) < 0 ||
        set_network_sysctls(launch) < 0 || prepare_for_gateway(launch) < 0 ||
        mounts_stage(launch, &restoring->metadata) < 0 ||
        join_network(first_network(restoring)) < 0)
        return -1;
    if (launch->rootfs->layer >= 0 &&
        supervisor_give(&launch->launched.supervisor, CONTROL_SET_LAYER, launch->rootfs->layer) < 0)
        return -1;
    /* CRIU 3.17 does not save this one. */
    if (launch->process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    return launch->own_keyring ? keyring_join(launch->id) : 0;
}

static int before_pivot(struct restoring *restoring, pid_t root)
{
    const struct launch_events *events = &restoring->launch->events;

    restoring->launch->launched.pid = root;
    if (process_identify(root, &restoring->root) < 0 || events->spawned(events->context) < 0)
        return -1;
    return events->mounted(events->context);
}

static int take_terminal(struct launch *launch)
{
    OWNED_FD int master = lazy_criu_get_orphan_pts_master_fd();

    return launch_give_terminal(launch, &master);
}

static int hand_over(struct launch *launch)
{
    const struct keeper_message ready = {.kind = KEEPER_READY};
    const struct supervisor_link *supervisor = &launch->launched.supervisor;
    bool supervised = launch->plan->supervised;

    /* The keeper sent KEEPER_READY to its first supervisor, and will not send it again. */
    if ((supervised && fd_write_all(supervisor->keeper.reports, &ready, sizeof(ready)) < 0) ||
        launch_hand_over(launch) < 0 || launch_inform_engine(launch) < 0 ||
        launch->events.ready(launch->events.context) < 0)
        return -1;
    return supervised
               ? supervisor_ask((struct supervisor_address){launch->state_dir, supervisor->id},
                                CONTROL(CONTROL_START), NULL)
               : 0;
}

/* The last stage at which a failure ends the processes before they have run. The limits come only
 * now, since CRIU and its helpers are in the cgroup too. */
static int confine(struct launch *launch)
{
    const struct oci_resources *resources = &launch->config->linux.resources;

    if (mounts_finish(launch) < 0 || cgroup_apply(launch->cgroup, resources) < 0 ||
        cgroup_restrict_devices(launch->cgroup, resources) < 0 || hand_over(launch) < 0)
        return -1;
    if (unlinkat(launch->state_dir, START_FIFO, 0) < 0)
        return error_errno("mark %s as running", launch->state_path);
    return 0;
}

static int on_stage(void *context, const char *stage, pid_t root)
{
    struct launch *launch = ((struct restoring *)context)->launch;

    if (text_equal(stage, "setup-namespaces"))
        return before_pivot(context, root);
    if (text_equal(stage, "orphan-pts-master"))
        return take_terminal(launch);
    return text_equal(stage, "post-restore") ? confine(launch) : 0;
}

/* The first process is CRIU's child, and must become ours when CRIU exits. */
static int restore(struct restoring *restoring)
{
    int was_subreaper = 0;

    if (prctl(PR_GET_CHILD_SUBREAPER, &was_subreaper, 0, 0, 0) < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        return error_errno("become a subreaper");
    int result = criu_perform(&restoring->request, lazy_criu_restore);
    prctl(PR_SET_CHILD_SUBREAPER, was_subreaper, 0, 0, 0);
    return result;
}

static int (*const steps[])(struct restoring *) = {
    begin, make_networks, supply_namespaces, supply_the_rest, restore,
};

struct criu_backend {
    struct backend backend;
    const struct restore_options *options;
};

static int spawn(const struct backend *backend, struct launch *launch)
{
    struct restoring restoring = {launch, ((const struct criu_backend *)backend)->options,
                                  .outer = -1};
    int result = 0;

    restoring.request = (struct criu_request){.cgroup = launch->cgroup,
                                              .own_mounts = true,
                                              .prepare = prepare,
                                              .on_stage = on_stage,
                                              .context = &restoring,
                                              .work = -1};
    for (size_t i = 0; i < ARRAY_SIZE(steps) && result >= 0; i++)
        result = steps[i](&restoring);
    criu_end(&restoring.request);
    launch_close_given(launch);
    fd_close(&restoring.outer);
    namespaces_close(&launch->namespaces);

    /* After a failure CRIU may have reaped it, and its pid may be another's. */
    struct error cause = error_save();
    OWNED_FD int root = result < 0 ? process_open(restoring.root) : -1;
    if (result < 0 && root < 0)
        launch->launched.pid = 0;
    error_restore(&cause);
    return result;
}

int checkpoint_prepare_restore(const struct restore_options *options, struct create_options *create)
{
    struct metadata metadata;

    if (metadata_read(options->images, &metadata) < 0 || criu_find() < 0)
        return -1;
    create->policy = metadata.policy;
    create->budget = metadata.budget;
    create->volumes.writable_tmp = metadata.scratch;
    create->backend = arena_copy(&(struct criu_backend){{spawn, .starts_running = true}, options},
                                 sizeof(struct criu_backend));
    if (metadata.files)
        create->saved_layer = files_open(options->images);
    return metadata.files && !create->saved_layer ? -1 : 0;
}
