#include "supervisor/layer.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "linux/backing.h"
#include "linux/ext4.h"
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

static void on_fit(void *context, short ready)
{
    struct supervisor *supervisor = context;
    struct held_layer *layer = &supervisor->layer;
    uint64_t spare = backing_fit_host(layer->reserve, supervisor->job.plan->volumes.items,
                                      &layer->host_is_short);

    (void)ready;
    /* As if the host's disk filled at a gibibyte a second. */
    layer->fit.due = clock_monotonic() + SECOND / 4 + (int64_t)(spare >> 30) * SECOND;
}

void layer_hold(struct supervisor *supervisor, int backing)
{
    struct held_layer *layer = &supervisor->layer;
    volume_list volumes = supervisor->job.plan->volumes;

    layer->backing = backing;
    if (volumes.items->backing == BACKING_EXT4) {
        layer->reserve = openat(backing, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
        loop_add(&supervisor->loop, &layer->fit, on_fit, supervisor);
        on_fit(supervisor, 0);
    }
    /* Only these can have a snapshot. */
    if (!volume_find(volumes, VOLUME_ROOT) && !volumes_last(volumes))
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !supervisor->job.process->terminal; fd++)
        layer->stdio[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    loop_add(&supervisor->loop, &layer->guard, on_guard, supervisor);
}

void layer_keep_root(struct supervisor *supervisor)
{
    struct held_layer *layer = &supervisor->layer;

    if (layer->backing < 0)
        return;
    layer->root = open(arena_printf("/proc/%d/root", supervisor->keeper), O_PATH | O_CLOEXEC);
    layer->mounts = open(arena_printf("/proc/%d/ns/mnt", supervisor->keeper), O_RDONLY | O_CLOEXEC);
}

static void answer_with_folder(const struct supervisor *supervisor, int32_t which, int answer)
{
    const struct held_layer *layer = &supervisor->layer;
    volume_list volumes = supervisor->job.plan->volumes;
    bool is_volume = which >= 0 && (size_t)which < volumes.count;
    OWNED_FD int folder =
        openat(which == LAYER_ROOT ? layer->root : layer->backing,
               is_volume ? volumes.items[which].name : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
    const int handles[] = {folder, supervisor->users};

    if (folder < 0)
        control_answer(answer, error_errno("open the sandbox's files"), NULL, 0);
    else
        control_answer(answer, 0, handles, 1 + (supervisor->users >= 0));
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

void layer_answer(struct supervisor *supervisor, const struct control_message *request, int answer)
{
    struct held_layer *layer = &supervisor->layer;
    bool running = supervisor->phase <= PHASE_RUNNING;

    if (layer->backing < 0)
        control_answer(answer, error_new("the sandbox has no ephemeral root"), NULL, 0);
    else if (request->kind == CONTROL_LAYER)
        answer_with_folder(supervisor, request->value, answer);
    else if (request->kind == CONTROL_STDIO)
        control_answer(answer, 0, layer->stdio, running && layer->stdio[2] >= 0 ? 3 : 0);
    else if (running && layer->guard.handle)
        answer_with_guard(supervisor, answer);
    else
        control_answer(answer, 0, NULL, 0);
}

/* In a child, so that no deadline waits for the host's disk. A failure costs only speed. */
void layer_suit_bulk(struct supervisor *supervisor)
{
    struct held_layer *layer = &supervisor->layer;

    if (layer->backing < 0 || layer->switcher ||
        !backing_is_bulky(layer->backing, supervisor->job.plan->volumes))
        return;
    layer->switcher = fork();
    if (layer->switcher == 0)
        _exit(fd_close_others(0, &layer->backing, 1) < 0 || ext4_use_direct_io(layer->backing) < 0);
}

void layer_outlive_command(struct supervisor *supervisor)
{
    const struct held_layer *layer = &supervisor->layer;
    const int kept[] = {layer->backing,          layer->root,
                        layer->mounts,           supervisor->users,
                        supervisor->requests.fd, supervisor->job.state_dir};

    if (layer->backing < 0 || fd_close_others(STDERR_FILENO + 1, kept, ARRAY_SIZE(kept)) < 0)
        return;
    while (!layer->deleted && fd_wait_readable(supervisor->requests.fd, -1) > 0) {
        struct arena_block *mark = arena_mark();

        supervisor->requests.handle(supervisor, POLLIN);
        arena_release(mark);
    }
    if (layer->switcher > 0)
        process_reap(layer->switcher, &(int){0});
}
