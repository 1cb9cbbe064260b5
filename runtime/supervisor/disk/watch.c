/* A file system's growth is cheap to read but may be anyone's, so it only says when to measure. A
 * child does that, so no deadline waits for it, and the sandbox is frozen meanwhile, so it gains
 * nothing by making the measurement slow. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "linux/backing.h"
#include "supervisor/client.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

/* The next sample comes before a writer of this speed could pass the limit. */
enum { FASTEST_BYTES_PER_NANOSECOND = 4 };
#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define SHORTEST_INTERVAL_WHILE_GROWING (2 * MILLISECOND)
/* fallocate takes no time, and so can bring a sandbox close to the limit between two samples. */
#define LONGEST_INTERVAL_WHILE_ACTIVE (100 * MILLISECOND)
/* A measurement that is not urgent waits this long after the last, and this many times as long as
 * the last took. */
#define SHORTEST_REST (5 * SECOND)
enum { REST_FACTOR = 200 };
/* Until the baseline is known, a neighbour's writes and deletions can pass for the sandbox's. */
#define BASELINE_TIME (250 * MILLISECOND)
/* Descriptors that are merely being passed have arrived after this time. */
#define SUSPICION_TIME (100 * MILLISECOND)

struct answer {
    struct disk_usage usage;
    char failure[200];
};

static int64_t limit_of(const struct supervisor *supervisor)
{
    return (int64_t)supervisor->job.policy->disk;
}

/* Growth that is too small to measure for. */
static int64_t tolerance(const struct supervisor *supervisor)
{
    return limit_of(supervisor) / 64;
}

/* The space that is the sandbox's alone. Its volumes count with a margin, so that filling them
 * gives ENOSPC and doesn't end the run. */
static int64_t private_bytes(const struct supervisor *supervisor)
{
    const struct held_layer *layer = &supervisor->layer;
    const struct volume *volume = supervisor->job.plan->volumes.items;
    int64_t used = 0;

    /* What is set aside because the host is short of space would count as used. */
    if (layer->backing >= 0 && volume->backing != BACKING_FOLDER && !layer->host_is_short)
        used = (int64_t)backing_space(layer->backing, volume).used - limit_of(supervisor) / 16;
    return MAX(used, 0) + writable_mounts_tmpfs(&supervisor->disk.mounts);
}

static _Noreturn void measure(const struct supervisor *supervisor, int pipe)
{
    const struct disk_watch *disk = &supervisor->disk;
    const struct measure_job job = {disk->kind,
                                    &disk->mounts,
                                    supervisor->job.cgroup,
                                    supervisor->keeper,
                                    supervisor->job.state_dir,
                                    limit_of(supervisor) - private_bytes(supervisor),
                                    tolerance(supervisor)};
    struct answer answer = {.usage = disk->usage};
    LIST(int) kept = {0};

    /* A rootless user can read the files of its other ids only from inside. */
    if (supervisor->users >= 0 && geteuid() != 0)
        setns(supervisor->users, CLONE_NEWUSER);
    if (job.kind != MEASURE_DECIDING)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "agentsbx-disk");
    LIST_APPEND(kept, pipe);
    LIST_APPEND(kept, job.state_dir);
    FOR_EACH(mount, disk->mounts)
        LIST_APPEND(kept, mount->fd);
    if (fd_close_others(0, kept.items, kept.count) < 0 || disk_measure(&job, &answer.usage) < 0)
        snprintf(answer.failure, sizeof(answer.failure), "%.199s", error_message());
    /* If the supervisor has died, the keeper must run to end the sandbox. */
    if (write(pipe, &answer, sizeof(answer)) < 0)
        disk_measure_thaw(job.cgroup, job.state_dir);
    _exit(0);
}

