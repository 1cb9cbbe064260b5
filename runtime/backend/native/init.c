/* The launched process, from the clone until it is inside the container. workload.c takes over from
 * there. The order of the steps is what makes them safe. */
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "backend/native/keeper/launch.h"
#include "backend/native/workload.h"
#include "base/text.h"
#include "hooks/hooks.h"
#include "linux/lsm.h"
#include "linux/network.h"
#include "linux/sysctl.h"
#include "linux/terminal.h"
#include "linux/tuning.h"

enum { FAILURE_PATIENCE_MILLISECONDS = 5000 };

int init_wait(struct launch *launch)
{
    struct channel_message message;

    if (channel_receive(launch->channel, &message, NULL) < 0)
        return -1;
    if (message.kind != CHANNEL_PROCEED)
        return error_new("the runtime has gone");
    if (launch->rootfs)
        launch->container->state.init.pid = message.value;
    return 0;
}

static int tell(const struct launch *launch, enum channel_kind kind)
{
    return channel_send(launch->channel, kind, 0, NULL, -1);
}

static int become_undumpable(void)
{
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? error_errno("become non-dumpable") : 0;
}

/* Inside a user namespace, pipes of the host's root are no longer ours to give. */
static void give_pipes_to_mapped_user(const struct launch *launch)
{
    const int *relayed = launch->launched.supervisor.stdio;
    uint32_t uid;

    if (!oci_id_to_host(launch->container->config.linux.uid_mappings, launch->process->user.uid,
                        &uid))
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        stdio_give_pipe(relayed[fd] >= 0 ? relayed[fd] : fd, uid);
}

/* Before any fork, and while we still have the host's privileges. */
static int settle_on_host(struct launch *launch)
{
    const char *cpus = launch->rootfs ? NULL : launch->process->exec_cpu_affinity.final;
    const char *initial = launch->rootfs ? NULL : launch->process->exec_cpu_affinity.initial;

    fd_close(&launch->container->dir);
    if (cgroup_enter(&launch->entry) < 0 || (launch->entry.by_parent && init_wait(launch) < 0))
        return -1;
    cgroup_entry_close(&launch->entry);
    give_pipes_to_mapped_user(launch);
    if (rdt_join(&launch->container->state.rdt) < 0)
        return -1;
    if ((!text_empty(cpus) || text_empty(initial)) && tuning_set_affinity(cpus) < 0)
        return -1;
    if (tuning_set_oom_score(launch->proc, launch->process) < 0)
        return -1;
    return tuning_raise_limits(launch->process);
}

static int enter_namespaces(struct launch *launch, uint32_t made)
{
    const struct oci_config *config = &launch->container->config;
    const struct namespaces *namespaces = &launch->namespaces;
    uint32_t rest = namespaces->fresh & ~(made | CLONE_NEWUSER | CLONE_NEWNET);

    /* Id maps and time offsets are files of ours that only root could write were we non-dumpable.
     * No container sees us yet: only our children enter a pid namespace. */
    if (!(namespaces->fresh & (CLONE_NEWUSER | CLONE_NEWTIME)) && become_undumpable() < 0)
        return -1;
    if (namespaces_join(namespaces) < 0)
        return -1;
    /* The user namespace comes first, so that it owns the others. */
    if (namespaces->fresh & CLONE_NEWUSER &&
        (namespaces_make(launch->proc, config, CLONE_NEWUSER) < 0 ||
         tell(launch, CHANNEL_MAP_IDS) < 0 || init_wait(launch) < 0))
        return -1;
    if (namespaces_make(launch->proc, config, rest) < 0 || become_undumpable() < 0)
        return -1;
    if (namespaces->fresh & CLONE_NEWNET && network_make(&launch->networks) < 0)
        return -1;
    namespaces_close(&launch->namespaces);
    return (namespaces->fresh | namespaces->joined) & CLONE_NEWUSER ? credentials_become_root() : 0;
}

/* Only a child is in the pid and time namespaces. It becomes the runtime's own, as engines expect.
 */
