/* The native back end, on the runtime's side of the fork. init.c is the process's side. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/native/init.h"
#include "base/text.h"
#include "linux/idmap.h"
#include "linux/tuning.h"

struct launcher {
    struct launch *launch;
    int channel, pidfd;
};

enum launch_phase { ENTERING, BUILDING, CONFINING, EXECUTING };

#define BIT(kind) (1U << (kind))
/* The forked child may send these before its parent's INIT_FORKED, or after. */
#define NAMESPACES (BIT(INIT_USERS) | BIT(INIT_OUTER) | BIT(INIT_INNER))
#define DESCRIPTORS (BIT(INIT_OPEN_PATH) | BIT(INIT_IDMAP))

/* The message that ends each phase, and the others that it allows. An exec's process shares a pid
 * namespace with the workload, so it may ask for nothing. */
static const struct {
    const char *name;
    uint32_t last, in_create, in_exec;
} phases[] = {
    [ENTERING] = {"entering", INIT_FORKED, BIT(INIT_MAP_IDS) | NAMESPACES, 0},
    [BUILDING] = {"building", INIT_MOUNTED, NAMESPACES | DESCRIPTORS | BIT(INIT_LAYER), 0},
    [CONFINING] = {"confining", INIT_READY,
                   BIT(INIT_OPEN_PATH) | BIT(INIT_TERMINAL) | BIT(INIT_LISTENER),
                   BIT(INIT_TERMINAL) | BIT(INIT_LISTENER)},
    [EXECUTING] = {"executing", CHANNEL_CLOSED, 0, 0},
};

static int release_with(const struct launcher *launcher, enum barrier barrier, int fd)
{
    struct channel_message last;
    OWNED_FD int unused = -1;

    if (channel_send(launcher->channel, barrier, launcher->launch->launched.pid, NULL, fd) == 0)
        return 0;
    /* If the process has gone, its own error says more than a broken pipe does. */
    if (error_number() == EPIPE || error_number() == ECONNRESET)
        channel_receive(launcher->channel, &last, &unused);
    return -1;
}

static int release(const struct launcher *launcher, enum barrier barrier)
{
    return release_with(launcher, barrier, -1);
}

/* The process reports a failure, since it knows what the descriptor was for. */
static int answer_with(const struct launcher *launcher, int result)
{
    OWNED_FD int fd = result;

    if (fd >= 0)
        return release_with(launcher, BARRIER_DESCRIPTOR, fd);
    channel_fail(launcher->channel);
    return 0;
}

static int follow(struct launcher *launcher, pid_t pid)
{
    launcher->launch->launched.pid = pid;
    fd_close(&launcher->pidfd);
    launcher->pidfd = process_pidfd(pid);
    return launcher->pidfd < 0 ? -1 : 0;
}

static int follow_fork(struct launcher *launcher, pid_t child)
{
    pid_t first = launcher->launch->launched.pid;
    int status;

    if (child == 0)
        return 0;
    return follow(launcher, child) < 0 ? -1 : process_reap(first, &status);
}

static int died(void)
{
    return error_new("the container's process died during set-up: check its memory limit and "
                     "seccomp profile");
}

static int serve_one(struct launcher *launcher, const struct channel_message *message, int *fd)
{
    struct launch *launch = launcher->launch;
    const struct oci_linux *linux = &launch->config->linux;
    const struct supervisor_link *supervisor = &launch->launched.supervisor;
    pid_t pid = launch->launched.pid;

    switch (message->kind) {
    case INIT_MAP_IDS:
        if (idmap_write(pid, linux->uid_mappings, linux->gid_mappings) < 0)
            return error_wrap("linux");
        return release(launcher, BARRIER_IDS_MAPPED);
    case INIT_FORKED:
        return follow_fork(launcher, message->value);
    case INIT_USERS:
        return supervisor_give(supervisor, CONTROL_SET_USERS, *fd);
    case INIT_OUTER:
        return launch_give_network(launch, *fd);
    case INIT_INNER:
        return supervisor_give(supervisor, CONTROL_SET_INNER, *fd);
    case INIT_LAYER:
        return supervisor_give(supervisor, CONTROL_SET_LAYER, *fd);
    case INIT_OPEN_PATH:
        return answer_with(launcher, rootfs_open_for(pid, message->text));
    case INIT_IDMAP:
        return answer_with(launcher,
                           rootfs_idmap_for(pid, launch->rootfs, (size_t)message->value, *fd)
                               ?: fd_take(fd));
    case INIT_TERMINAL:
        return launch_give_terminal(launch, fd);
    case INIT_LISTENER:
        return message->value ? supervisor_give(supervisor, CONTROL_SET_LISTENER, *fd)
                              : launch_give_listener(launch, *fd);
    default:
        return 0;
    }
}