static void end_measurement(struct supervisor *supervisor)
{
    struct disk_watch *disk = &supervisor->disk;
    OWNED_FD int child = disk->child ? process_pidfd(disk->child) : -1;

    /* A child that is stuck in a file system is left to die there. */
    if (child >= 0 && process_signal(child, SIGKILL) == 0 && fd_wait_readable(child, 1000) > 0)
        waitpid(disk->child, NULL, 0);
    if (disk->child && disk->kind == MEASURE_DECIDING)
        disk_measure_thaw(supervisor->job.cgroup, supervisor->job.state_dir);
    fd_close(&disk->measured.fd);
    fd_close(&disk->verdict[0]);
    fd_close(&disk->verdict[1]);
    disk->child = 0;
}

/* After a failure, the next sample tries again. */
static void begin_measurement(struct supervisor *supervisor, enum measure_kind kind)
{
    struct disk_watch *disk = &supervisor->disk;
    int ends[2];

    end_measurement(supervisor);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    OWNED_FD int ours = ends[0];
    OWNED_FD int its = ends[1];
    disk->kind = kind;
    pid_t child = fork();

    if (child == 0)
        measure(supervisor, its);
    if (child < 0)
        return;
    disk->child = child;
    disk->measured.fd = fd_take(&ours);
    disk->began = clock_monotonic();
    disk->churn = 0;
}

static bool is_deciding(const struct disk_watch *disk)
{
    return disk->child && disk->kind != MEASURE_ROUTINE;
}

/* Growth during which the sandbox used no CPU time is a neighbour's. It is dropped only at the next
 * sample, since the kernel adds up the time of a running process late. */
static void sample(struct supervisor *supervisor)
{
    struct disk_watch *disk = &supervisor->disk;
    struct space now = writable_mounts_shared(&disk->mounts);
    struct cgroup_usage counters = {0};

    if (!disk->ending && (disk->mounts.unpolled || now.bytes != disk->usage.sample.bytes ||
                          now.files != disk->usage.sample.files))
        cgroup_usage(supervisor->job.cgroup, &counters);
    if (counters.cpu_nanoseconds.set && counters.cpu_nanoseconds.value == disk->cpu) {
        disk->usage.sample = disk->last_tick;
    } else {
        int64_t change = disk_usage_advance(&disk->usage, now);

        disk->rise = MAX(0, disk->rise + change);
        disk->churn += disk->mounts.unpolled ? limit_of(supervisor) : llabs(change);
        disk->cpu = MAX(disk->cpu, counters.cpu_nanoseconds.value);
    }
    disk->last_tick = now;
}

static int64_t most_used(const struct supervisor *supervisor)
{
    const struct disk_watch *disk = &supervisor->disk;

    return disk->usage.added + (disk->usage.holds_unseen ? MAX(disk->usage.unexplained, 0) : 0) +
           disk->rise + private_bytes(supervisor);
}

/* Once neighbours have raised a false alarm, the next needs the sandbox to have used the CPU time
 * that writing so much takes. Without a cgroup we go by the time that has passed. */
static bool is_urgent(const struct supervisor *supervisor, int64_t most)
{
    const struct disk_watch *disk = &supervisor->disk;
    int64_t needed = (limit_of(supervisor) - disk->decided) / FASTEST_BYTES_PER_NANOSECOND;
    int64_t used =
        disk->cpu ? (int64_t)(disk->cpu - disk->cpu_at_decision) : clock_monotonic() - disk->began;

    return most - disk->decided > tolerance(supervisor) &&
           (disk->usage.holds_unseen || disk->usage.unexplained <= tolerance(supervisor) ||
            used >= needed);
}

static int64_t next_sample(const struct supervisor *supervisor, int64_t now, int64_t room,
                           bool growing)
{
    int64_t interval = (MAX(room, 0) + tolerance(supervisor)) / FASTEST_BYTES_PER_NANOSECOND;

    if (!supervisor->limits.was_idle && supervisor->phase == PHASE_RUNNING)
        interval = MIN(interval, LONGEST_INTERVAL_WHILE_ACTIVE);
    /* An idle sandbox wakes us only once a second, for this and the other limits together. */
    if (interval >= SECOND)
        return supervisor->limits.tick.due > now ? supervisor->limits.tick.due : now + SECOND;
    return now + MAX(interval, growing ? SHORTEST_INTERVAL_WHILE_GROWING : SHORTEST_INTERVAL);
}

