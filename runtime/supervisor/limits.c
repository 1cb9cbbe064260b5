/* The kernel enforces `memory`, `pids` and the size of volumes in silence. We sample its
 * counters, once a second and at the end, to say so. */
#include <malloc.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "linux/backing.h"
#include "supervisor/client.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

/* From the kill to the end of a large process. */
#define OOM_EXIT_TIME (2 * SECOND)

/* On v2 an exec's cgroup has no counters of memory or pids, so it shares the container's. So does
 * one that runs in a guest. */
static bool shares_counters(const struct supervisor *supervisor)
{
    return supervisor->job.cgroup != supervisor->job.container_cgroup && supervisor->job.is_exec &&
           (supervisor->job.cgroup->layout == CGROUP_V2 || supervisor->job.plan->engine.has_guest);
}

static uint64_t increase(uint64_t *seen, optional_uint counter)
{
    uint64_t before = *seen;

    *seen = counter.set ? MAX(before, counter.value) : before;
    return *seen - before;
}

/* On v1 the running execs don't see the main command's counters, so they are told. On v2 they
 * do, but an idle one would not look. */
static bool tells_execs(const struct supervisor *supervisor)
{
    return supervisor->job.cgroup->layout == CGROUP_V1 && !supervisor->job.plan->engine.has_guest;
}

static void report(struct supervisor *supervisor, const char *key, const char *detail,
                   uint64_t count, const char *text)
{
    const struct control_message notice = control_notice(key, detail, text);

    violation_report(supervisor, key, detail, count, text);
    if (!supervisor->job.is_exec)
        supervisor_tell_all(supervisor->job.state_dir,
                            tells_execs(supervisor) ? &notice : &CONTROL(CONTROL_SAMPLE));
}

void limits_report(struct supervisor *supervisor, uint64_t kills, uint64_t forks)
{
    if (kills) {
        supervisor->limits.oom_seen_at = clock_monotonic();
        report(supervisor, "memory", "process killed", kills,
               arena_printf("a process was killed: the sandbox ran out of %s",
                            violation_setting(supervisor, "memory")));
    }
    if (forks)
        report(supervisor, "pids", "fork refused", forks,
               arena_printf("a new process or thread was refused: the sandbox is at %s",
                            violation_setting(supervisor, "pids")));
}

void limits_sample(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;

    cgroup_usage(supervisor->job.cgroup, &limits->usage);
    struct cgroup_usage counters = limits->usage;
    if (shares_counters(supervisor))
        cgroup_usage(supervisor->job.container_cgroup, &counters);

    uint64_t kills = increase(&limits->oom_kills, counters.oom_kills);
    uint64_t forks = increase(&limits->refused_forks, counters.refused_forks);
    limits_report(supervisor, kills, forks);
    /* The host has killed a part of the engine, after which a guest may limp on or hang. */
    supervisor->engine.out_of_memory |= kills && supervisor->job.plan->engine.has_guest;
    if (supervisor->engine.out_of_memory && !supervisor->job.is_exec)
        supervisor_stop(supervisor, END_MEMORY);
}

void limits_catch_up(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;
    struct cgroup_usage now = {0};

    if (supervisor->phase != PHASE_RUNNING || !tells_execs(supervisor))
        return;
    cgroup_usage(supervisor->job.cgroup, &now);
    limits_report(supervisor, increase(&limits->oom_kills, now.oom_kills),
                  increase(&limits->refused_forks, now.refused_forks));
}

/* Only the main command's supervisor holds the volumes. It tells the execs when they fill up, and
 * again when one ends. */
static void check_space(struct supervisor *supervisor, bool exec_ends)
{
    const struct volume *volume = supervisor->job.plan->volumes.items;
    bool was_full = supervisor->limits.space_was_full;

    if (supervisor->layer.backing < 0 || volume->backing == BACKING_FOLDER)
        return;
    supervisor->limits.space_was_full = backing_space(supervisor->layer.backing, volume).full;
    if (!supervisor->limits.space_was_full || (was_full && !exec_ends))
        return;

    const struct control_message notice =
        control_notice("disk", "no space left",
                       supervisor->layer.host_is_short
                           ? "writes are refused: the host's disk is full"
                           : arena_printf("writes are refused: the sandbox's space is full at %s",
                                          violation_setting(supervisor, "disk")));
    if (!was_full)
        violation_report(supervisor, notice.key, notice.detail, 1, notice.text);
    supervisor_tell_all(supervisor->job.state_dir, &notice);
}

static void on_tick(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct limit_watch *limits = &supervisor->limits;
    uint64_t cpu_before = limits->usage.cpu_nanoseconds.value;

    (void)ready;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    limits_sample(supervisor);
    optional_uint cpu = limits->usage.cpu_nanoseconds;
    bool ran = !cpu.set || cpu.value != cpu_before;

    if (ran) {
        check_space(supervisor, false);
        layer_suit_bulk(supervisor);
    }
    /* Most sandboxes wait for most of their lives, and need not hold what their start freed. */
    if (!ran && !limits->was_idle)
        malloc_trim(0);
    limits->tick.due = clock_monotonic() + SECOND;
    if (!ran && limits->was_idle)
        idle_begin(supervisor);
    limits->was_idle = !ran;
}

int limits_watch(struct supervisor *supervisor)
{
    loop_add(&supervisor->loop, &supervisor->limits.tick, on_tick, supervisor);
    idle_watch(supervisor);
    return disk_watch(supervisor);
}

const char *limits_unenforced_notice(string_list keys)
{
    return arena_printf("not enforced, since this user has no cgroup for them: %s",
                        text_join(keys, ", "));
}

int limits_start(struct supervisor *supervisor)
{
    struct limit_watch *limits = &supervisor->limits;
    string_list unenforced = supervisor->job.plan->unenforced;
    struct cgroup_usage before = {0};

    if (shares_counters(supervisor))
        cgroup_usage(supervisor->job.container_cgroup, &before);
    increase(&limits->oom_kills, before.oom_kills);
    increase(&limits->refused_forks, before.refused_forks);
    limits->tick.due = clock_monotonic() + SECOND;
    if (unenforced.count && !supervisor->job.is_exec)
        supervisor_notice(supervisor, "%s", limits_unenforced_notice(unenforced));
    return 0;
}

void limits_answer(struct supervisor *supervisor, int answer)
{
    if (supervisor->phase <= PHASE_RUNNING)
        check_space(supervisor, true);
    disk_answer(supervisor, answer);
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
    /* The command may have exited by itself just before the kill. */
    if (supervisor->reason == END_DISK || supervisor->reason == END_MEMORY)
        supervisor->ending.value = SIGKILL;
    if (!supervisor->started)
        return;
    /* What an exec leaves running is the main command's to report from now on. */
    if (supervisor->job.is_exec)
        cgroup_count_in_parent(supervisor->job.cgroup, supervisor->keeper);
    limits_sample(supervisor);
    check_space(supervisor, false);
    check_file_size(supervisor);
    if (supervisor->engine.out_of_memory && status && !supervisor->stopped) {
        supervisor->reason = END_MEMORY;
        supervisor->ending.value = SIGKILL;
    }
    if (supervisor->reason == END_SIGNALED && WTERMSIG(status) == SIGKILL &&
        (!supervisor->stopped || supervisor->keeper_killed) && limits->oom_seen_at &&
        supervisor->ended_at - limits->oom_seen_at < OOM_EXIT_TIME)
        supervisor->reason = END_MEMORY;
}
