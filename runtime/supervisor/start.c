#include "supervisor/start.h"

#include "supervisor/capabilities.h"
#include "supervisor/deadline.h"
#include "supervisor/supervisor.h"

int supervisor_start(struct supervisor *supervisor)
{
    if (network_start(supervisor) < 0)
        return -1;
    if (limits_start(supervisor) < 0 ||
        capabilities_drop_unused(&supervisor->job, supervisor->traps.guards.count > 0) < 0)
        return -1;
    supervisor_record_start(supervisor);
    streams_resize(&supervisor->streams);
    deadline_start(supervisor);
    budget_carry_over(supervisor);
    if (supervisor->job.notice)
        supervisor_notice(supervisor, "%s", supervisor->job.notice);
    supervisor->phase = PHASE_RUNNING;
    return 0;
}
