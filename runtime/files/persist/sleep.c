#include "files/persist/sleep.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/safepath.h"
#include "base/text.h"
#include "checkpoint/checkpoint.h"
#include "files/snapshot/snapshot.h"
#include "record/history.h"
#include "supervisor/engine.h"

#define NEW_MEMORY PERSIST_MEMORY ".next"

enum { CHILDREN_LIMIT = 1 << 20, BUSY_PERCENT = 2, EXIT_MILLISECONDS = 10000 };
/* gVisor's systrap takes 4% of a processor while nothing runs. */
enum { GUEST_BUSY_PERCENT = 10 };

static bool has_running_exec(const struct container *container)
{
    string_list names = {0};

    dir_list(container->dir, ".", &names);
    FOR_EACH(name, names)
        if (text_after(*name, "exec-"))
            return true;
    return false;
}

/* By pidfd, since /proc calls a process a zombie while its other threads still run. */
static bool have_ended(string_list pids)
{
    FOR_EACH(pid, pids) {
        uint64_t number;

        if (text_to_uint(*pid, INT32_MAX, &number) < 0)
            continue;
        OWNED_FD int process = process_pidfd((pid_t)number);
        if (process < 0 ? error_number() != ESRCH : fd_wait_readable(process, 0) <= 0)
            return false;
    }
    return true;
}

/* On a busy machine, the keeper may not have reaped a child that has ended. The list is read
 * again, since that child's own children join it. */
static bool has_live_child(pid_t keeper)
{
    const char *path = arena_printf("/proc/%d/task/%d/children", keeper, keeper);
    const char *before = file_read(AT_FDCWD, path, CHILDREN_LIMIT, NULL);

    if (!before || !have_ended(text_split(before, " ")))
        return true;

    const char *after = file_read(AT_FDCWD, path, CHILDREN_LIMIT, NULL);
    return !after || (*after && !text_equal(after, before));
}

static bool has_processes(const struct container *container)
{
    pid_t keeper = container->state.init.pid;

    if (container_status(container) == STATUS_STOPPED)
        return false;
    /* The keeper's child is then the launcher, which is always there. */
    if (container->state.has_guest) {
        OWNED_FD int root = open(arena_printf("/proc/%d/root", keeper), O_PATH | O_CLOEXEC);

        return container_status(container) == STATUS_PAUSED || !engine_ask(root, ENGINE_ASK_EMPTY);
    }
    return has_live_child(keeper) || has_running_exec(container);
}

/* Its id, and its command as the record has it, which is with no secret. */
static const char *describe_exec(const struct container *container, const char *id)
{
    const struct state *state = &container->state;
    const struct history history = history_of(state->records, container->id, state->created);
    const struct json *record = history_exec(&history, id, false);
    string_list args = {0};

    if (record && json_get(record, "args"))
        schema_decode(&schema_strings, json_get(record, "args"), &args);
    return arena_printf("%s (%.80s)", id, text_join(args, " "));
}

/* CRIU saves one tree of processes, and each running exec is a tree of its own. */
static int end_execs(const struct container *container, int why)
{
    string_list names = {0}, ended = {0};

    dir_list(container->dir, ".", &names);
    FOR_EACH(name, names) {
        struct supervisor_address exec;
        bool runs = text_after(*name, "exec-") && supervisor_of_exec(container->dir, *name, &exec);
        OWNED_FD int process = runs ? process_open(exec.id) : -1;

        if (process < 0)
            continue;
        if (container_status(container) == STATUS_PAUSED && container_resume(container) < 0)
            return -1;
        if (supervisor_ask(exec, CONTROL(CONTROL_KILL, .value = why), NULL) == 0)
            fd_wait_readable(process, EXIT_MILLISECONDS);
        LIST_APPEND(ended, describe_exec(container, *name));
    }

    const char *text = text_printable(text_join(ended, ", "));
    return ended.count ? file_replace(AT_FDCWD,
                                      path_under(container->stored.volumes.lasting, PERSIST_ENDED),
                                      text, strlen(text), 0600)
                       : 0;
}

