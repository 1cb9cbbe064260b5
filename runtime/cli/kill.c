#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "container/lifecycle.h"
#include "record/history.h"
#include "record/store.h"
#include "supervisor/engine.h"

enum { EXIT_MILLISECONDS = 10000 };

static bool all;
static const char *exec_id;

static const struct flag flags[] = {
    {"all", 'a', .on = &all, .help = "signal every process, and accept a stopped container"},
    {"exec", .text = &exec_id, .value_name = "EXEC",
     .help = "end that exec and all that it started, or send SIGNAL to its command"},
    {0},
};

static int parse_signal(const char *text)
{
    static const struct word aliases[] = {{"IO", SIGIO}, {"IOT", SIGIOT}, {"CLD", SIGCHLD}};
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    uint64_t number;

    if (text_to_uint(text, NSIG - 1, &number) == 0)
        return (int)number;
    for (int signal = 1; signal < NSIG; signal++)
        if (sigabbrev_np(signal) && strcasecmp(sigabbrev_np(signal), name) == 0)
            return signal;
    FOR_EACH_IN_ARRAY(alias, aliases)
        if (strcasecmp(alias->name, name) == 0)
            return (int)alias->value;
    return error_new("unknown signal \"%s\": use a number, or a name such as TERM", text);
}

static int signal_exec(const struct container *container, int signal)
{
    const struct state *state = &container->state;
    const struct history history = history_of(state->records, container->id, state->created);
    struct supervisor_address supervisor;
    bool running =
        record_is_exec_id(exec_id) && supervisor_of_exec(container->dir, exec_id, &supervisor);

    if (!running && !history_exec(&history, exec_id, false) && error_number() == ENOENT)
        return -1;
    if (container_status(container) == STATUS_PAUSED)
        return error_new("container %s is paused: resume it first", container->id);
    if (signal != SIGKILL)
        return running ? supervisor_ask(supervisor, CONTROL(CONTROL_SIGNAL, .value = signal), NULL)
                       : error_new("%s has ended", exec_id);
    if (!running && state->cgroup.layout == CGROUP_NONE)
        log_warning("%s has ended, and without a cgroup any children that it left cannot be found",
                    exec_id);

    /* Through the supervisor first, so that the output and the record are whole. */
    OWNED_FD int process = running ? process_open(supervisor.id) : -1;
    if (process >= 0 && supervisor_ask(supervisor, CONTROL(CONTROL_KILL), NULL) == 0)
        fd_wait_readable(process, EXIT_MILLISECONDS);

    /* Children of an exec that ended by itself are still in the guest, or in its cgroup. */
    if (state->has_guest) {
        OWNED_FD int root =
            open(arena_printf("/proc/%d/root", state->init.pid), O_PATH | O_CLOEXEC);
        OWNED_FD int alive = process_open(state->init);

        if (alive >= 0)
            engine_signal(root, exec_id, SIGKILL);
    }

    struct cgroup cgroup = cgroup_child(&state->cgroup, exec_id);
    return cgroup_destroy(&cgroup);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    int usual = exec_id ? SIGKILL : SIGTERM;
    int signal = arguments.count > 1 ? parse_signal(arguments.items[1]) : usual;
    struct container container;

    if (exec_id && all)
        return error_new("--all is for the whole container: drop it or --exec");
    if (signal < 0 || container_open(runtime, arguments.items[0], LOCK_NONE, &container) < 0)
        return -1;
    return exec_id ? signal_exec(&container, signal) : container_signal(&container, signal, all);
}

const struct command command_kill = {
    .name = "kill",
    .usage = "ID [SIGNAL]",
    .summary = "send a signal, SIGTERM by default, to a container's main process",
    .flags = flags,
    .min_arguments = 1,
    .max_arguments = 2,
    .run = run,
};
