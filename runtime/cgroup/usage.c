/* The few counters that a record needs. */
#include "base/arena.h"
#include "cgroup/tree.h"

void cgroup_usage(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
    struct arena_block *mark = arena_mark();
    const char *cpu = cgroup_folder(cgroup, "cpuacct"), *memory = cgroup_folder(cgroup, "memory");

    if (cgroup->layout == CGROUP_V2) {
        usage->cpu_nanoseconds = control_number(cpu, "cpu.stat", "usage_usec");
        usage->cpu_nanoseconds.value *= 1000;
        usage->peak_memory_bytes = control_number(memory, "memory.peak", NULL);
        usage->oom_kills = control_number(memory, "memory.events", "oom_kill");
    } else {
        usage->cpu_nanoseconds = control_number(cpu, "cpuacct.usage", NULL);
        usage->peak_memory_bytes = control_number(memory, "memory.max_usage_in_bytes", NULL);
        usage->oom_kills = control_number(memory, "memory.oom_control", "oom_kill");
    }
    usage->refused_forks = control_number(cgroup_folder(cgroup, "pids"), "pids.events", "max");
    arena_release(mark);
}
