#include "engine/guest/processes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

enum { STAT_LIMIT = 4096, ARGUMENTS_LIMIT = 2 << 20 };

struct process {
    pid_t pid, parent, group;
    const char *name;
    bool marked;
};

typedef LIST(struct process) process_list;

static pid_t spawner = -1;

void processes_set_spawner(pid_t pid)
{
    spawner = pid;
}

/* PID 1 and Linux's kthreadd have no parent, and kernel threads no group. */
static bool is_workload(const struct process *process)
{
    return process->parent && process->group && process->pid != spawner &&
           process->parent != spawner;
}

static process_list list_processes(void)
{
    process_list processes = {0};
    string_list names = {0};

    dir_list(AT_FDCWD, "/proc", &names);
    FOR_EACH(name, names) {
        uint64_t pid;
        char *stat =
            text_to_uint(*name, INT32_MAX, &pid) < 0
                ? NULL
                : file_read(AT_FDCWD, arena_printf("/proc/%s/stat", *name), STAT_LIMIT, NULL);
        char *open = stat ? strchr(stat, '(') : NULL, *close = stat ? strrchr(stat, ')') : NULL;

        if (!open || !close || strlen(close) < strlen(") S "))
            continue;
        *close = '\0';

        char *rest;
        pid_t parent = (pid_t)strtol(close + strlen(") S "), &rest, 10);
        LIST_APPEND(processes, (struct process){(pid_t)pid, parent, (pid_t)strtol(rest, NULL, 10),
                                                open + 1, false});
    }
    return processes;
}

static void signal_children(process_list processes, pid_t parent, int signal,
                            bool (*spared)(pid_t child))
{
    FOR_EACH(process, processes) {
        if (process->parent != parent || process->marked || (spared && spared(process->pid)))
            continue;
        process->marked = true;
        kill(process->pid, signal);
        signal_children(processes, process->pid, signal, NULL);
    }
}

void processes_signal_descendants(pid_t ancestor, int signal, bool (*spared)(pid_t child))
{
    struct arena_block *mark = arena_mark();

    signal_children(list_processes(), ancestor, signal, spared);
    arena_release(mark);
}

void processes_signal_workload(int signal)
{
    process_list processes = list_processes();

    FOR_EACH(process, processes)
        if (is_workload(process))
            kill(process->pid, signal);
}

bool processes_workload_is_empty(void)
{
    process_list processes = list_processes();

    FOR_EACH(process, processes)
        if (is_workload(process))
            return false;
    return true;
}

void processes_limit_workload(uint64_t old, uint64_t new)
{
    process_list processes = list_processes();
    struct rlimit limit;

    FOR_EACH(process, processes)
        if (is_workload(process) && prlimit(process->pid, RLIMIT_NPROC, NULL, &limit) == 0 &&
            (limit.rlim_max == old || limit.rlim_max > new))
            prlimit(process->pid, RLIMIT_NPROC, &(struct rlimit){new, new}, NULL);
}

static bool has_argument(pid_t pid, const char *text)
{
    size_t size;
    const char *arguments =
        file_read(AT_FDCWD, arena_printf("/proc/%d/cmdline", pid), ARGUMENTS_LIMIT, &size);

    for (size_t at = 0; arguments && at < size; at += strlen(arguments + at) + 1)
        if (text_equal(arguments + at, text))
            return true;
    return false;
}

int processes_signal_by_argument(const char *text, int signal)
{
    process_list processes = list_processes();
    int count = 0;

    FOR_EACH(process, processes)
        if (is_workload(process) && process->group == process->pid &&
            has_argument(process->pid, text))
            count += kill(-process->pid, signal) == 0;
    return count;
}

pid_t processes_find_session(const char *name)
{
    process_list processes = list_processes();

    FOR_EACH(process, processes)
        if (process->parent == spawner && text_equal(process->name, name))
            return process->pid;
    return 0;
}
