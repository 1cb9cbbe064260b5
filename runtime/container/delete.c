/* `delete`. */
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "container/lifecycle.h"
#include "container/shared_netns.h"
#include "linux/backing.h"
#include "linux/ext4.h"

enum { EXIT_MILLISECONDS = 10000 };

static int end_processes(const struct container *container)
{
    OWNED_FD int init = process_open(container->state.init);

    if (init >= 0 && container_kill(container) < 0)
        return -1;
    /* A cgroup can be waited on until it is empty. Without one, there is only init to go by. */
    if (init >= 0 && container->state.cgroup.layout == CGROUP_NONE &&
        fd_wait_readable(init, EXIT_MILLISECONDS) <= 0)
        return error_new("process %d does not die: try again", container->state.init.pid);
    return 0;
}

static void end_supervisor(struct process_id supervisor)
{
    OWNED_FD int pidfd = process_open(supervisor);

    if (pidfd >= 0 && fd_wait_readable(pidfd, EXIT_MILLISECONDS) <= 0 &&
        process_signal(pidfd, SIGKILL) == 0)
        fd_wait_readable(pidfd, EXIT_MILLISECONDS);
}

/* It acts only under the container's lock, which we hold. */
static void end_sleeper(struct process_id sleeper)
{
    OWNED_FD int pidfd = sleeper.pid && sleeper.pid != getpid() ? process_open(sleeper) : -1;

    if (pidfd >= 0 && process_signal(pidfd, SIGKILL) == 0)
        fd_wait_readable(pidfd, EXIT_MILLISECONDS);
}

/* The supervisor's exit unmounts the volumes, which would first write back all that is dirty. */
static void discard_dirty_files(const struct container *container)
{
    volume_list volumes = container->stored.plan.volumes;
    int handles[] = {-1, -1};

    if (volumes.count && volumes.items->backing == BACKING_EXT4 && !volumes_last(volumes) &&
        supervisor_ask(container_supervisor(container),
                       CONTROL(CONTROL_LAYER, .value = (int32_t)volumes.count), handles) == 0 &&
        backing_is_bulky(handles[0], volumes))
        ext4_shut_down(handles[0]);
    fd_close(&handles[0]);
    fd_close(&handles[1]);
}

/* Supervisors read the cgroup for their records, so they go before it does. One that is past that
 * may unmount the volumes meanwhile. */
static void end_supervisors(const struct container *container)
{
    supervisor_list supervisors;

    supervisor_tell_all(container->dir, &CONTROL(CONTROL_KILL, .value = KILL_FOR_DELETE));
    supervisor_list_all(container->dir, &supervisors);
    if (!container->is_recorded)
        end_supervisor(container->state.supervisor);
    FOR_EACH(supervisor, supervisors)
        if (supervisor->pid != container->state.supervisor.pid)
            end_supervisor(*supervisor);
}

static void run_poststop_hooks(const struct container *container)
{
    oci_hook_list hooks = container->config.hooks.poststop;

    /* The spec: a failure is a warning, and the others still run. */
    FOR_EACH(hook, hooks)
        if (container_run_hooks(container, "poststop", (oci_hook_list){hook, 1, 0},
                                STATUS_STOPPED) < 0)
            log_warning("%s", error_message());
}

int container_destroy(struct container *container)
{
    const struct state *state = &container->state;

    end_sleeper(state->sleeper);
    if (container_step_aside(container) < 0 || end_processes(container) < 0)
        return -1;
    discard_dirty_files(container);
    end_supervisors(container);
    if (cgroup_destroy(&state->cgroup) < 0)
        return -1;
    if (container->is_recorded)
        end_supervisor(state->supervisor);
    backing_sweep(container->stored.plan.volumes);
    if (rdt_destroy(&state->rdt) < 0 ||
        (state->mount_beneath_root.set &&
         rootfs_unmount(state->rootfs, state->mount_beneath_root.value) < 0))
        return -1;
    if (shared_netns_leave(container) < 0 || container_remove(container) < 0)
        return -1;
    run_poststop_hooks(container);
    return 0;
}

int container_discard(struct container *container)
{
    struct error cause = error_save();

    if (container_destroy(container) < 0)
        log_warning("could not clean up: %s: run `delete --force %s`", error_message(),
                    container->id);
    error_restore(&cause);
    return -1;
}

/* Another command may hold the lock while it waits on the container, such as an exec in a paused
 * one. Killing the container ends that wait. */
static int take_lock(struct container *container, bool force)
{
    if (force && flock(container->dir, LOCK_EX | LOCK_NB) < 0 &&
        container_load_state(container) == 0 && container->state.init.pid)
        container_kill(container);
    container->state = (struct state){0};
    return container_lock(container, LOCK_EXCLUSIVE);
}

static int check_deletable(const struct container *container)
{
    enum container_status status = container_status(container);

    if (status == STATUS_RUNNING || status == STATUS_PAUSED)
        return error_new("cannot delete container %s that is not stopped: %s", container->id,
                         container_status_name(status));
    return 0;
}

/* After a failure to load it. */
static int recover_state(struct container *container)
{
    bool damaged = error_number() == 0 || error_number() == EFBIG;

    if (damaged)
        log_warning("%s", error_message());
    else if (error_number() != ENOENT)
        return -1;
    /* Without this either, `create` was killed before it made more than the folder. */
    if (state_load_for_undo(container->dir, &container->state) < 0 && error_number() != ENOENT) {
        if (error_number() != 0)
            return -1;
        log_warning("%s: its cgroup may be left behind", error_message());
    }
    return 0;
}

int container_delete(const struct runtime *runtime, const char *id, bool force)
{
    struct container container;

    if (container_find(runtime, id, &container) < 0)
        return force && error_number() == ENOENT ? 0 : -1;
    if (take_lock(&container, force) < 0)
        return -1;
    /* The lock's holder may have been a rollback, which has put another in its place. */
    if (!container_exists(&container))
        return container_delete(runtime, id, force);
    if (container_load_state(&container) < 0 && (!force || recover_state(&container) < 0))
        return -1;
    if (!force && check_deletable(&container) < 0)
        return -1;
    if (container.state.id && container_load_config(&container) < 0)
        log_warning(container.config.root.path ? "%s" : "no poststop hook runs: %s",
                    error_message());
    return container_destroy(&container);
}