static int fork_inside(struct launch *launch)
{
    const struct namespaces *namespaces = &launch->namespaces;
    pid_t pid = 0;

    if ((namespaces->fresh | namespaces->joined) & (CLONE_NEWPID | CLONE_NEWTIME)) {
        pid = process_clone(CLONE_PARENT, NULL);
        if (pid <= 0)
            return pid < 0 ? error_wrap("enter the pid namespace") : 0;
    }
    if (channel_send(launch->channel, CHANNEL_FORKED, pid, NULL, -1) < 0)
        return -1;
    if (pid > 0)
        _exit(0);
    return 0;
}

static int send_namespace(const struct launch *launch, enum channel_kind kind, uint32_t type)
{
    OWNED_FD int namespace = namespace_open_own(launch->proc, type);

    return namespace < 0 ? -1 : channel_send(launch->channel, kind, 0, NULL, namespace);
}

/* No engine looks for the host's network through the keeper, except that of a pod. So it can share
 * the inner one, where its /proc/1/net shows nothing of the host's and CRIU leaves the host alone.
 */
bool init_keeper_is_isolated(const struct launch *launch)
{
    return launch->rootfs && launch->plan->isolated && !launch->plan->in_pod &&
           !((launch->namespaces.fresh | launch->namespaces.joined) & CLONE_NEWNET);
}

static int become_keeper(const struct launch *launch, pid_t workload)
{
    bool own_users = (launch->namespaces.fresh | launch->namespaces.joined) & CLONE_NEWUSER;

    if (launch->rootfs &&
        ((own_users && send_namespace(launch, CHANNEL_USERS, CLONE_NEWUSER) < 0) ||
         (!init_keeper_is_isolated(launch) &&
          send_namespace(launch, CHANNEL_OUTER, CLONE_NEWNET) < 0)))
        return -1;
    return keeper_become(launch->launched.supervisor.keeper, workload, launch->channel);
}

static int enter_inner_network(struct launch *launch)
{
    if (launch->inner < 0 && network_make(&launch->networks) < 0)
        return -1;
    if (launch->inner >= 0 && setns(launch->inner, CLONE_NEWNET) < 0)
        return error_errno("join the sandbox's isolated network");
    fd_close(&launch->inner);
    return launch->rootfs ? send_namespace(launch, CHANNEL_INNER, CLONE_NEWNET) : 0;
}

/* The parent becomes the keeper. The child returns, with the supervisor's pipes for its stdio. */
static int split_off_keeper(struct launch *launch)
{
    struct supervisor_link *supervisor = &launch->launched.supervisor;

    if (init_keeper_is_isolated(launch) &&
        (send_namespace(launch, CHANNEL_OUTER, CLONE_NEWNET) < 0 ||
         enter_inner_network(launch) < 0))
        return -1;
    pid_t workload = keeper_fork();
    if (workload != 0)
        return workload < 0 ? -1 : become_keeper(launch, workload);
    keeper_pipes_close(&supervisor->keeper);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (supervisor->stdio[fd] >= 0 && dup2(supervisor->stdio[fd], fd) < 0)
            return error_errno("attach descriptor %d", fd);
    return launch->plan->isolated && !init_keeper_is_isolated(launch) ? enter_inner_network(launch)
                                                                      : 0;
}

static int ask_for_descriptor(struct launch *launch, enum channel_kind kind, int value,
                              const char *text)
{
    struct channel_message message;
    int fd;

    if (channel_send(launch->channel, kind, value, text, -1) < 0 ||
        channel_receive(launch->channel, &message, &fd) < 0)
        return -1;
    return fd < 0 ? error_new("the runtime has gone") : fd;
}

static int ask_to_open(void *launch, const char *path)
{
    return ask_for_descriptor(launch, CHANNEL_OPEN_PATH, 0, path);
}

static int ask_to_idmap(void *launch, size_t index)
{
    return ask_for_descriptor(launch, CHANNEL_IDMAP, (int)index, NULL);
}