static int keep_files_in_place(void *context)
{
    (void)context;
    return 0;
}

static int save_memory(const struct container *container, const char *folder)
{
    const char *path = path_under(folder, NEW_MEMORY);

    if (!container->state.sleeper.pid)
        return error_new("its command ran in the foreground");
    if (checkpoint_check_container(container) < 0 || dir_remove(AT_FDCWD, path) < 0)
        return -1;

    OWNED_FD int images = dir_make(AT_FDCWD, path, 0700);
    const struct checkpoint_options options = {
        .images = images, .settings = SNAPSHOT_CRIU(folder), .while_stopped = keep_files_in_place};
    return images < 0 ? -1 : checkpoint_save(container, &options);
}

/* The images count only once they, and the files that they refer to, are on the disk. */
static int commit_memory(const char *path)
{
    OWNED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (syncfs(folder) < 0 || renameat(folder, NEW_MEMORY, folder, PERSIST_MEMORY) < 0 ||
        fsync(folder) < 0)
        return error_errno("write %s", path);
    return 0;
}

int sleep_now(struct container *container, int why)
{
    const char *folder = container->stored.volumes.lasting;

    if (container_lock(container, LOCK_EXCLUSIVE) < 0)
        return -1;
    if (!container_exists(container))
        return 0;
    /* `update` may have changed the policy. */
    if (container_load_config(container) < 0 || persistent_save(container) < 0 ||
        end_execs(container, why) < 0)
        return -1;

    bool had_processes = has_processes(container);
    bool saved = had_processes && save_memory(container, folder) == 0;
    struct error unsaved = error_save();

    if (!saved)
        supervisor_ask(container_supervisor(container), CONTROL(CONTROL_KILL, .value = why), NULL);
    if (container_destroy(container) < 0 || (saved && commit_memory(folder) < 0))
        return -1;
    if (!had_processes || saved) {
        unlink(path_under(folder, PERSIST_LOST));
        return 0;
    }
    dir_remove(AT_FDCWD, path_under(folder, NEW_MEMORY));
    persistent_note_loss(folder, unsaved.message);
    error_restore(&unsaved);
    return 1;
}

struct sleeper {
    struct container *container;
    int64_t busy_at, looked_at; /* monotonic */
    uint64_t cpu;
};

static int64_t since_changed(int dir, const char *path)
{
    struct stat status;

    if (fstatat(dir, path, &status, 0) < 0)
        return 0;
    return clock_wall() - status.st_mtim.tv_sec * SECOND - status.st_mtim.tv_nsec;
}

/* A main command that computes is at work too, though nobody talks to it. */
static bool is_computing(struct sleeper *sleeper)
{
    uint64_t before = sleeper->cpu, elapsed = (uint64_t)(clock_monotonic() - sleeper->looked_at);
    struct cgroup_usage usage = {0};

    cgroup_usage(&sleeper->container->state.cgroup, &usage);
    sleeper->cpu = usage.cpu_nanoseconds.value;
    sleeper->looked_at = clock_monotonic();
    return sleeper->cpu - before >
           elapsed / 100 *
               (sleeper->container->state.has_guest ? GUEST_BUSY_PERCENT : BUSY_PERCENT);
}

/* A command touches PERSIST_USE as it begins, and an exec's end changes the state folder. */
static int64_t idle_time(struct sleeper *sleeper, const struct budget *budget, bool in_use)
{
    const struct container *container = sleeper->container;
    const char *use = path_under(container->stored.volumes.lasting, PERSIST_USE);

    if (is_computing(sleeper) || in_use || has_running_exec(container) ||
        container_status(container) == STATUS_PAUSED)
        sleeper->busy_at = clock_monotonic();

    int64_t idle = MIN(since_changed(AT_FDCWD, use), since_changed(container->dir, "."));
    return MAX(0, MIN(MIN(idle, clock_monotonic() - sleeper->busy_at), budget->unconnected));
}

