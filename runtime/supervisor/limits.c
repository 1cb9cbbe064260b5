/* The kernel enforces `memory`, `pids` and the size of scratch space in silence. We sample its
 * counters, once a second and at the end, to say so. */
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "supervisor/supervisor.h"

/* From the kill to the end of a large process. */
#define OOM_EXIT_TIME (2 * SECOND)

/* On v2 an exec's cgroup has no counters of memory or pids, so it shares the container's. */
static bool shares_counters(const struct supervisor *supervisor)
{
    return supervisor->job.exec_name && supervisor->job.cgroup->layout == CGROUP_V2;
}

static uint64_t increase(uint64_t *seen, optional_uint counter)
{
    uint64_t before = *seen;

    *seen = counter.set ? MAX(before, counter.value) : before;
    return *seen - before;
}

static void check_counters(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;

    cgroup_usage(supervisor->job.cgroup, &limits->usage);
    struct cgroup_usage counters = limits->usage;
    if (shares_counters(supervisor))
        cgroup_usage(supervisor->job.container_cgroup, &counters);

    uint64_t kills = increase(&limits->oom_kills, counters.oom_kills);
    uint64_t forks = increase(&limits->refused_forks, counters.refused_forks);
    if (kills) {
        limits->oom_seen_at = clock_monotonic();
        violation_report(supervisor, "memory", "process killed", kills,
                         arena_printf("a process was killed: the sandbox ran out of %s",
                                      violation_setting(supervisor, "memory")));
    }
    if (forks)
        violation_report(supervisor, "pids", "fork refused", forks,
                         arena_printf("a new process or thread was refused: the sandbox is at %s",
                                      violation_setting(supervisor, "pids")));
}

static bool space_is_full(const struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    /* An exec's plan doesn't say whether the container has scratch space. */
    return job->policy->disk != POLICY_NONE && (job->exec_name || job->plan->volumes.count) &&
           exact_space_of(supervisor->keeper, job->policy->disk).full;
}

static void check_space(struct supervisor *supervisor)
{
    bool full = space_is_full(supervisor);

    if (full && !supervisor->limits.space_was_full)
        violation_report(supervisor, "disk", "no space left", 1,
                         arena_printf("writes are refused: the sandbox's space is full at %s",
                                      violation_setting(supervisor, "disk")));
    supervisor->limits.space_was_full = full;
}

static void on_tick(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct limit_watch *limits = &supervisor->limits;
    uint64_t cpu_before = limits->usage.cpu_nanoseconds.value;
    int64_t now = clock_monotonic(), elapsed = now - limits->sampled_at;

    (void)ready;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    check_counters(supervisor);
    optional_uint cpu = limits->usage.cpu_nanoseconds;
    bool ran = !cpu.set || cpu.value != cpu_before;
    bool busy = cpu.set && cpu.value - cpu_before > (uint64_t)elapsed / 200;

    if (ran)
        check_space(supervisor);
    /* Most sandboxes wait for most of their lives, and need not hold what their start freed. */
    if (!ran && !limits->was_idle)
        malloc_trim(0);
    limits->was_idle = !ran;
    limits->sampled_at = now;
    limits->tick.due = now + disk_sample(supervisor, ran, busy);
}

void limits_watch(struct supervisor *supervisor)
{
    loop_add(&supervisor->loop, &supervisor->limits.tick, on_tick, supervisor);
    disk_watch(supervisor);
}

int limits_start(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;
    string_list unenforced = supervisor->job.plan->unenforced;
    struct cgroup_usage before = {0};

    if (disk_start(supervisor) < 0)
        return -1;
    if (shares_counters(supervisor))
        cgroup_usage(supervisor->job.container_cgroup, &before);
    increase(&limits->oom_kills, before.oom_kills);
    increase(&limits->refused_forks, before.refused_forks);
    limits->sampled_at = clock_monotonic();
    limits->tick.due = limits->sampled_at + disk_interval(supervisor);
    if (unenforced.count && !supervisor->job.exec_name)
        supervisor_notice(supervisor, "not enforced, since this user has no cgroup for them: %s",
                          text_join(unenforced, ", "));
    return 0;
}

/* The kernel keeps no count of these, so only the command's own death tells of one. */
static void check_file_size(struct supervisor *supervisor)
{
    if (supervisor->reason == END_SIGNALED && WTERMSIG(supervisor->ending.value) == SIGXFSZ &&
        supervisor->job.policy->file_size != POLICY_NONE)
        violation_report(supervisor, "file-size", "process killed", 1,
                         arena_printf("stopped: a file would have grown past %s",
                                      violation_setting(supervisor, "file-size")));
}

void limits_conclude(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;
    int status = supervisor->ending.value;

    limits->tick.due = 0;
    disk_stop(supervisor);
    if (!supervisor->started)
        return;
    check_counters(supervisor);
    check_space(supervisor);
    check_file_size(supervisor);
    if (supervisor->reason == END_SIGNALED && WTERMSIG(status) == SIGKILL &&
        (!supervisor->stopped || supervisor->keeper_killed) && limits->oom_seen_at &&
        supervisor->ended_at - limits->oom_seen_at < OOM_EXIT_TIME)
        supervisor->reason = END_MEMORY;
}