/* The channel alone may not show a death, since a child that waits for us holds it open too. */
static int await_message(const struct launcher *launcher)
{
    struct pollfd watched[] = {{launcher->channel, POLLIN, 0}, {launcher->pidfd, POLLIN, 0}};

    if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
        return error_errno("wait for the container's process");
    /* Its error may have come between poll's look at the channel and its look at the pidfd. */
    int spoke = watched[0].revents ?: fd_wait_readable(launcher->channel, 0);
    return spoke ?: died();
}

static int serve(struct launcher *launcher, enum launch_phase phase)
{
    bool creating = launcher->launch->kind == LAUNCH_CREATE;
    uint32_t last = phases[phase].last;
    uint32_t allowed = BIT(last) | (creating ? phases[phase].in_create : phases[phase].in_exec);
    struct channel_message message;

    do {
        OWNED_FD int fd = -1;

        if ((phase != EXECUTING && await_message(launcher) < 0) ||
            channel_receive(launcher->channel, &message, &fd) < 0)
            return -1;
        if (message.kind == CHANNEL_CLOSED && phase != EXECUTING)
            return died();
        if (message.kind > CHANNEL_CLOSED || !(allowed & BIT(message.kind)))
            return error_new("the container's process sent message %u while %s", message.kind,
                             phases[phase].name);
        if (serve_one(launcher, &message, &fd) < 0)
            return -1;
    } while (message.kind != last);
    return 0;
}

/* A terminal is a device, and can't be opened while the device rules are being written. */
static bool waits_for_hooks(const struct launch *launch)
{
    const struct oci_config *config = launch->config;

    return config->hooks.prestart.count || config->hooks.create_runtime.count ||
           config->hooks.create_container.count || config->linux.net_devices.count ||
           launch->process->terminal;
}

/* With no user or time namespace to set up first, the first process can be PID 1 itself. */
static uint32_t made_by_clone(const struct namespaces *namespaces)
{
    if ((namespaces->fresh | namespaces->joined) & (CLONE_NEWUSER | CLONE_NEWTIME))
        return 0;
    return namespaces->fresh & CLONE_NEWPID;
}

/* It runs after the supervisor's fork, so that the supervisor has none of libseccomp's memory. */
static int describe_init(const struct launch *launch, struct init *init)
{
    const struct supervisor_link *supervisor = &launch->launched.supervisor;

    *init = (struct init){
        .kind = launch->kind,
        .config = launch->config,
        .process = launch->process,
        .plan = launch->plan,
        .rdt = launch->rdt,
        .oci_state = launch->oci_state,
        .keyring = launch->own_keyring ? launch->id : NULL,
        .chroot = launch->chroot,
        .rootfs = launch->rootfs,
        .capabilities = launch->capabilities,
        .without_command =
            launch->options->without_command ||
            (launch->kind == LAUNCH_CREATE && launch->plan->supervised &&
             launch->process->args.count && text_equal(launch->process->args.items[0], NO_COMMAND)),
        .home_in_tmp = launch->home_in_tmp,
        .isolates_keeper = launch_isolates_keeper(launch),
        .waits_for_hooks = waits_for_hooks(launch),
        .made = made_by_clone(&launch->namespaces),
        .namespaces = launch->namespaces,
        .networks = launch->networks,
        .keeper = supervisor->keeper,
        .stdio = {supervisor->stdio[0], supervisor->stdio[1], supervisor->stdio[2]},
        .extra_fds = launch->options->extra_fds,
        .inner = launch->inner,
        .proc = launch->proc,
        .start_fifo = launch->start_fifo,
        .report_fifo = launch->report_fifo,
    };
    if (seccomp_program_prepare(launch->plan->filter, launch->seccomp_cache, &init->own_filter) < 0)
        return -1;
    if (seccomp_program_prepare(launch->config->linux.seccomp, launch->seccomp_cache,
                                &init->config_filter) < 0)
        return -1;
    return engine_describe(launch, init);
}