static int64_t time_left(uint64_t allowed, int64_t used)
{
    return (int64_t)MIN(allowed, INT64_MAX) - used;
}

/* Every signal is blocked, so one that came earlier is still pending. */
static int watch_for_updates(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SLEEPER_RELOAD_SIGNAL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void take_update(struct container *container, int updates)
{
    struct signalfd_siginfo signal;
    struct stored_plan stored;

    if (read(updates, &signal, sizeof(signal)) <= 0 ||
        stored_plan_load(container->dir, &stored) < 0)
        return;
    container->stored.policy.timeout = stored.policy.timeout;
    container->stored.policy.idle_timeout = stored.policy.idle_timeout;
}

/* Returns the value for CONTROL_KILL. After an idle time, `use` keeps other commands out. */
static int await_bedtime(struct container *container, int *use)
{
    const struct policy *policy = &container->stored.policy;
    struct sleeper sleeper = {container, clock_monotonic(), clock_monotonic(), 0};
    OWNED_FD int keeper = process_open(container->state.init);
    OWNED_FD int updates = watch_for_updates();
    struct pollfd watched[] = {{keeper, POLLIN, 0}, {updates, POLLIN, 0}};
    struct budget budget;

    while (keeper >= 0 && supervisor_ask_budget(container_supervisor(container), &budget) == 0) {
        struct arena_block *mark = arena_mark();

        take_update(container, updates);
        *use = persistent_lock(container->stored.volumes.lasting, PERSIST_USE, LOCK_EX | LOCK_NB);
        int64_t to_idle = time_left(policy->idle_timeout, idle_time(&sleeper, &budget, *use < 0));
        int64_t to_timeout = time_left(policy->timeout, (int64_t)budget.nanoseconds);
        arena_release(mark);
        if (to_timeout <= 0 || to_idle <= 0)
            return to_timeout <= 0 ? KILL_AT_TIMEOUT : KILL_TO_SUSPEND;
        fd_close(use);
        poll(watched, ARRAY_SIZE(watched),
             (int)MIN(MIN(to_idle, to_timeout) / MILLISECOND + 10, INT32_MAX));
        if (watched[0].revents)
            return 0;
    }
    /* The supervisor is ending the sandbox, and has output to write first. */
    if (keeper >= 0)
        fd_wait_readable(keeper, -1);
    return 0;
}

static _Noreturn void sleeper_main(struct container *container)
{
    int use = -1;

    /* The runtime holds the lock until the start. */
    if (container_lock(container, LOCK_SHARED) < 0 || container_load_state(container) < 0 ||
        container_lock(container, LOCK_NONE) < 0)
        _exit(1);

    int why = await_bedtime(container, &use);
    _exit(persistent_lock(container->stored.volumes.lasting, PERSIST_LOCK, LOCK_EX) < 0 ||
          sleep_now(container, why) < 0);
}

int sleep_arrange(struct container *container, bool detached)
{
    const char *folder = container->stored.volumes.lasting;

    if (persistent_save(container) < 0)
        return -1;
    if (!detached)
        return 0;

    OWNED_FD int unlocked = openat(container->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (unlocked < 0)
        return error_errno("open %s", container->path);
    if (persistent_note_loss(folder, "the machine or the sandbox stopped before they were saved") <
        0)
        return -1;

    pid_t pid = process_fork_detached("agentsbx-sleep", &unlocked, 1);
    if (pid == 0) {
        container->dir = unlocked;
        container->displaced = NULL;
        sleeper_main(container);
    }
    if (pid < 0 || process_identify(pid, &container->state.sleeper) < 0)
        return -1;
    return state_save(container->dir, &container->state);
}
