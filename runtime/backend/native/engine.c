#include "backend/native/engine.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#include "backend/native/init.h"
#include "base/arena.h"
#include "base/task.h"
#include "base/text.h"
#include "linux/program.h"
#include "policy/privileges.h"

static void add_filter(struct engine_job *job, const struct seccomp_program *filter)
{
    const unsigned char *bytes = (const void *)filter->code;
    size_t size = filter->length * sizeof(*filter->code);
    char *hex = arena_alloc(2 * size + 1);

    for (size_t i = 0; i < 2 * size; i++)
        hex[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    if (size)
        LIST_APPEND(job->filters, hex);
}

/* A guest applies the filters to the workload. Set-id files are watched for on the host, in the
 * engine's own calls. */
static int split_filters(const struct launch *launch, struct init *init)
{
    const struct plan *plan = launch->plan;
    struct engine_launch *engine = &init->engine;
    bool confines = launch->policy->privileges != PRIVILEGES_ENGINE;
    struct seccomp_program inner;

    engine->own_filter = init->own_filter;
    if (!plan->engine.has_guest) {
        engine->config_filter = init->config_filter;
        return 0;
    }
    if (seccomp_program_prepare(privileges_filter(confines, false), launch->seccomp_cache, &inner) <
        0)
        return -1;
    add_filter(&engine->job, &inner);
    add_filter(&engine->job, &init->config_filter);
    engine->job.is_watched = seccomp_program_notifies(&init->own_filter);
    if (!plan->engine.makes_namespaces || launch->kind == LAUNCH_EXEC)
        return 0;
    return seccomp_program_prepare(privileges_filter(false, engine->job.is_watched),
                                   launch->seccomp_cache, &engine->own_filter);
}

static int describe_launcher(const struct launch *launch, struct engine_launch *engine)
{
    const struct engine_needs *needs = &launch->plan->engine;
    const struct oci_process *workload = launch->process;
    struct oci_process *launcher = &engine->launcher;
    bool own_users = (launch->namespaces.fresh | launch->namespaces.joined) & CLONE_NEWUSER;
    /* That of an exec uses them only to become nobody. */
    string_list names = launch->kind == LAUNCH_EXEC && needs->capabilities.count
                            ? text_split("CAP_SETUID CAP_SETGID", " ")
                            : needs->capabilities;

    *launcher = (struct oci_process){.user = workload->user, .cwd = "/", .no_new_privileges = true};
    if (!needs->makes_namespaces) {
        launcher->apparmor_profile = workload->apparmor_profile;
        launcher->selinux_label = workload->selinux_label;
    }
    if (!needs->has_guest) {
        launcher->rlimits = workload->rlimits;
        engine->capabilities = launch->capabilities;
    }
    if (!names.count)
        return 0;

    /* A user other than root keeps only its ambient set through the exec. */
    string_list ambient = needs->single_user ? names : (string_list){0};
    if (!needs->single_user)
        launcher->user = (struct oci_user){0};
    return capabilities_plan(&(struct oci_capabilities){names, names, ambient, names, ambient},
                             own_users, &engine->capabilities);
}

static void describe_job(const struct launch *launch, const struct init *init,
                         struct engine_job *job)
{
    const struct oci_config *config = launch->config;
    const struct policy *policy = launch->policy;
    const struct capability_sets *sets = &launch->capabilities;

    *job = (struct engine_job){
        .isolation = policy_value(policy, "isolation"),
        .is_exec = launch->kind == LAUNCH_EXEC,
        .exec_id = launch->exec_id,
        .settings = launch->plan->engine.settings,
        .single_user = launch->plan->engine.single_user,
        .process = launch->process,
        .without_command = init->without_command,
        .extra_fds = (uint32_t)init->extra_fds,
        .capabilities = {sets->bounding, sets->effective, sets->inheritable, sets->permitted,
                         sets->ambient},
        .has_network = launch->plan->engine.has_network,
        .hostname = config->hostname,
        .readonly_root = config->root.readonly,
        .memory = policy->memory,
        .cpus = policy->cpus,
        .pids = policy->pids,
    };
    if (job->is_exec)
        return;
    job->mounts = (typeof(job->mounts)){config->mounts.items, config->mounts.count, 0};
    job->masked_paths = config->linux.masked_paths;
    job->readonly_paths = config->linux.readonly_paths;
    job->sysctl = config->linux.sysctl;
    job->ingress = policy->ingress;
}

int engine_describe(const struct launch *launch, struct init *init)
{
    struct engine_launch *engine = &init->engine;
    int ends[2];

    *engine = (struct engine_launch){isolation_of(launch->policy->isolation), ENGINE_LAUNCH_EMPTY};
    if (!engine->isolation)
        return 0;
    describe_job(launch, init, &engine->job);
    /* A guest is started for the execs to come. */
    init->without_command &= !engine->isolation->has_guest;
    if (describe_launcher(launch, engine) < 0 || split_filters(launch, init) < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");

    OWNED_FD int supervisors = ends[0];
    engine->reports = ends[1];
    return supervisor_give(&launch->launched.supervisor, CONTROL_SET_ENGINE, supervisors);
}

struct search {
    struct init *init;
    const char *(*find)(struct init *init);
};

static int write_job(void *context)
{
    const struct search *search = context;
    struct engine_launch *engine = &search->init->engine;
    struct engine_job *job = &engine->job;
    struct buffer bytes = {0};

    job->program = search->find(search->init);
    if (!job->program)
        return -1;
    job->reaps_orphans = program_is_init(job->program);
    job->reports = (uint32_t)engine->reports;
    job->socket = engine->socket < 0 ? 0 : (uint32_t)engine->socket;
    engine_job_encode(job, &bytes);
    return fd_write_all(engine->job_file, bytes.bytes, bytes.end);
}

/* It is made here, so that an exec can come before the launcher runs. */
static int open_socket(struct engine_launch *engine)
{
    const struct sockaddr_un address = {AF_UNIX, ENGINE_SOCKET};
    const struct sockaddr *name = (const void *)&address;
    mode_t mask = umask(engine->job.single_user ? 0 : 077);
    int result = engine->job.is_exec ? connect(engine->socket, name, sizeof(address))
                                     : bind(engine->socket, name, sizeof(address))
                                           ?: listen(engine->socket, SOMAXCONN);

    umask(mask);
    return result < 0 ? error_errno("open the socket of the sandbox's engine") : 0;
}

/* Echo, Ctrl-C and line editing then happen once, in the guest's terminal. */
static int make_terminal_raw(void)
{
    struct termios mode;

    if (tcgetattr(STDIN_FILENO, &mode) < 0)
        return error_errno("read the terminal's mode");
    cfmakeraw(&mode);
    return tcsetattr(STDIN_FILENO, TCSANOW, &mode) < 0 ? error_errno("set the terminal's mode") : 0;
}

int engine_take_over(struct init *init, const char *(*find)(struct init *init))
{
    struct engine_launch *engine = &init->engine;
    bool has_guest = engine->isolation->has_guest;
    struct task task;

    engine->job_file = memfd_create("job", MFD_CLOEXEC);
    engine->socket = has_guest ? socket(AF_UNIX, SOCK_STREAM, 0) : -1;
    if (engine->job_file < 0 || (has_guest && engine->socket < 0) ||
        fcntl(engine->job_file, F_SETFD, 0) < 0 || fcntl(engine->reports, F_SETFD, 0) < 0)
        return error_errno("make the launcher's descriptors");
    if (task_start(&task, write_job, &(struct search){init, find}) < 0 || task_finish(&task) < 0)
        return -1;
    if (lseek(engine->job_file, 0, SEEK_SET) < 0 || fchdir(engine->root) < 0 || chroot(".") < 0)
        return error_errno("enter the engine's root");
    if (has_guest &&
        (open_socket(engine) < 0 || (init->process->terminal && make_terminal_raw() < 0)))
        return -1;
    LIST_APPEND(engine->launcher.args, ENGINE_LAUNCHER);
    LIST_APPEND(engine->launcher.args, arena_printf("%d", engine->job_file));
    engine->launcher.env.items = arena_alloc(sizeof(char *));
    init->process = &engine->launcher;
    init->capabilities = engine->capabilities;
    init->own_filter = engine->own_filter;
    init->config_filter = engine->config_filter;
    init->home_in_tmp = false;
    return 0;
}