static int open_cgroup(const struct launch *launch, struct cgroup_entry *entry)
{
    const char *cpus = launch->process->exec_cpu_affinity.initial;

    if ((launch->cgroup_exists ? cgroup_entry_open(launch->cgroup, launch->cgroup_standby, entry)
                               : cgroup_create(launch->cgroup, entry)) < 0)
        return -1;
    return launch->kind == LAUNCH_EXEC && !text_empty(cpus) ? tuning_set_affinity(cpus) : 0;
}

static int clone_init(struct launcher *launcher, struct init *init)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");
    pid_t pid = process_clone(init->made, &init->entry.folder);
    close(ends[pid != 0]);
    if (pid == 0) {
        /* The state folder's descriptor carries the runtime's lock. */
        close(launcher->launch->state_dir);
        init->channel = ends[1];
        init_main(init);
    }
    launcher->channel = ends[0];
    launch_close_given(launcher->launch);
    fd_close(&init->engine.reports);
    return pid < 0 ? -1 : follow(launcher, pid);
}

/* Returns once the process has its final pid. */
static int enter(struct launcher *launcher)
{
    struct launch *launch = launcher->launch;
    struct init init;

    if (describe_init(launch, &init) < 0 || open_cgroup(launch, &init.entry) < 0 ||
        clone_init(launcher, &init) < 0 ||
        cgroup_attach(launch->cgroup, &init.entry, launch->launched.pid) < 0 ||
        (init.entry.by_parent && release(launcher, BARRIER_ATTACHED) < 0))
        return -1;
    cgroup_entry_close(&init.entry);
    namespaces_close(&launch->namespaces);
    return init.made ? 0 : serve(launcher, ENTERING);
}

static int build(struct launcher *launcher)
{
    struct launch *launch = launcher->launch;
    const struct oci_resources *resources = &launch->config->linux.resources;
    const struct launch_events *events = &launch->events;

    json_set(launch->oci_state, "pid", json_int(launch->launched.pid));
    /* The process is meanwhile making its namespaces. */
    if (cgroup_apply(launch->cgroup, resources) < 0 || release(launcher, BARRIER_LIMITED) < 0 ||
        events->spawned(events->context) < 0 || serve(launcher, BUILDING) < 0 ||
        cgroup_restrict_devices(launch->cgroup, resources) < 0 ||
        events->mounted(events->context) < 0)
        return -1;
    return waits_for_hooks(launch) ? release(launcher, BARRIER_HOOKS_RAN) : 0;
}

static int hand_over(struct launcher *launcher)
{
    struct launch *launch = launcher->launch;

    if (launch_hand_over(launch) < 0 || launch_inform_engine(launch) < 0 ||
        (launch->kind == LAUNCH_CREATE && launch->events.ready(launch->events.context) < 0))
        return -1;
    return release(launcher, BARRIER_HANDED_OVER);
}

static int spawn(const struct backend *backend, struct launch *launch)
{
    struct launcher launcher = {launch, .channel = -1, .pidfd = -1};
    bool creating = launch->kind == LAUNCH_CREATE;
    bool failed = enter(&launcher) < 0 ||
                  (creating ? build(&launcher) : release(&launcher, BARRIER_LIMITED)) < 0 ||
                  serve(&launcher, CONFINING) < 0 || hand_over(&launcher) < 0 ||
                  serve(&launcher, EXECUTING) < 0;

    (void)backend;
    /* A failed process exits when the channel closes, which the supervisor would take for a run. */
    if (failed)
        launch_abort(launch);
    fd_close(&launcher.channel);
    fd_close(&launcher.pidfd);
    return failed ? -1 : 0;
}

/* The process alone holds the other ends of both FIFOs, until it executes the program or dies. So
 * neither call can hang on a dead one. */
static int start(int state_dir)
{
    OWNED_FD int report = openat(state_dir, REPORT_FIFO, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    OWNED_FD int go = openat(state_dir, START_FIFO, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    struct channel_message message;

    if (go < 0 && errno == ENXIO)
        return error_new("cannot start a container that has stopped");
    if (report < 0 || go < 0 || fcntl(report, F_SETFL, 0) < 0 ||
        unlinkat(state_dir, START_FIFO, 0) < 0 || write(go, "", 1) < 0)
        return error_errno("signal the start");
    return channel_receive(report, &message, NULL);
}

const struct backend native_backend = {spawn, start, .starts_running = false};
