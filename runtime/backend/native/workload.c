#include "backend/native/workload.h"

#include <fcntl.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "container/systemd.h"
#include "hooks/hooks.h"
#include "linux/home.h"
#include "linux/lsm.h"
#include "linux/program.h"
#include "linux/terminal.h"
#include "linux/tuning.h"

static int compare_names(const void *left, const void *right)
{
    return strncmp(left, right, strcspn(left, "=") + 1);
}

/* As under runc, the last of two variables with one name wins. */
static string_list without_repeats(string_list env)
{
    string_list kept = {0};
    void *names = NULL;

    for (size_t i = env.count; i-- > 0;) {
        const char *const *first = tsearch(env.items[i], &names, compare_names);

        if (first && *first != env.items[i])
            env.items[i] = NULL;
    }
    FOR_EACH(variable, env)
        if (*variable)
            LIST_APPEND(kept, *variable);
    return kept;
}

static int complete_environment(const struct launch *launch)
{
    struct oci_process *process = launch->process;
    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root < 0)
        return error_errno("open the container's root");
    process->env = without_repeats(process->env);
    if (text_empty(env_get(process->env, "HOME")))
        process->env = env_with(process->env, "HOME", home_find(launch->proc, root, process));
    if (launch->rootfs)
        process->env = activation_address(process->env, getpid());
    return 0;
}

static void leave_on_signal(int number)
{
    _exit(128 + number);
}

/* PID 1 ignores a signal that it has no handler for, but a container that waits for its start
 * should answer to `kill`. The exec resets the handlers. */
static void prepare_signals(void)
{
    static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    process_reset_signals();
    FOR_EACH_IN_ARRAY(number, ending)
        signal(*number, leave_on_signal);
}

/* All that needs the host's /proc or its privileges. */
static int prepare(struct launch *launch)
{
    const struct oci_process *process = launch->process;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        stdio_give_pipe(fd, process->user.uid);
    if (complete_environment(launch) < 0 || tuning_apply(&launch->container->config, process) < 0 ||
        lsm_label_exec(launch->proc, process) < 0)
        return -1;
    /* No longer PID 1, an init must ask for the orphans that it is there to reap. */
    if (launch->plan->supervised && process->args.count && program_is_init(process->args.items[0]))
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    if (launch->rootfs || process->user.umask.set)
        umask(process->user.umask.set ? (mode_t)process->user.umask.value : 022);
    prepare_signals();
    return 0;
}

/* Before any path of the container's is followed, which could lead through one (CVE-2024-21626). */
static int close_host_descriptors(const struct launch *launch)
{
    const int kept[] = {launch->channel, launch->start_fifo, launch->report_fifo};

    return fd_close_others(STDERR_FILENO + 1 + launch->options->extra_fds, kept, ARRAY_SIZE(kept));
}

/* Ours goes first, since the config's may forbid loading another. */
static int load_filters(const struct launch *launch)
{
    int listener;

    if (seccomp_program_load(&launch->own_filter, &listener) < 0 ||
        seccomp_program_load(&launch->config_filter, &listener) < 0)
        return -1;
    return listener < 0 ? 0 : channel_send(launch->channel, CHANNEL_LISTENER, 0, NULL, listener);
}

/* Last of all is best, for then a profile need allow nothing of ours. But without no_new_privs it
 * takes CAP_SYS_ADMIN, a listener must reach the runtime, and a hook runs the image's own code. */
static bool filters_load_early(const struct launch *launch)
{
    return !launch->process->no_new_privileges ||
           seccomp_program_notifies(&launch->config_filter) ||
           (launch->rootfs && launch->container->config.hooks.start_container.count);
}

static int drop_privileges(const struct launch *launch)
{
    const struct oci_process *process = launch->process;
    /* Either root or the user may be the one who is allowed in. */
    bool entered = program_enter_directory(process->cwd) == 0;

    if (tuning_set_limits(process) < 0)
        return -1;
    if (process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    if ((filters_load_early(launch) && load_filters(launch) < 0) ||
        credentials_apply(&process->user, &launch->capabilities) < 0)
        return -1;
    return entered ? 0 : program_enter_directory(process->cwd);
}

static void choose_writable_home(struct oci_process *process)
{
    const char *home = env_get(process->env, "HOME");

    /* access() leaves out the capabilities that a user other than root loses at the exec. */
    if (!home_may_be_scratch(home) || access(home, W_OK | X_OK) < 0)
        process->env = env_with(process->env, "HOME", "/tmp");
}

static int await_start(struct launch *launch)
{
    oci_hook_list hooks = launch->container->config.hooks.start_container;
    char go;

    fd_close(&launch->channel);
    if (TEMP_FAILURE_RETRY(read(launch->start_fifo, &go, 1)) != 1)
        return error_errno("wait for the start");
    if (hooks.count == 0)
        return 0;

    struct hook_context context = {
        json_format(container_oci_state(launch->container, STATUS_CREATED), false), -1,
        (char **)launch->process->env.items};
    return hooks_run("startContainer", hooks, &context);
}

void workload_execute(struct launch *launch)
{
    struct oci_process *process = launch->process;

    if (prepare(launch) < 0 || close_host_descriptors(launch) < 0 || drop_privileges(launch) < 0)
        return;
    if (launch->container->state.scratch)
        choose_writable_home(process);

    /* Found now, so that a missing program is an error of `create`. */
    const char *program = process->args.count ? program_find(process) : "";
    if (!program || channel_send(launch->channel, CHANNEL_READY, 0, NULL, -1) < 0 ||
        init_wait(launch) < 0 || (launch->rootfs && await_start(launch) < 0) ||
        (!filters_load_early(launch) && load_filters(launch) < 0))
        return;
    execve(program, (char *const *)process->args.items, (char *const *)process->env.items);
    error_errno("exec %s", program);
}
