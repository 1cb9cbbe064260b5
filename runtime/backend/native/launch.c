#include "backend/native/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "linux/host.h"
#include "linux/idmap.h"
#include "linux/lsm.h"

static int check_options(const struct launch_options *options, bool terminal)
{
    bool has_socket = !text_empty(options->console_socket);

    if (terminal && options->detach && !has_socket)
        return error_new("cannot allocate tty if agentsbx will detach without setting console "
                         "socket: add --console-socket, or set process.terminal to false");
    if (has_socket && !(terminal && options->detach))
        return error_new("cannot use console socket if agentsbx will not detach or allocate tty");
    /* One that is close-on-exec was not inherited, but is a file of our own. */
    for (int fd = STDERR_FILENO + 1; fd <= STDERR_FILENO + options->extra_fds; fd++)
        if (fcntl(fd, F_GETFD) != 0)
            return error_new("descriptor %d is to be passed on but is not open: lower "
                             "--preserve-fds",
                             fd);
    return 0;
}

int launch_check(struct launch *launch)
{
    const struct namespaces *namespaces = &launch->namespaces;

    if (host_check_kernel() < 0 || check_options(launch->options, launch->process->terminal) < 0 ||
        lsm_check(launch->process) < 0)
        return -1;
    if (capabilities_plan(launch->process->capabilities,
                          (namespaces->fresh | namespaces->joined) & CLONE_NEWUSER,
                          &launch->capabilities) < 0)
        return -1;
    launch->proc = host_open_proc();
    return launch->proc < 0 ? -1 : 0;
}

int launch_supervisor(struct launch *launch, struct supervisor_job job)
{
    const struct container *container = launch->container;

    if (!launch->plan->supervised)
        return launch->options->reader == READER_JSON ? error_new(NEEDS_SUPERVISOR("--json")) : 0;
    job.id = container->id;
    job.created = container->state.created;
    job.state_file = arena_printf("%s/" STATE_FILE, container->path);
    job.reader = launch->options->reader;
    job.records = container->state.records;
    job.state_dir = container->dir;
    job.policy = launch->policy;
    job.plan = launch->plan;
    job.config = &container->config;
    job.process = launch->process;
    job.cgroup = launch->cgroup;
    job.container_cgroup = &container->state.cgroup;
    return supervisor_spawn(&job, &launch->launched.supervisor);
}

static int prepare_filters(struct launch *launch)
{
    const char *cache = arena_printf("%s/" ROOT_SECCOMP_CACHE, launch->container->runtime->root);

    if (seccomp_program_prepare(launch->plan->filter, cache, &launch->own_filter) < 0)
        return -1;
    return seccomp_program_prepare(launch->container->config.linux.seccomp, cache,
                                   &launch->config_filter);
}

/* With no user or time namespace to set up first, the first process can be PID 1 itself. */
static uint32_t made_by_clone(const struct namespaces *namespaces)
{
    if ((namespaces->fresh | namespaces->joined) & (CLONE_NEWUSER | CLONE_NEWTIME))
        return 0;
    return namespaces->fresh & CLONE_NEWPID;
}

void launch_close_given(struct launch *launch)
{
    struct supervisor_link *supervisor = &launch->launched.supervisor;

    keeper_pipes_close(&supervisor->keeper);
    stream_pipes_close(supervisor->stdio);
    fd_close(&launch->start_fifo);
    fd_close(&launch->report_fifo);
}

static int clone_first(struct launch *launch, uint32_t made)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");
    pid_t pid = process_clone(made, &launch->entry.folder);
    launch->channel = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        init_main(launch, made);
    if (pid < 0)
        return -1;
    launch->launched.pid = pid;
    launch_close_given(launch);
    return 0;
}