static int take_terminal(const struct launch *launch, int root)
{
    struct terminal terminal;

    if (setsid() < 0)
        return error_errno("start a session");
    if (!launch->process->terminal)
        return 0;
    if (terminal_open(launch->proc, root, launch->process, &terminal) < 0 ||
        (launch->rootfs && rootfs_add_console(launch->rootfs, terminal.slave) < 0) ||
        channel_send(launch->channel, CHANNEL_TERMINAL, 0, NULL, terminal.master) < 0)
        return -1;
    return terminal_adopt(&terminal);
}

bool init_waits_when_mounted(const struct launch *launch)
{
    const struct oci_config *config = &launch->container->config;

    /* A terminal is a device, and can't be opened while the device rules are being written. */
    return config->hooks.prestart.count || config->hooks.create_runtime.count ||
           config->hooks.create_container.count || config->linux.net_devices.count ||
           launch->process->terminal;
}

static int run_create_hooks(struct launch *launch)
{
    oci_hook_list hooks = launch->container->config.hooks.create_container;

    if (tell(launch, CHANNEL_MOUNTED) < 0 ||
        (init_waits_when_mounted(launch) && init_wait(launch) < 0))
        return -1;
    if (hooks.count == 0)
        return 0;

    struct hook_context context = {
        json_format(container_oci_state(launch->container, STATUS_CREATED), false),
        launch->rootfs->root, environ};
    return hooks_run("createContainer", hooks, &context);
}

static int send_layer(const struct launch *launch)
{
    OWNED_FD int layer = fd_take(&launch->rootfs->layer);

    if (layer < 0 || !launch->plan->supervised)
        return 0;
    return channel_send(launch->channel, CHANNEL_LAYER, 0, NULL, layer);
}

static int build_container(struct launch *launch)
{
    const struct oci_config *config = &launch->container->config;
    struct rootfs *rootfs = launch->rootfs;

    rootfs->proc = launch->proc;
    rootfs->parent = (struct rootfs_parent){ask_to_open, ask_to_idmap, launch};
    if (namespaces_set_names(config) < 0 || rootfs_assemble(rootfs) < 0 || send_layer(launch) < 0 ||
        run_create_hooks(launch) < 0 || take_terminal(launch, rootfs->root) < 0 ||
        sysctl_apply(launch->proc, rootfs->root, config) < 0)
        return -1;
    return rootfs_enter(rootfs);
}

static int join_container(const struct launch *launch)
{
    const struct state *state = &launch->container->state;

    /* Joining a mount namespace moved us to its root. Without one, there is only a chroot. */
    if (state->mount_beneath_root.set && (chroot(state->rootfs) < 0 || chdir("/") < 0))
        return error_errno("chroot to %s", state->rootfs);

    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? error_errno("open the container's root") : take_terminal(launch, root);
}

static int join_keyring(const struct launch *launch)
{
    if (launch->container->state.no_new_keyring)
        return 0;
    return lsm_label_keys(launch->proc, launch->process) < 0 ? -1
                                                             : keyring_join(launch->container->id);
}

static int enter_container(struct launch *launch, uint32_t made)
{
    if (settle_on_host(launch) < 0 || enter_namespaces(launch, made) < 0 ||
        (!made && fork_inside(launch) < 0) ||
        (launch->plan->supervised && split_off_keeper(launch) < 0) || join_keyring(launch) < 0)
        return -1;
    /* The runtime has our final pid, and the limits are set. */
    if (init_wait(launch) < 0 ||
        (launch->rootfs ? build_container(launch) : join_container(launch)) < 0)
        return -1;
    /* From here on, our root and directory are no longer the keeper's. */
    if (launch->plan->supervised && unshare(CLONE_FS) < 0)
        return error_errno("part from the keeper");
    return 0;
}

void init_main(struct launch *launch, uint32_t made)
{
    if (enter_container(launch, made) == 0)
        workload_execute(launch);

    bool started = launch->channel < 0;
    channel_fail(started ? launch->report_fifo : launch->channel);
    /* Whoever hears of the failure ends us. Were we to exit first, it would count as a run. */
    fd_wait_readable(started ? launch->start_fifo : launch->channel, FAILURE_PATIENCE_MILLISECONDS);
    _exit(1);
}
