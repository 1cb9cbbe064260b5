/* `exec`. */
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/isolation.h"
#include "base/text.h"
#include "container/lifecycle.h"
#include "policy/keys.h"

struct execution {
    const struct container *container;
    const struct exec_options *options;
    struct policy policy;
    struct plan plan;
    struct cgroup cgroup;
    const char *name; /* of the cgroup that is made for it, if any */
    struct launch launch;
};

/* Engines match the second half. */
static int refuse_stopped(void)
{
    return error_new("the container has stopped: cannot exec in a stopped container");
}

bool container_is_stopping(const struct container *container)
{
    OWNED_FD int init = process_open(container->state.init);
    int networks[] = {-1, -1};

    if (init < 0 || process_is_dying(container->state.init.pid))
        return true;
    if (!container->state.supervisor.pid)
        return false;

    int asked = supervisor_ask(container_supervisor(container), CONTROL(CONTROL_NETWORK), networks);
    fd_close(&networks[0]);
    fd_close(&networks[1]);
    return asked < 0 && error_number() != ETIMEDOUT;
}

static int check_status(struct execution *execution)
{
    enum container_status status = container_status(execution->container);

    if (status == STATUS_STOPPED || status == STATUS_CREATING)
        return refuse_stopped();
    if (status == STATUS_PAUSED && !execution->options->ignore_paused)
        return error_new("cannot exec in a paused container (use --ignore-paused to override)");
    return 0;
}

/* What confines the container confines an exec that doesn't say otherwise. Its environment doesn't
 * carry over. */
static int inherit(struct execution *execution)
{
    const struct oci_process *init = &execution->container->stored.process;
    struct oci_process *process = execution->launch.process;

    process->capabilities = process->capabilities ?: init->capabilities;
    process->scheduler = process->scheduler ?: init->scheduler;
    process->io_priority = process->io_priority ?: init->io_priority;
    if (process->rlimits.count == 0)
        process->rlimits = init->rlimits;
    if (text_empty(process->apparmor_profile))
        process->apparmor_profile = init->apparmor_profile;
    if (text_empty(process->selinux_label))
        process->selinux_label = init->selinux_label;
    if (!process->oom_score_adj.set)
        process->oom_score_adj = init->oom_score_adj;
    if (!process->user.umask.set)
        process->user.umask = init->user.umask;
    if (!process->exec_cpu_affinity.initial && !process->exec_cpu_affinity.final)
        process->exec_cpu_affinity = init->exec_cpu_affinity;
    return 0;
}

static int apply_policy(struct execution *execution)
{
    const struct container *container = execution->container;
    struct oci_process *process = execution->launch.process;
    struct host_facts facts = container->stored.facts;
    struct policy base = container->stored.policy;
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_errno("read the limit on open files");
    /* This caller's hard limit may be lower than that of `create`'s. */
    facts.open_files_limit = MIN(facts.open_files_limit, files.rlim_max);
    if (container_tighten(container, MOMENT_EXEC, &base) < 0 ||
        policy_resolve_exec(&base, process, &execution->policy) < 0)
        return -1;
    /* `exec --background` has no deadline of its own, unless it asks for one. */
    if (execution->options->launch.reader == READER_LOG &&
        base.exec_timeout == container->stored.policy.exec_timeout &&
        execution->policy.terms[KEY_EXEC_TIMEOUT].source == base.terms[KEY_EXEC_TIMEOUT].source)
        execution->policy.exec_timeout = POLICY_NONE;
    execution->plan = container->stored.plan;
    return policy_apply_exec(&execution->policy, &facts, &container->config, process,
                             &execution->plan);
}

static int check_isolation(struct execution *execution)
{
    const struct oci_user *user = &execution->launch.process->user;
    const struct oci_user *first = &execution->container->stored.process.user;

    if (execution->plan.engine.single_user && (user->uid != first->uid || user->gid != first->gid))
        return error_new("this sandbox's engine runs as user %u:%u alone: exec as that user",
                         first->uid, first->gid);
    return isolation_check_command(&execution->policy, "exec");
}