static void on_tick(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct disk_watch *disk = &supervisor->disk;
    int64_t now = clock_monotonic();

    (void)ready;
    /* A kill can come just before the child freezes the keeper, which must report it. */
    if (supervisor->phase > PHASE_RUNNING) {
        end_measurement(supervisor);
        return;
    }
    disk->tick.due = now + SECOND;
    if (is_deciding(disk))
        return;
    int64_t rise_before = disk->rise;
    sample(supervisor);

    int64_t most = most_used(supervisor), room = limit_of(supervisor) - most;
    bool rested = now >= disk->rest_until;
    if (disk->recheck_at ? now >= disk->recheck_at
                         : room < 0 && (rested || is_urgent(supervisor, most))) {
        begin_measurement(supervisor, MEASURE_DECIDING);
    } else if (rested && !disk->child &&
               (disk->churn > tolerance(supervisor) ||
                (!disk->usage.has_baseline && now >= disk->began + BASELINE_TIME))) {
        /* It finds the baseline, and later the growth that a neighbour's deletions hide. */
        begin_measurement(supervisor, MEASURE_ROUTINE);
    }
    if (!is_deciding(disk))
        disk->tick.due = next_sample(supervisor, now, room, disk->rise > rise_before);
}

bool disk_may_rest(const struct supervisor *supervisor)
{
    const struct disk_watch *disk = &supervisor->disk;

    return !disk->tick.handle ||
           (disk->usage.has_baseline && !disk->child && !disk->recheck_at &&
            disk->churn <= tolerance(supervisor) && most_used(supervisor) <= limit_of(supervisor));
}

void disk_stop(struct supervisor *supervisor)
{
    /* A command that has only just ended fails as if it had been killed. */
    if (supervisor->phase == PHASE_DRAINING && !supervisor->stopped) {
        supervisor->stopped = true;
        supervisor->reason = END_DISK;
    }
    supervisor_stop(supervisor, END_DISK);
}

static void stop_all(struct supervisor *supervisor, const char *detail, const char *text)
{
    struct control_message notice = control_notice("disk", detail, text);

    if (supervisor->stopped)
        return;
    notice.value = END_DISK;
    supervisor_tell_all(supervisor->job.state_dir, &notice);
    disk_stop(supervisor);
    violation_report(supervisor, "disk", detail, 1, text);
}

/* A routine measurement can lead to a deciding one, and never lowers the estimate. */
static void take_routine(struct disk_watch *disk, const struct disk_usage *found)
{
    if (!found->has_baseline) {
        disk->recheck_at = clock_monotonic();
        return;
    }
    disk->usage.has_baseline = true;
    disk->usage.baseline = found->baseline;
    disk->rise = MAX(disk->rise, found->added - disk->usage.added);
}

static void decide(struct supervisor *supervisor, const struct disk_usage *found, int64_t private)
{
    struct disk_watch *disk = &supervisor->disk;
    const char *setting = violation_setting(supervisor, "disk");
    bool was_suspected = disk->suspected;

    disk->usage = *found;
    disk->last_tick = found->sample;
    disk->rise = 0;
    disk->cpu_at_decision = disk->cpu;
    disk->decided = most_used(supervisor);
    disk->suspected = found->holds_unseen && disk->decided > limit_of(supervisor);
    disk->recheck_at = disk->suspected ? clock_monotonic() + SUSPICION_TIME : 0;
    if (found->added + private > limit_of(supervisor))
        stop_all(supervisor, "exceeded",
                 arena_printf("stopped: the sandbox wrote more than %s", setting));
    else if (was_suspected && disk->suspected)
        stop_all(supervisor, "exceeded",
                 arena_printf("stopped: the disk grew by more than %s while the sandbox kept "
                              "descriptors in a socket or deleted files mapped",
                              setting));
}

