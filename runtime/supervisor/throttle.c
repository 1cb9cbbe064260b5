#include "supervisor/throttle.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "supervisor/supervisor.h"

/* Work is charged in pieces of this size, so a command that writes little never waits. */
#define QUANTUM (5 * MILLISECOND)

/* In the state folder, and so shared with the execs' supervisors: the monotonic time by which
 * `cpus` will have paid for the work of them all. Two that race lose one quantum. */
#define PAID_UNTIL "throttle"

static int64_t stream_cpu(const struct supervisor *supervisor)
{
    struct timespec own = {0};

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
    return own.tv_sec * SECOND + own.tv_nsec + redact_client_cpu(supervisor->redactor);
}

int64_t throttle_cpu_used(const struct supervisor *supervisor)
{
    struct rusage reaped = {0};

    getrusage(RUSAGE_CHILDREN, &reaped);
    return stream_cpu(supervisor) + (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * SECOND +
           (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * 1000;
}

static void on_resume(void *context, short ready)
{
    (void)ready;
    streams_pause(context, false);
}

void throttle_watch(struct supervisor *supervisor)
{
    loop_add(&supervisor->loop, &supervisor->throttle.resume, on_resume, &supervisor->streams);
    supervisor->throttle.charged = stream_cpu(supervisor);
    supervisor->throttle.charged_at = clock_monotonic();
}

/* Without the file, each supervisor still keeps to `cpus` by itself. */
static int64_t pay(int state_dir, int64_t from, int64_t duration)
{
    OWNED_FD int file = openat(state_dir, PAID_UNTIL, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int64_t until;

    if (read(file, &until, sizeof(until)) != sizeof(until))
        until = 0;
    until = MAX(until, from) + duration;
    return pwrite(file, &until, sizeof(until), 0) < 0 ? from + duration : until;
}

void throttle_charge(struct supervisor *supervisor)
{
    struct throttle *throttle = &supervisor->throttle;
    uint64_t thousandths = supervisor->job.policy->cpus;

    if (thousandths == POLICY_NONE || !thousandths)
        return;
    int64_t work = stream_cpu(supervisor) - throttle->charged, now = clock_monotonic();
    if (work < QUANTUM)
        return;
    int64_t until =
        pay(supervisor->job.state_dir, throttle->charged_at, work * 1000 / (int64_t)thousandths);

    throttle->charged += work;
    throttle->charged_at = MAX(now, until);
    if (until > now) {
        throttle->resume.due = until;
        streams_pause(&supervisor->streams, true);
    }
}