/* The keeper is in the outer network namespace. Only the supervisor has the inner one. */
static int find_inner_network(const struct container *container, struct launch *launch)
{
    int networks[] = {-1, -1};

    if (supervisor_ask(container_supervisor(container), CONTROL(CONTROL_NETWORK), networks) < 0)
        return -1;
    fd_close(&networks[0]);
    launch->inner = networks[1];
    if (launch->plan->isolated && launch->inner < 0)
        return error_new("the sandbox's supervisor has no isolated network to give");
    return 0;
}

static int find_namespaces(struct execution *execution)
{
    struct launch *launch = &execution->launch;
    struct process_id init = execution->container->state.init;

    int opened = namespaces_open_process(init.pid, &launch->namespaces);
    struct error cause = error_save();
    /* Checked afterwards: they are the container's only if the pid is still its. */
    OWNED_FD int alive = process_open(init);

    if (alive < 0)
        return refuse_stopped();
    error_restore(&cause);
    return opened < 0 || (launch->plan->supervised &&
                          find_inner_network(execution->container, launch) < 0)
               ? -1
               : launch_check(launch);
}

static int choose_cgroup(struct execution *execution)
{
    const struct cgroup *container = &execution->container->state.cgroup;

    execution->cgroup = *container;
    if (execution->options->cgroups.count &&
        cgroup_existing_child(container, execution->options->cgroups, &execution->cgroup) < 0)
        return error_wrap("--cgroup");
    if (execution->plan.supervised) {
        execution->name = execution->options->id;
        execution->cgroup = cgroup_child(&execution->cgroup, execution->name);
    }
    return 0;
}

static int spawn(struct execution *execution)
{
    const struct state *state = &execution->container->state;
    struct supervisor_job job = container_job(execution->container);
    struct launch *launch = &execution->launch;

    job.is_exec = true;
    job.exec_id = launch->exec_id = execution->name;
    job.notice = execution->options->notice;
    job.ends_with_runtime = !execution->options->launch.detach;
    launch->chroot = state->mount_beneath_root.set ? state->rootfs : NULL;
    launch->cgroup_exists = !execution->plan.supervised;
    /* A cgroup that the caller named must be the one that the command gets. */
    launch->cgroup_standby = execution->options->cgroups.count ? 0 : state->init.pid;
    return launch_supervisor(launch, job) < 0 ? -1 : native_backend.spawn(&native_backend, launch);
}

static int (*const steps[])(struct execution *) = {
    check_status, inherit, apply_policy, check_isolation, find_namespaces, choose_cgroup, spawn,
};

int container_exec(struct container *container, struct oci_process *process,
                   const struct exec_options *options, struct launched *launched)
{
    struct execution execution = {container, .options = options};
    int result = 0;

    execution.launch = (struct launch){LAUNCH_EMPTY,
                                       .kind = LAUNCH_EXEC,
                                       .options = &options->launch,
                                       .policy = &execution.policy,
                                       .plan = &execution.plan,
                                       .process = process,
                                       .cgroup = &execution.cgroup};
    container_fill_launch(container, &execution.launch);
    for (size_t i = 0; i < ARRAY_SIZE(steps) && result == 0; i++)
        result = steps[i](&execution);
    fd_close(&execution.launch.inner);
    if (result == 0) {
        *launched = execution.launch.launched;
        return container_lock(container, LOCK_NONE);
    }
    launch_abort(&execution.launch);

    struct error cause = error_save();
    if (execution.name)
        cgroup_destroy(&execution.cgroup);
    /* A kill freezes the cgroup and ends an exec's processes before the first process has gone, so
     * an exec that races it can fail in many ways. */
    if (cause.number != ETIMEDOUT && container_is_stopping(container))
        return refuse_stopped();
    error_restore(&cause);
    return -1;
}
