#include "supervisor/budget.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "supervisor/deadline.h"
#include "supervisor/stop.h"
#include "supervisor/supervisor.h"

// clang-format off
#define THIS struct budget
const struct schema budget_schema = STRUCT(
    FIELD("nanoseconds", nanoseconds, AN_INTEGER(uint64_t, 0, INT64_MAX / 4)),
    FIELD("stdoutBytes", stdout_bytes, &schema_uint64),
    FIELD("stderrBytes", stderr_bytes, &schema_uint64),
    FIELD("lives", generation, &schema_uint64));
#undef THIS
// clang-format on

static void on_hold_released(void *context, short ready)
{
    struct supervisor *supervisor = context;

    (void)ready;
    fd_close(&supervisor->hold.fd);
    deadline_pause(supervisor, cgroup_is_frozen(supervisor->job.cgroup));
}

void budget_carry_over(struct supervisor *supervisor)
{
    const struct budget *budget = &supervisor->job.budget;

    output_charge(supervisor->streams.out.output, budget->stdout_bytes);
    output_charge(supervisor->streams.err.output, budget->stderr_bytes);
}

/* What waits in the pipe is spent too, since no restore writes it again. */
static uint64_t used_by(const struct relay *relay)
{
    int waiting;

    if (ioctl(relay->source, FIONREAD, &waiting) < 0)
        waiting = 0;
    return output_used(relay->output) + (uint64_t)waiting;
}

static int tell_budget(const struct supervisor *supervisor, int socket)
{
    const struct budget budget = {
        (uint64_t)deadline_used(supervisor), used_by(&supervisor->streams.out),
        used_by(&supervisor->streams.err), supervisor->job.budget.generation + 1,
        network_has_connections(supervisor) ? 0
                                            : clock_monotonic() - supervisor->gateway.last_closed};

    return fd_send(socket, &budget, sizeof(budget), NULL, 0);
}

static void hold_clock(struct supervisor *supervisor, int socket)
{
    if (supervisor->hold.handle)
        fd_close(&supervisor->hold.fd);
    else
        loop_add(&supervisor->loop, &supervisor->hold, on_hold_released, supervisor);
    supervisor->hold.fd = socket;
    deadline_pause(supervisor, true);
}

/* `theirs` gets the socket that goes with the answer, if any does. */
static int obey(struct supervisor *supervisor, enum control_kind kind, int *theirs)
{
    int ends[2];

    if (kind == CONTROL_CHECKPOINTED) {
        supervisor_note_checkpoint(supervisor);
        return 0;
    }
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("make a socket pair");
    OWNED_FD int ours = ends[0];
    *theirs = ends[1];
    if (kind == CONTROL_BUDGET)
        return tell_budget(supervisor, ours);
    hold_clock(supervisor, fd_take(&ours));
    return 0;
}

void budget_answer(struct supervisor *supervisor, const struct control_message *request, int answer)
{
    OWNED_FD int theirs = -1;
    int result = obey(supervisor, request->kind, &theirs);

    control_answer(answer, result, &theirs, theirs >= 0);
}
