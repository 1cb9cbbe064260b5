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

static int tell(const struct init *init, enum init_message kind)
{
    return channel_send(init->channel, kind, 0, NULL, -1);
}

static int become_undumpable(void)
{
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? error_errno("become non-dumpable") : 0;
}

/* Inside a user namespace, pipes of the host's root are no longer ours to give. */
static void give_pipes_to_mapped_user(const struct init *init)
{
    const int *relayed = init->stdio;
    uint32_t uid;

    if (!oci_id_to_host(init->config->linux.uid_mappings, init->process->user.uid, &uid))
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        stdio_give_pipe(relayed[fd] >= 0 ? relayed[fd] : fd, uid);
}

/* Before any fork, and while we still have the host's privileges. */
static int settle_on_host(struct init *init)
{
    const char *cpus = init->kind == LAUNCH_EXEC ? init->process->exec_cpu_affinity.final : NULL;
    const char *initial =
        init->kind == LAUNCH_EXEC ? init->process->exec_cpu_affinity.initial : NULL;

    if (cgroup_enter(&init->entry) < 0 ||
        (init->entry.by_parent && init_wait(init, BARRIER_ATTACHED, NULL) < 0))
        return -1;
    cgroup_entry_close(&init->entry);
    give_pipes_to_mapped_user(init);
    if (rdt_join(init->rdt) < 0)
        return -1;
    if ((!text_empty(cpus) || text_empty(initial)) && tuning_set_affinity(cpus) < 0)
        return -1;
    if (tuning_set_oom_score(init->proc, init->process) < 0)
        return -1;
    return tuning_raise_limits(init->process);
}

static int enter_namespaces(struct init *init)
{
    const struct oci_config *config = init->config;
    const struct namespaces *namespaces = &init->namespaces;
    uint32_t rest = namespaces->fresh & ~(init->made | CLONE_NEWUSER | CLONE_NEWNET);

    /* Id maps and time offsets are files of ours that only root could write were we non-dumpable.
     * No container sees us yet: only our children enter a pid namespace. */
    if (!(namespaces->fresh & (CLONE_NEWUSER | CLONE_NEWTIME)) && become_undumpable() < 0)
        return -1;
    if (namespaces_join(namespaces) < 0)
        return -1;
    /* The user namespace comes first, so that it owns the others. */
    if (namespaces->fresh & CLONE_NEWUSER &&
        (namespaces_make(init->proc, config, CLONE_NEWUSER) < 0 || tell(init, INIT_MAP_IDS) < 0 ||
         init_wait(init, BARRIER_IDS_MAPPED, NULL) < 0))
        return -1;
    if (namespaces_make(init->proc, config, rest) < 0 || become_undumpable() < 0)
        return -1;
    if (namespaces->fresh & CLONE_NEWNET && network_make(&init->networks) < 0)
        return -1;
    namespaces_close(&init->namespaces);
    return (namespaces->fresh | namespaces->joined) & CLONE_NEWUSER ? credentials_become_root() : 0;
}

/* Only a child is in the pid and time namespaces. It becomes the runtime's own, as engines expect.
 */
static int fork_inside(struct init *init)
{
    const struct namespaces *namespaces = &init->namespaces;
    pid_t pid = 0;

    if ((namespaces->fresh | namespaces->joined) & (CLONE_NEWPID | CLONE_NEWTIME)) {
        pid = process_clone(CLONE_PARENT, NULL);
        if (pid <= 0)
            return pid < 0 ? error_wrap("enter the pid namespace") : 0;
    }
    if (channel_send(init->channel, INIT_FORKED, pid, NULL, -1) < 0)
        return -1;
    if (pid > 0)
        _exit(0);
    return 0;
}

static int send_namespace(const struct init *init, enum init_message kind, uint32_t type)
{
    OWNED_FD int namespace = namespace_open_own(init->proc, type);

    return namespace < 0 ? -1 : channel_send(init->channel, kind, 0, NULL, namespace);
}

static int enter_inner_network(struct init *init)
{
    if (init->inner < 0 && network_make(&init->networks) < 0)
        return -1;
    if (init->inner >= 0 && setns(init->inner, CLONE_NEWNET) < 0)
        return error_errno("join the sandbox's isolated network");
    fd_close(&init->inner);
    return init->kind == LAUNCH_CREATE ? send_namespace(init, INIT_INNER, CLONE_NEWNET) : 0;
}

static int send_outer_namespaces(const struct init *init)
{
    bool own_users = (init->namespaces.fresh | init->namespaces.joined) & CLONE_NEWUSER;

    if (own_users && send_namespace(init, INIT_USERS, CLONE_NEWUSER) < 0)
        return -1;
    return send_namespace(init, INIT_OUTER, CLONE_NEWNET);
}

/* The parent becomes the keeper. The child returns, with the supervisor's pipes for its stdio. */
static int split_off_keeper(struct init *init)
{
    if ((init->kind == LAUNCH_CREATE && send_outer_namespaces(init) < 0) ||
        (init->isolates_keeper && enter_inner_network(init) < 0))
        return -1;
    pid_t workload = keeper_fork();
    if (workload > 0 && init->without_command)
        workload = KEEPER_NO_WORKLOAD;
    if (workload != 0)
        return workload < 0 ? -1 : keeper_become(init->keeper, workload, init->channel);
    keeper_pipes_close(&init->keeper);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (init->stdio[fd] >= 0 && dup2(init->stdio[fd], fd) < 0)
            return error_errno("attach descriptor %d", fd);
    return init->plan->isolated && !init->isolates_keeper ? enter_inner_network(init) : 0;
}

