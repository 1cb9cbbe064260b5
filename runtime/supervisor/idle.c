#include "supervisor/idle.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "supervisor/supervisor.h"

/* The period is the shortest that the kernel times, and less than a fork takes. */
enum { THREAD_LIMIT = 256, PERIOD_NANOSECONDS = 10000 };

/* It sends us one SIGIO, once the thread has run for the period. */
static int open_counter(pid_t thread)
{
    struct perf_event_attr clock = {.size = sizeof(clock),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = PERIOD_NANOSECONDS,
                                    .disabled = 1};
    OWNED_FD int counter =
        (int)syscall(SYS_perf_event_open, &clock, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (counter < 0 || fcntl(counter, F_SETOWN, getpid()) < 0 ||
        fcntl(counter, F_SETFL, O_ASYNC) < 0 || ioctl(counter, PERF_EVENT_IOC_REFRESH, 1) < 0)
        return error_errno("watch thread %d", thread);
    return fd_take(&counter);
}

static bool open_counters(struct idle_watch *idle, const struct cgroup *cgroup)
{
    pid_list pids;

    if (cgroup_processes(cgroup, &pids) < 0)
        return false;
    FOR_EACH(pid, pids) {
        string_list threads;

        if (dir_list(AT_FDCWD, arena_printf("/proc/%d/task", *pid), &threads) < 0 ||
            idle->count + threads.count > THREAD_LIMIT)
            return false;
        FOR_EACH(thread, threads) {
            int counter = open_counter((pid_t)strtol(*thread, NULL, 10));

            idle->counters[idle->count++] = counter;
            /* ESRCH: it has ended, and may be the first thread of a process that lives on. */
            if (counter < 0 && error_number() != ESRCH) {
                idle->refused = true;
                return false;
            }
        }
    }
    return true;
}

static void close_counters(struct idle_watch *idle)
{
    while (idle->count)
        fd_close(&idle->counters[--idle->count]);
    free(idle->counters);
    idle->counters = NULL;
    fd_close(&idle->signal.fd);
}

/* An exec asks for the network, which ends our rest, and keeps the container's lock from then until
 * its process is in the cgroup. */
static bool may_gain_process(const struct supervisor_job *job)
{
    return !job->is_exec &&
           (flock(job->state_dir, LOCK_EX | LOCK_NB) < 0 || flock(job->state_dir, LOCK_UN) < 0);
}

/* A thread that ran before it had its counter may have started one that has none. */
static bool has_run(const struct supervisor *supervisor)
{
    struct cgroup_usage now = {0};

    cgroup_usage(supervisor->job.cgroup, &now);
    return now.cpu_nanoseconds.value != supervisor->limits.usage.cpu_nanoseconds.value;
}

void idle_begin(struct supervisor *supervisor)
{
    struct idle_watch *idle = &supervisor->idle;
    sigset_t io;

    if (idle->refused || !disk_may_rest(supervisor) || may_gain_process(&supervisor->job))
        return;
    sigemptyset(&io);
    sigaddset(&io, SIGIO);
    sigtimedwait(&io, NULL, &(struct timespec){0});
    idle->signal.fd = signalfd(-1, &io, SFD_CLOEXEC);
    idle->counters = calloc(THREAD_LIMIT, sizeof(*idle->counters));
    if (idle->signal.fd < 0 || !idle->counters || !open_counters(idle, supervisor->job.cgroup) ||
        has_run(supervisor)) {
        close_counters(idle);
        return;
    }
    supervisor->limits.tick.due = supervisor->disk.tick.due = supervisor->layer.fit.due = 0;
}

void idle_end(struct supervisor *supervisor)
{
    struct event *timers[] = {&supervisor->limits.tick, &supervisor->disk.tick,
                              &supervisor->layer.fit};

    if (!supervisor->idle.counters)
        return;
    close_counters(&supervisor->idle);
    supervisor->limits.was_idle = false;
    FOR_EACH_IN_ARRAY(timer, timers)
        if (supervisor->phase == PHASE_RUNNING && (*timer)->handle)
            (*timer)->due = clock_monotonic() + MILLISECOND;
}

static void on_signal(void *context, short ready)
{
    (void)ready;
    idle_end(context);
}

void idle_watch(struct supervisor *supervisor)
{
    loop_add(&supervisor->loop, &supervisor->idle.signal, on_signal, supervisor);
}
