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
#include "hooks/hooks.h"
#include "linux/activation.h"
#include "linux/home.h"
#include "linux/lsm.h"
#include "linux/program.h"
#include "linux/terminal.h"
#include "linux/tuning.h"

int init_wait(const struct init *init, enum barrier barrier, int *fd)
{
    struct channel_message message;

    if (channel_receive(init->channel, &message, fd) < 0)
        return -1;
    if (message.kind != barrier)
        return error_new("the runtime has gone");
    if (barrier == BARRIER_LIMITED)
        json_set(init->oci_state, "pid", json_int(message.value));
    return 0;
}

const char *init_hook_state(const struct init *init)
{
    json_set(init->oci_state, "status", json_string("created"));
    return json_format(init->oci_state, false);
}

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

static int complete_environment(const struct init *init)
{
    struct oci_process *process = init->process;
    OWNED_FD int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root < 0)
        return error_errno("open the container's root");
    process->env = without_repeats(process->env);
    if (text_empty(env_get(process->env, "HOME")))
        process->env = env_with(process->env, "HOME", home_find(init->proc, root, process));
    if (init->kind == LAUNCH_CREATE)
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
static int prepare(struct init *init)
{
    const struct oci_process *process = init->process;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        stdio_give_pipe(fd, process->user.uid);
    if (complete_environment(init) < 0 || tuning_apply(init->config, process) < 0 ||
        lsm_label_exec(init->proc, init->engine.isolation ? &init->engine.launcher : process) < 0)
        return -1;
    /* No longer PID 1, an init must ask for the orphans that it is there to reap. */
    if (init->plan->supervised && process->args.count && program_is_init(process->args.items[0]))
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    if (init->kind == LAUNCH_CREATE || process->user.umask.set)
        umask(process->user.umask.set ? (mode_t)process->user.umask.value : 022);
    prepare_signals();
    return 0;
}

/* Before any path of the container's is followed, which could lead through one (CVE-2024-21626). */
static int close_host_descriptors(const struct init *init)
{
    const struct engine_launch *engine = &init->engine;
    const int kept[] = {init->channel,    init->start_fifo, init->report_fifo,
                        engine->job_file, engine->reports,  engine->socket};

    return fd_close_others(STDERR_FILENO + 1 + init->extra_fds, kept, ARRAY_SIZE(kept));
}

static int load_filter(const struct init *init, struct seccomp_program *filter)
{
    OWNED_FD int listener = -1;

    if (seccomp_program_load(filter, &listener) < 0)
        return -1;
    *filter = (struct seccomp_program){0};
    return listener < 0 ? 0
                        : channel_send(init->channel, INIT_LISTENER, filter == &init->own_filter,
                                       NULL, listener);
}

/* Those that are not loaded yet. Ours goes first, since the config's may forbid loading another. */
static int load_filters(struct init *init)
{
    if (load_filter(init, &init->own_filter) < 0)
        return -1;
    return load_filter(init, &init->config_filter);
}

/* Last of all is best, for then a profile need allow nothing of ours. But without no_new_privs it
 * takes CAP_SYS_ADMIN, a listener must reach the runtime, and a hook runs the image's own code. */
static bool filters_load_early(const struct init *init)
{
    return !init->process->no_new_privileges || seccomp_program_notifies(&init->config_filter) ||
           (init->kind == LAUNCH_CREATE && init->config->hooks.start_container.count);
}

static int drop_privileges(struct init *init)
{
    const struct oci_process *process = init->process;
    /* Either root or the user may be the one who is allowed in. */
    bool entered = program_enter_directory(process->cwd) == 0;

    if (tuning_set_limits(process) < 0)
        return -1;
    if (process->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    if ((filters_load_early(init) && load_filters(init) < 0) ||
        (seccomp_program_notifies(&init->own_filter) && load_filter(init, &init->own_filter) < 0) ||
        credentials_apply(&process->user, &init->capabilities) < 0)
        return -1;
    return entered ? 0 : program_enter_directory(process->cwd);
}

static void choose_writable_home(struct oci_process *process)
{
    const char *home = env_get(process->env, "HOME");
    bool usable = home && *home == '/' && !text_equal(home, "/");

    /* access() leaves out the capabilities that a user other than root loses at the exec. */
    if (!usable || access(home, W_OK | X_OK) < 0)
        process->env = env_with(process->env, "HOME", "/tmp");
}

static int await_start(struct init *init)
{
    oci_hook_list hooks = init->config->hooks.start_container;
    char go;

    fd_close(&init->channel);
    if (TEMP_FAILURE_RETRY(read(init->start_fifo, &go, 1)) != 1)
        return error_errno("wait for the start");
    if (hooks.count == 0)
        return 0;

    struct hook_context context = {init_hook_state(init), -1, (char **)init->process->env.items};
    return hooks_run("startContainer", hooks, &context);
}

static const char *find_program(struct init *init)
{
    if (init->home_in_tmp)
        choose_writable_home(init->process);
    return init->process->args.count && !init->without_command ? program_find(init->process) : "";
}

/* In a child, which ends before the engine starts. */
static const char *find_program_for_engine(struct init *init)
{
    const struct isolation *isolation = init->engine.isolation;
    const struct oci_process *process = init->process;
    bool runs = process->args.count && !init->engine.job.without_command;

    init->own_filter = init->config_filter = (struct seccomp_program){0};
    /* The workload's limits must not stop the job from being written. */
    init->process = arena_copy(process, sizeof(*process));
    init->process->rlimits.count = 0;
    if (drop_privileges(init) < 0)
        return NULL;
    if (init->home_in_tmp)
        choose_writable_home(init->engine.job.process);
    if (!runs)
        return "";
    if (isolation->find_program)
        return isolation->find_program(process);
    /* Only the guest has a /proc. */
    return text_after(process->args.items[0], "/proc/") ? process->args.items[0]
                                                        : program_find(process);
}

void workload_execute(struct init *init)
{
    if (prepare(init) < 0 ||
        (init->engine.isolation && engine_take_over(init, find_program_for_engine) < 0) ||
        close_host_descriptors(init) < 0 || drop_privileges(init) < 0)
        return;

    const struct oci_process *process = init->process;
    /* Found now, so that a missing program is an error of `create`. */
    const char *program = find_program(init);
    /* Our filter allows all that is left to do, so it loads while the supervisor takes over. */
    if (!program || channel_send(init->channel, INIT_READY, 0, NULL, -1) < 0 ||
        load_filter(init, &init->own_filter) < 0 ||
        init_wait(init, BARRIER_HANDED_OVER, NULL) < 0 ||
        (init->kind == LAUNCH_CREATE && await_start(init) < 0) || load_filters(init) < 0)
        return;
    if (init->without_command)
        _exit(0);
    execve(program, (char *const *)process->args.items, (char *const *)process->env.items);
    error_errno("exec %s", program);
}
