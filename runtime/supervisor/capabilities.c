#include "supervisor/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>

#include "linux/credentials.h"

#define BIT(capability) (UINT64_C(1) << CAP_##capability)

/* To kill a workload of any user, to write records and cgroup files wherever they lie, and for the
 * redactor to become nobody. */
#define ALWAYS (BIT(KILL) | BIT(DAC_OVERRIDE) | BIT(SETUID) | BIT(SETGID))

static uint64_t needed_by(const struct supervisor_job *job, bool has_guards)
{
    /* PERFMON is to learn when an idle workload runs again. */
    uint64_t needed = ALWAYS | BIT(PERFMON);

    /* To find the deleted files that the workload holds open or mapped. */
    if (!job->is_exec && job->policy->disk != POLICY_NONE)
        needed |= BIT(SYS_PTRACE) | BIT(CHECKPOINT_RESTORE);
    /* To take set-id bits and capabilities off what the run left in a bind. */
    if (job->plan->setid != SETID_IGNORED)
        needed |= BIT(FOWNER) | BIT(SETFCAP);
    /* To carry out the workload's set-id chmod in its own volumes. */
    if (job->plan->setid == SETID_PREVENTED)
        needed |= BIT(SYS_PTRACE) | BIT(SYS_CHROOT) | BIT(FSETID);
    /* To mount a hidden or read-only path again, and to see that it has no writer. */
    if (has_guards)
        needed |= BIT(SYS_ADMIN) | BIT(SYS_CHROOT) | BIT(SYS_PTRACE) | BIT(LEASE);
    return needed;
}

static int keep_only(uint64_t needed, const struct policy *policy)
{
    if (credentials_keep_only(needed) < 0)
        return -1;
    /* The operator's hook runs as a full root, whose capabilities come back at its exec. */
    if (!policy->on_violation && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("set no_new_privs");
    return 0;
}

int capabilities_drop_unused(const struct supervisor_job *job, bool has_guards)
{
    return keep_only(needed_by(job, has_guards), job->policy);
}

int capabilities_keep_for_cells(const struct policy *policy)
{
    /* To reach a driver's socket through /proc, and to remove its files from sticky folders. */
    return keep_only(ALWAYS | BIT(SYS_PTRACE) | BIT(FOWNER), policy);
}
