/* `start`. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "container/late_gateway.h"
#include "container/lifecycle.h"
#include "container/systemd.h"

static int check_startable(const struct container *container)
{
    enum container_status status = container_status(container);

    if (status == STATUS_RUNNING)
        return error_new("cannot start an already running container");
    if (status == STATUS_STOPPED)
        return error_new("cannot start a container that has stopped");
    if (status != STATUS_CREATED)
        return error_new("cannot start a container in the %s state", container_status_name(status));
    if (!container->config.process || container->config.process->args.count == 0)
        return error_new("config.json has no process, so there is nothing to start");
    return 0;
}

static int tell_supervisor(const struct container *container, struct control_message message)
{
    if (!container->state.supervisor.pid)
        return 0;
    return supervisor_ask(container_supervisor(container), message, NULL);
}

static int give_up(struct container *container)
{
    struct error cause = error_save();
    struct control_message failure = {.kind = CONTROL_FAILED};

    snprintf(failure.text, sizeof(failure.text), "%s", cause.message);
    tell_supervisor(container, failure);
    container_lock(container, LOCK_EXCLUSIVE);
    error_restore(&cause);
    return container_discard(container);
}

int container_start(struct container *container, int *notify)
{
    if (check_startable(container) < 0)
        return -1;
    if (notify_listen(container, notify) < 0 ||
        tell_supervisor(container, (struct control_message){.kind = CONTROL_START}) < 0 ||
        (container->stored.joined_network && late_gateway_ensure(container) < 0) ||
        native_backend.start(container->dir) < 0 || container_lock(container, LOCK_NONE) < 0 ||
        container_run_hooks(container, "poststart", container->config.hooks.poststart,
                            STATUS_RUNNING) < 0)
        return give_up(container);
    return 0;
}

int container_await_ready(const struct container *container, int notify)
{
    OWNED_FD int init = notify < 0 ? -1 : process_open(container->state.init);
    struct pollfd watched[] = {{notify, POLLIN, 0}, {init, POLLIN, 0}};
    int ready = 0;

    /* It may have said so and ended already. */
    while (ready == 0 && notify >= 0 && poll(watched, 2, init < 0 ? 0 : -1) > 0 &&
           watched[0].revents)
        ready = notify_forward(notify, container->state.init.pid);
    return ready < 0 ? -1 : 0;
}
