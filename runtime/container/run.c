#include "container/run.h"

#include <sys/wait.h>

#include "base/log.h"
#include "container/foreground.h"
#include "container/watchdog.h"

static void clean_up(struct container *container)
{
    struct error cause = error_save();

    /* Someone may have deleted it meanwhile, and run its hooks. */
    if (container_lock(container, LOCK_EXCLUSIVE) < 0 ||
        (container_exists(container) && container_destroy(container) < 0))
        log_error("delete: %s", error_message());
    error_restore(&cause);
}

/* The supervisor and other children would otherwise be left as zombies for init to reap. */
static void reap_helpers(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

/* In the watchdog, whose copy of the descriptor would keep the dead runtime's lock. */
static void delete_orphan(void *context)
{
    const struct container *container = context;

    container_lock(container, LOCK_NONE);
    if (container_exists(container))
        container_delete(container->runtime, container->id, true);
}

static int run_to_end(struct container *container, const struct bundle *bundle,
                      const struct run_options *options)
{
    bool detach = options->create.launch.detach;
    struct launched launched;
    int notify = -1;

    if (!detach && foreground_prepare(bundle->config.process, !options->no_subreaper) < 0)
        return container_discard(container);
    if (!bundle->config.process) {
        error_new("%s/config.json: process is missing: there is nothing to run", bundle->path);
        return container_discard(container);
    }
    if (container_create(container, bundle, &options->create, &launched) < 0)
        return -1;
    if ((container_backend(&options->create)->starts_running
             ? container_lock(container, LOCK_NONE)
             : container_start(container, &notify)) < 0) {
        clean_up(container);
        return -1;
    }
    if (detach)
        return container_await_ready(container, notify);

    int exit_code = foreground_wait(&launched, notify);
    container->is_recorded = exit_code >= 0;
    if (!options->keep || exit_code < 0)
        clean_up(container);
    return exit_code;
}

int container_run(struct container *container, const struct bundle *bundle,
                  const struct run_options *options)
{
    int watchdog = -1;

    if (options->ends_with_caller && !options->create.launch.detach &&
        (watchdog = watchdog_start(delete_orphan, container, &container->dir, 1)) < 0)
        return container_discard(container);

    int exit_code = run_to_end(container, bundle, options);
    watchdog_cancel(&watchdog);
    /* A detached container's exit status is the engine's to collect. */
    if (exit_code < 0 || !options->create.launch.detach)
        reap_helpers();
    return exit_code;
}
