#include "supervisor/layer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/arena.h"
#include "supervisor/client.h"
#include "supervisor/deadline.h"
#include "supervisor/supervisor.h"

static void on_guard(void *context, short ready)
{
    struct supervisor *supervisor = context;
    char done;

    (void)ready;
    if (read(supervisor->layer.guard.fd, &done, 1) != 1) {
        deadline_pause(supervisor, false);
        supervisor_tell_all(supervisor->job.state_dir,
                            &(struct control_message){.kind = CONTROL_RESUMED});
        cgroup_freeze(supervisor->job.cgroup, false);
    }
    fd_close(&supervisor->layer.guard.fd);
}

void layer_hold(struct supervisor *supervisor, int folder)
{
    struct held_layer *layer = &supervisor->layer;

    layer->folder = folder;
    if (!volume_find(supervisor->job.plan->volumes, VOLUME_ROOT))
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !supervisor->job.process->terminal; fd++)
        layer->stdio[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    loop_add(&supervisor->loop, &layer->guard, on_guard, supervisor);
}

static void answer_with_guard(struct supervisor *supervisor, int answer)
{
    int ends[2];

    /* Its holder had the container's lock, which this caller has now. */
    if (supervisor->layer.guard.fd >= 0)
        on_guard(supervisor, POLLHUP);
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        control_answer(answer, error_errno("make a pipe"), NULL, 0);
        return;
    }
    supervisor->layer.guard.fd = ends[0];
    control_answer(answer, 0, &ends[1], 1);
    close(ends[1]);
}

bool layer_answer(struct supervisor *supervisor, const struct control_message *request, int answer)
{
    struct held_layer *layer = &supervisor->layer;
    const int handles[] = {layer->folder, supervisor->users};
    bool running = supervisor->phase <= PHASE_RUNNING;

    if (request->kind == CONTROL_KILL && request->value == KILL_FOR_DELETE)
        fd_close(&layer->folder);
    if (request->kind < CONTROL_LAYER || request->kind > CONTROL_STDIO)
        return false;
    if (layer->folder < 0)
        control_answer(answer, error_new("the sandbox has no ephemeral root"), NULL, 0);
    else if (request->kind == CONTROL_LAYER)
        control_answer(answer, 0, handles, 1 + (supervisor->users >= 0));
    else if (request->kind == CONTROL_STDIO)
        control_answer(answer, 0, layer->stdio, running && layer->stdio[2] >= 0 ? 3 : 0);
    else if (running && layer->guard.handle)
        answer_with_guard(supervisor, answer);
    else
        control_answer(answer, 0, NULL, 0);
    return true;
}

void layer_outlive_command(struct supervisor *supervisor)
{
    const int kept[] = {supervisor->layer.folder, supervisor->users, supervisor->requests.fd,
                        supervisor->job.state_dir};

    if (supervisor->layer.folder < 0 || !volume_find(supervisor->job.plan->volumes, VOLUME_ROOT) ||
        fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0)
        return;
    while (supervisor->layer.folder >= 0 && fd_wait_readable(supervisor->requests.fd, -1) > 0) {
        struct arena_block *mark = arena_mark();
        struct control_message request;
        OWNED_FD int answer = -1;

        if (control_receive(supervisor->requests.fd, &request, &answer, 1) > 0 &&
            !layer_answer(supervisor, &request, answer) && answer >= 0)
            control_answer(answer, error_new("container not running"), NULL, 0);
        arena_release(mark);
    }
}
