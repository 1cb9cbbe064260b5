#include "linux/tuning.h"

#include <inttypes.h>
#include <linux/ioprio.h>
#include <linux/sched/types.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "linux/host.h"

enum { WORD_BITS = 8 * sizeof(unsigned long) };

int tuning_raise_limits(const struct oci_process *process)
{
    FOR_EACH(limit, process->rlimits) {
        struct rlimit current;

        if (getrlimit(limit->type, &current) < 0 || limit->hard <= current.rlim_max)
            continue;
        if (setrlimit(limit->type, &(struct rlimit){current.rlim_cur, limit->hard}) < 0)
            return error_errno("process.rlimits: raise %s to %" PRIu64 ", above the runtime's own "
                               "%" PRIu64,
                               word_name(oci_rlimit_types, limit->type), limit->hard,
                               (uint64_t)current.rlim_max);
    }
    return 0;
}

int tuning_set_limits(const struct oci_process *process)
{
    FOR_EACH(limit, process->rlimits)
        if (setrlimit(limit->type, &(struct rlimit){limit->soft, limit->hard}) < 0)
            return error_errno("process.rlimits: set %s", word_name(oci_rlimit_types, limit->type));
    return 0;
}

enum { MASK_BITS = 8192 };

struct mask {
    unsigned long words[MASK_BITS / (8 * sizeof(unsigned long))];
};

static int parse_list(const char *list, struct mask *mask)
{
    string_list ranges = text_split(list ?: "", ",");

    *mask = (struct mask){0};
    FOR_EACH(range, ranges) {
        char *rest = arena_strdup(*range);
        const char *start = strsep(&rest, "-");
        uint64_t first, last;

        if (text_to_uint(text_trim(start), MASK_BITS - 1, &first) < 0 ||
            text_to_uint(text_trim(rest ?: start), MASK_BITS - 1, &last) < 0 || last < first)
            return error_new("\"%s\" must be a list like 0-3,7", list);
        for (uint64_t bit = first; bit <= last; bit++)
            mask->words[bit / WORD_BITS] |= 1UL << bit % WORD_BITS;
    }
    return 0;
}

int tuning_set_affinity(const char *cpus)
{
    struct mask mask;

    if (text_empty(cpus)) {
        /* The kernel cuts this down to the cpuset. If it refuses, the inherited mask serves. */
        memset(&mask, 0xff, sizeof(mask));
        syscall(SYS_sched_setaffinity, 0, sizeof(mask), &mask);
        return 0;
    }
    if (parse_list(cpus, &mask) < 0)
        return error_wrap("process.execCPUAffinity");
    if (syscall(SYS_sched_setaffinity, 0, sizeof(mask), &mask) < 0)
        return error_errno("process.execCPUAffinity \"%s\"", cpus);
    return 0;
}

static int set_scheduler(const struct oci_scheduler *scheduler)
{
    struct sched_attr attributes = {
        .size = sizeof(attributes),
        .sched_policy = scheduler->policy,
        .sched_flags = scheduler->flags,
        .sched_nice = scheduler->nice,
        .sched_priority = (uint32_t)scheduler->priority,
        .sched_runtime = scheduler->runtime,
        .sched_deadline = scheduler->deadline,
        .sched_period = scheduler->period,
    };

    return syscall(SYS_sched_setattr, 0, &attributes, 0) < 0 ? error_errno("process.scheduler") : 0;
}

static int set_memory_policy(const struct oci_memory_policy *policy)
{
    struct mask nodes;

    if (parse_list(policy->nodes, &nodes) < 0)
        return error_wrap("linux.memoryPolicy.nodes");
    if (syscall(SYS_set_mempolicy, policy->mode | policy->flags, &nodes, MASK_BITS + 1) < 0)
        return error_errno("linux.memoryPolicy");
    return 0;
}

int tuning_apply(const struct oci_config *config, const struct oci_process *process)
{
    const struct oci_io_priority *io = process->io_priority;

    if (process->scheduler && set_scheduler(process->scheduler) < 0)
        return -1;
    if (io && syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0,
                      io->class << IOPRIO_CLASS_SHIFT | io->priority) < 0)
        return error_errno("process.ioPriority");
    if (config->linux.memory_policy && set_memory_policy(config->linux.memory_policy) < 0)
        return -1;
    if (config->linux.personality && personality(config->linux.personality->domain) < 0)
        return error_errno("linux.personality");
    return 0;
}

int tuning_set_oom_score(int proc, const struct oci_process *process)
{
    if (process->oom_score_adj.set &&
        host_write_proc(proc, "self/oom_score_adj",
                        arena_printf("%" PRId64, process->oom_score_adj.value)) < 0)
        return error_wrap("process.oomScoreAdj");
    return 0;
}
