/* agentsbx-launcher: the workload of a sandbox that has an engine. It starts the engine, stands in
 * for the command towards the keeper, and ends as the command did. It is static, and has every
 * signal blocked. */
#pragma once

#include <sys/types.h>

#include "base/loop.h"
#include "engine/job.h"
#include "supervisor/engine_protocol.h"

/* One for each isolation. They return only on failure, which becomes ENGINE_FAILED. Those with a
 * guest are called for the main command alone. */
int gvisor_launch(const struct engine_job *job);
int microvm_launch(const struct engine_job *job);
int wasm_launch(const struct engine_job *job);

/* Tells the supervisor. `text` may be NULL. */
void launcher_report(const struct engine_job *job, enum engine_kind kind, uint64_t value,
                     const char *text);
/* Ends this process by that signal. */
_Noreturn void launcher_die(int number);

enum { ENGINE_PARTS = 4, LAUNCHER_FAILED = 125 };

struct guest_engine {
    /* Our children. The sandbox ends if one does. */
    struct engine_part {
        const char *name;
        pid_t pid;
    } parts[ENGINE_PARTS];
    /* What a part that has exited said of the cause, or NULL. */
    const char *(*last_words)(void *context, size_t part);
    /* Gives the agent the other end of a session. The caller closes `stream` afterwards. It may be
     * called before the guest has booted, and must not wait for that. */
    int (*attach)(void *context, int stream);
    /* May be NULL. Says why the engine cannot start, if its messages show that; else NULL. */
    const char *(*diagnose)(void *context);
    void *context;
    struct loop loop; /* for events of the isolation's own: up to 16 */
};

/* Gives up every privilege, runs the main command in the guest, and serves execs and cells until it
 * ends. From then on launcher/confine.c lists the system calls that work. */
int launcher_serve(const struct engine_job *job, struct guest_engine *engine);
/* The launcher of an exec, where there is a guest. */
int launcher_exec(const struct engine_job *job);