int launch_spawn(struct launch *launch)
{
    uint32_t made = made_by_clone(&launch->namespaces);

    /* After the supervisor's fork, so that it inherits none of the compiler's memory. */
    if (prepare_filters(launch) < 0 || clone_first(launch, made) < 0 ||
        cgroup_attach(launch->cgroup, &launch->entry, launch->launched.pid) < 0 ||
        (launch->entry.by_parent && launch_proceed(launch) < 0))
        return -1;
    cgroup_entry_close(&launch->entry);
    namespaces_close(&launch->namespaces);
    return made ? 0 : launch_serve(launch, CHANNEL_FORKED);
}

/* If the process has gone, its own last words say more than a broken pipe does. */
static int answer(const struct launch *launch, int fd)
{
    struct channel_message last;
    OWNED_FD int unused = -1;

    if (channel_send(launch->channel, CHANNEL_PROCEED, launch->launched.pid, NULL, fd) == 0)
        return 0;
    if (error_number() == EPIPE || error_number() == ECONNRESET)
        channel_receive(launch->channel, &last, &unused);
    return -1;
}

int launch_proceed(const struct launch *launch)
{
    return answer(launch, -1);
}

/* The process reports the failure, since it knows what the descriptor was for. */
static int answer_with(const struct launch *launch, int result)
{
    OWNED_FD int fd = result;

    if (fd >= 0)
        return answer(launch, fd);
    channel_fail(launch->channel);
    return 0;
}

static int send_descriptor(const char *socket_path, const char *text, int fd)
{
    OWNED_FD int socket = socket_connect(AT_FDCWD, socket_path, SOCK_STREAM);

    return socket < 0 ? -1 : fd_send(socket, text, strlen(text), &fd, 1);
}

static int send_listener(const struct launch *launch, int listener)
{
    const struct oci_seccomp *profile = launch->container->config.linux.seccomp;
    struct json *document = json_new(JSON_OBJECT);

    if (!profile)
        return error_new("the container's process sent a listener, but has no profile");
    json_set(document, "ociVersion", json_string(OCI_VERSION));
    json_append(json_set(document, "fds", json_new(JSON_ARRAY)), json_string("seccompFd"));
    json_set(document, "pid", json_int(launch->launched.pid));
    if (!text_empty(profile->listener_metadata))
        json_set(document, "metadata", json_string(profile->listener_metadata));
    json_set(
        document, "state",
        container_oci_state(launch->container, launch->rootfs ? STATUS_CREATING : STATUS_RUNNING));
    if (send_descriptor(profile->listener_path, json_format(document, false), listener) < 0)
        return error_wrap("linux.seccomp.listenerPath");
    return 0;
}

static int follow_fork(struct launch *launch, pid_t pid)
{
    pid_t first = launch->launched.pid;
    int status;

    if (pid == 0)
        return 0;
    launch->launched.pid = pid;
    return process_reap(first, &status);
}

static int died(void)
{
    return error_new("the container's process died during set-up: check its memory limit and "
                     "seccomp profile");
}

static int serve_one(struct launch *launch, const struct channel_message *message, int *fd)
{
    const struct oci_linux *linux = &launch->container->config.linux;
    const struct supervisor_link *supervisor = &launch->launched.supervisor;
    pid_t pid = launch->launched.pid;

    switch (message->kind) {
    case CHANNEL_MAP_IDS:
        if (idmap_write(pid, linux->uid_mappings, linux->gid_mappings) < 0)
            return error_wrap("linux");
        return launch_proceed(launch);
    case CHANNEL_FORKED:
        return follow_fork(launch, message->value);
    case CHANNEL_USERS:
        return supervisor_give(supervisor, CONTROL_SET_USERS, *fd);
    case CHANNEL_OUTER:
        launch->outer = fd_take(fd);
        return supervisor_give(supervisor, CONTROL_SET_OUTER, launch->outer);
    case CHANNEL_INNER:
        return supervisor_give(supervisor, CONTROL_SET_INNER, *fd);
    case CHANNEL_LAYER:
        return supervisor_give(supervisor, CONTROL_SET_LAYER, *fd);
    case CHANNEL_OPEN_PATH:
        return answer_with(launch, rootfs_open_for(pid, message->text));
    case CHANNEL_IDMAP:
        return answer_with(launch, rootfs_idmap_for(pid, launch->rootfs, (size_t)message->value));
    case CHANNEL_TERMINAL:
        if (launch->plan->supervised)
            return supervisor_give(supervisor, CONTROL_SET_TERMINAL, *fd);
        launch->launched.console = fd_take(fd);
        return 0;
    case CHANNEL_LISTENER:
        return send_listener(launch, *fd);
    case CHANNEL_CLOSED:
        return died();
    default:
        return 0;
    }
}

