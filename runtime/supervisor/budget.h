/* What a sandbox has used of its budgets. A checkpoint or snapshot keeps it, and the supervisor of
 * the sandbox that comes of either starts from there. */
#pragma once

#include "oci/schema.h"
#include "supervisor/control.h"

/* Sent from one version to another, so a field may only be added, at the end. */
struct budget {
    uint64_t nanoseconds, stdout_bytes, stderr_bytes;
    uint64_t generation; /* how many supervisors it has had, and so gateways */
    int64_t unconnected; /* nanoseconds since a connection was open. Not stored */
};

extern const struct schema budget_schema;

struct supervisor;

/* Charges the streams. The deadline allows for job.budget by itself. */
void budget_carry_over(struct supervisor *supervisor);
/* CONTROL_BUDGET, CONTROL_HOLD and CONTROL_CHECKPOINTED. */
void budget_answer(struct supervisor *supervisor, const struct control_message *request,
                   int answer);