static int ask_for_descriptor(struct init *init, enum init_message kind, int value,
                              const char *text, int given)
{
    int fd;

    if (channel_send(init->channel, kind, value, text, given) < 0 ||
        init_wait(init, BARRIER_DESCRIPTOR, &fd) < 0)
        return -1;
    return fd < 0 ? error_new("the runtime has gone") : fd;
}

static int ask_to_open(void *init, const char *path)
{
    return ask_for_descriptor(init, INIT_OPEN_PATH, 0, path, -1);
}

static int ask_to_idmap(void *init, size_t index, int clone)
{
    OWNED_FD int same = ask_for_descriptor(init, INIT_IDMAP, (int)index, NULL, clone);

    return same < 0 ? -1 : 0;
}

static int take_terminal(const struct init *init, int root)
{
    struct terminal terminal;

    if (setsid() < 0)
        return error_errno("start a session");
    if (!init->process->terminal)
        return 0;
    if (terminal_open(init->proc, root, init->process, &terminal) < 0 ||
        (init->kind == LAUNCH_CREATE && rootfs_add_console(init->rootfs, terminal.slave) < 0) ||
        channel_send(init->channel, INIT_TERMINAL, 0, NULL, terminal.master) < 0)
        return -1;
    return terminal_adopt(&terminal);
}

static int run_create_hooks(struct init *init)
{
    oci_hook_list hooks = init->config->hooks.create_container;

    if (tell(init, INIT_MOUNTED) < 0 ||
        (init->waits_for_hooks && init_wait(init, BARRIER_HOOKS_RAN, NULL) < 0))
        return -1;
    if (hooks.count == 0)
        return 0;

    struct hook_context context = {init_hook_state(init), init->rootfs->root, environ};
    return hooks_run("createContainer", hooks, &context);
}

static int send_layer(const struct init *init)
{
    OWNED_FD int layer = fd_take(&init->rootfs->layer);

    if (layer < 0 || !init->plan->supervised)
        return 0;
    return channel_send(init->channel, INIT_LAYER, 0, NULL, layer);
}

/* The keeper stays in the sandbox's root, where `cp` and the supervisor look for the files. */
static int leave_engine_root(struct init *init)
{
    if (init->engine.isolation)
        init->engine.root = rootfs_enter_from_engine();
    return init->engine.isolation && init->engine.root < 0 ? -1 : 0;
}

static int build_container(struct init *init)
{
    const struct oci_config *config = init->config;
    struct rootfs *rootfs = init->rootfs;

    rootfs->proc = init->proc;
    rootfs->parent = (struct rootfs_parent){ask_to_open, ask_to_idmap, init};
    if (namespaces_set_names(config) < 0 || rootfs_assemble(rootfs) < 0 || send_layer(init) < 0 ||
        run_create_hooks(init) < 0 || take_terminal(init, rootfs->root) < 0 ||
        sysctl_apply(init->proc, config) < 0)
        return -1;
    return rootfs_enter(rootfs) < 0 ? -1 : leave_engine_root(init);
}

static int join_container(struct init *init)
{
    if (leave_engine_root(init) < 0)
        return -1;
    /* Joining a mount namespace moved us to its root. Without one, there is only a chroot. */
    if (init->chroot && (chroot(init->chroot) < 0 || chdir("/") < 0))
        return error_errno("chroot to %s", init->chroot);

    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return root < 0 ? error_errno("open the container's root") : take_terminal(init, root);
}

static int join_keyring(const struct init *init)
{
    if (!init->keyring)
        return 0;
    return lsm_label_keys(init->proc, init->process) < 0 ? -1 : keyring_join(init->keyring);
}

static int enter_container(struct init *init)
{
    if (settle_on_host(init) < 0 || enter_namespaces(init) < 0 ||
        (!init->made && fork_inside(init) < 0) ||
        (init->plan->supervised && split_off_keeper(init) < 0) || join_keyring(init) < 0)
        return -1;
    if (init_wait(init, BARRIER_LIMITED, NULL) < 0 ||
        (init->kind == LAUNCH_CREATE ? build_container(init) : join_container(init)) < 0)
        return -1;
    /* From here on, our root and directory are no longer the keeper's. */
    if (init->plan->supervised && unshare(CLONE_FS) < 0)
        return error_errno("unshare the root and directory from the keeper");
    return 0;
}

void init_main(struct init *init)
{
    if (enter_container(init) == 0)
        workload_execute(init);

    bool started = init->channel < 0;
    channel_fail(started ? init->report_fifo : init->channel);
    /* The runtime kills us once it has told the supervisor, which would take an exit for a run. */
    fd_wait_readable(started ? init->start_fifo : init->channel, FAILURE_PATIENCE_MILLISECONDS);
    _exit(1);
}