/* An exec's process shares a pid namespace with the workload, so it is given nothing. */
static bool is_allowed(const struct launch *launch, uint32_t kind)
{
    if (kind == CHANNEL_FORKED)
        return !(launch->heard & 1U << kind);
    return kind <= CHANNEL_CLOSED && (launch->rootfs || kind >= CHANNEL_TERMINAL);
}

/* The channel alone may not show a death, since a child that waits for us holds it open too. */
static int await_message(const struct launch *launch)
{
    OWNED_FD int process = process_pidfd(launch->launched.pid);
    struct pollfd watched[] = {{launch->channel, POLLIN, 0}, {process, POLLIN, 0}};

    if (process < 0)
        return -1;
    if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1)) < 0)
        return error_errno("wait for the container's process");
    /* Its last words may have come between poll's two looks. */
    int spoke = watched[0].revents ?: fd_wait_readable(launch->channel, 0);
    return spoke ?: died();
}

int launch_serve(struct launch *launch, enum channel_kind until)
{
    while (!(launch->heard & 1U << until)) {
        struct channel_message message;
        OWNED_FD int fd = -1;

        if ((until != CHANNEL_CLOSED && await_message(launch) < 0) ||
            channel_receive(launch->channel, &message, &fd) < 0)
            return -1;
        if (message.kind == CHANNEL_CLOSED && until == CHANNEL_CLOSED)
            return 0;
        if (!is_allowed(launch, message.kind))
            return error_new("the container's process sent message %u out of turn", message.kind);
        if (serve_one(launch, &message, &fd) < 0)
            return -1;
        launch->heard |= 1U << message.kind;
    }
    return 0;
}

int launch_inform_engine(struct launch *launch)
{
    const struct launch_options *options = launch->options;
    struct launched *launched = &launch->launched;
    const char *pid = arena_printf("%d", launched->pid);

    if (!text_empty(options->console_socket)) {
        if (send_descriptor(options->console_socket, "/dev/ptmx", launched->console) < 0)
            return error_wrap("--console-socket");
        fd_close(&launched->console);
    }
    if (!text_empty(options->pidfd_socket)) {
        OWNED_FD int pidfd = process_pidfd(launched->pid);

        if (pidfd < 0 || send_descriptor(options->pidfd_socket,
                                         launch->rootfs ? "standard" : "setns", pidfd) < 0)
            return error_wrap("--pidfd-socket");
    }
    if (!text_empty(options->pid_file) &&
        file_replace(AT_FDCWD, options->pid_file, pid, strlen(pid), 0644) < 0)
        return error_wrap("--pid-file");
    return 0;
}

int launch_finish(struct launch *launch)
{
    struct launched *launched = &launch->launched;

    if (launch->plan->supervised &&
        supervisor_hand_over(&launched->supervisor, launched->pid, &launched->console) < 0)
        return -1;
    if (launch_inform_engine(launch) < 0 || launch_proceed(launch) < 0)
        return -1;
    return launch_serve(launch, CHANNEL_CLOSED);
}

void launch_abort(struct launch *launch)
{
    struct launched *launched = &launch->launched;
    int status;

    supervisor_abandon(&launched->supervisor);

    struct error cause = error_save();
    fd_close(&launch->channel);
    if (launched->pid > 0) {
        kill(launched->pid, SIGKILL);
        process_reap(launched->pid, &status);
    }
    error_restore(&cause);
}
