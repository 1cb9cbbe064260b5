/* The parts of a launch that are the same under every back end. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "linux/host.h"
#include "linux/lsm.h"
#include "linux/terminal.h"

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
        lsm_check(launch->process, !launch->plan->supervised) < 0)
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
    static const struct oci_process no_command = {.cwd = "/"};

    if (!launch->plan->supervised)
        return launch->options->reader == READER_JSON ? error_new(NEEDS_SUPERVISOR("--json")) : 0;
    job.id = launch->id;
    job.reader = launch->options->reader;
    job.state_dir = launch->state_dir;
    job.policy = launch->policy;
    job.plan = launch->plan;
    job.config = launch->config;
    job.process = launch->options->without_command ? &no_command : launch->process;
    job.cgroup = launch->cgroup;
    if (supervisor_spawn(&job, &launch->launched.supervisor) < 0)
        return -1;
    /* For network_attempts_watch. A container's own process sends its namespace later. */
    return job.is_exec && launch->inner >= 0
               ? supervisor_give(&launch->launched.supervisor, CONTROL_SET_INNER, launch->inner)
               : 0;
}

/* No engine looks for the host's network through the keeper, except that of a pod. So it can share
 * the inner one, where its /proc/1/net shows nothing of the host's and CRIU leaves the host alone.
 */
bool launch_isolates_keeper(const struct launch *launch)
{
    return launch->kind == LAUNCH_CREATE && launch->plan->isolated && !launch->plan->in_pod &&
           !((launch->namespaces.fresh | launch->namespaces.joined) & CLONE_NEWNET);
}

void launch_close_given(struct launch *launch)
{
    struct supervisor_link *supervisor = &launch->launched.supervisor;

    keeper_pipes_close(&supervisor->keeper);
    stream_pipes_close(supervisor->stdio);
    fd_close(&launch->start_fifo);
    fd_close(&launch->report_fifo);
}

int launch_give_network(const struct launch *launch, int outer)
{
    if (supervisor_give(&launch->launched.supervisor, CONTROL_SET_OUTER, outer) < 0)
        return -1;
    return launch->events.network(launch->events.context, outer);
}

int launch_give_terminal(struct launch *launch, int *master)
{
    if (!launch->options->detach && terminal_suit_caller(*master) < 0)
        return -1;
    if (launch->plan->supervised)
        return supervisor_give(&launch->launched.supervisor, CONTROL_SET_TERMINAL, *master);
    launch->launched.console = fd_take(master);
    return 0;
}

static int send_descriptor(const char *socket_path, const char *text, int fd)
{
    OWNED_FD int socket = socket_connect(AT_FDCWD, socket_path, SOCK_STREAM);

    return socket < 0 ? -1 : fd_send(socket, text, strlen(text), &fd, 1);
}

int launch_give_listener(const struct launch *launch, int listener)
{
    const struct oci_seccomp *profile = launch->config->linux.seccomp;
    struct json *document = json_new(JSON_OBJECT);

    if (!profile)
        return error_new("the container's process sent a listener, but has no profile");
    json_set(document, "ociVersion", json_string(OCI_VERSION));
    json_append(json_set(document, "fds", json_new(JSON_ARRAY)), json_string("seccompFd"));
    json_set(document, "pid", json_int(launch->launched.pid));
    if (!text_empty(profile->listener_metadata))
        json_set(document, "metadata", json_string(profile->listener_metadata));
    json_set(document, "state", launch->oci_state);
    if (send_descriptor(profile->listener_path, json_format(document, false), listener) < 0)
        return error_wrap("linux.seccomp.listenerPath");
    return 0;
}

int launch_hand_over(struct launch *launch)
{
    struct launched *launched = &launch->launched;

    if (!launch->plan->supervised)
        return 0;
    return supervisor_hand_over(&launched->supervisor, launched->pid, &launched->console);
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

        if (pidfd < 0 ||
            send_descriptor(options->pidfd_socket,
                            launch->kind == LAUNCH_CREATE ? "standard" : "setns", pidfd) < 0)
            return error_wrap("--pidfd-socket");
    }
    if (!text_empty(options->pid_file) &&
        file_replace(AT_FDCWD, options->pid_file, pid, strlen(pid), 0644) < 0)
        return error_wrap("--pid-file");
    return 0;
}

void launch_abort(struct launch *launch)
{
    struct launched *launched = &launch->launched;
    int status;

    if (launch->aborted)
        return;
    launch->aborted = true;
    supervisor_abandon(&launched->supervisor);

    struct error cause = error_save();
    if (launched->pid > 0) {
        kill(launched->pid, SIGKILL);
        process_reap(launched->pid, &status);
    }
    error_restore(&cause);
}