static void on_measured(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct disk_watch *disk = &supervisor->disk;
    int64_t now = clock_monotonic();
    struct answer answer;

    (void)ready;
    if (read(disk->measured.fd, &answer, sizeof(answer)) != sizeof(answer))
        answer = (struct answer){.failure = "the measuring process was killed"};
    disk->rest_until = now + MAX(SHORTEST_REST, REST_FACTOR * (now - disk->began));
    if (!disk->ending)
        disk->tick.due = now + SHORTEST_INTERVAL_WHILE_GROWING;
    if (answer.failure[0])
        stop_all(supervisor, "not measurable",
                 arena_printf("stopped: %s cannot be checked: %s",
                              violation_setting(supervisor, "disk"), answer.failure));
    else if (disk->kind == MEASURE_ROUTINE)
        take_routine(disk, &answer.usage);
    else
        decide(supervisor, &answer.usage, private_bytes(supervisor));
    end_measurement(supervisor);
}

/* The main supervisor hangs up after it has sent its notice, if it has one. */
static void on_verdict(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    fd_close(&supervisor->disk.measured.fd);
}

int disk_watch(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;
    struct disk_watch *disk = &supervisor->disk;

    disk->verdict[0] = disk->verdict[1] = -1;
    loop_add(&supervisor->loop, &disk->measured, job->is_exec ? on_verdict : on_measured,
             supervisor);
    if (job->is_exec || job->policy->disk == POLICY_NONE)
        return 0;

    struct arena_block *mark = arena_mark();
    if (writable_mounts_find(supervisor->keeper, job->config, job->plan->volumes,
                             supervisor->layer.backing, &disk->mounts) < 0)
        return error_wrap("cannot enforce disk");
    arena_release(mark);
    disk->usage.sample = disk->last_tick = writable_mounts_shared(&disk->mounts);
    loop_add(&supervisor->loop, &disk->tick, on_tick, supervisor);
    disk->began = clock_monotonic();
    disk->tick.due = disk->began + SHORTEST_INTERVAL;
    return 0;
}

static void check_lost_writes(struct supervisor *supervisor)
{
    if (supervisor->layer.backing >= 0 &&
        backing_has_failed(supervisor->layer.backing, supervisor->job.plan->volumes.items))
        stop_all(supervisor, "writes lost",
                 "stopped: the host's disk is full, and some of what the sandbox wrote is lost");
}

void disk_answer(struct supervisor *supervisor, int answer)
{
    struct disk_watch *disk = &supervisor->disk;

    check_lost_writes(supervisor);
    if (disk->tick.due && supervisor->phase <= PHASE_RUNNING)
        on_tick(supervisor, 0);
    control_answer(answer, 0, disk->verdict,
                   is_deciding(disk) &&
                       (disk->verdict[0] >= 0 || pipe2(disk->verdict, O_CLOEXEC) == 0));
}

static void check_last_writes(struct supervisor *supervisor)
{
    const struct supervisor_job *job = &supervisor->job;

    if (job->is_exec) {
        supervisor_ask((struct supervisor_address){job->state_dir, job->main_supervisor},
                       CONTROL(CONTROL_DISK), &supervisor->disk.measured.fd);
        return;
    }
    check_lost_writes(supervisor);
    sample(supervisor);
    if (most_used(supervisor) > limit_of(supervisor))
        begin_measurement(supervisor, MEASURE_FINAL);
}

bool disk_settled(struct supervisor *supervisor)
{
    struct disk_watch *disk = &supervisor->disk;

    if (!disk->ending) {
        disk->ending = true;
        disk->tick.due = 0;
        end_measurement(supervisor);
        if (!supervisor->stopped_at && supervisor->job.policy->disk != POLICY_NONE)
            check_last_writes(supervisor);
    }
    if (disk->measured.fd >= 0 && !supervisor->stopped_at)
        return false;
    end_measurement(supervisor);
    writable_mounts_close(&disk->mounts);
    return true;
}
