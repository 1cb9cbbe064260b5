/* The agent program's way to a sandbox's interpreters: see base/cell_protocol.h. Between cells it
 * holds no lock and nothing inside the sandbox, and it ends when the sandbox or its client does. */
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cell_protocol.h"
#include "cli/command.h"
#include "container/cell.h"
#include "files/persist/store.h"

static struct cell_host host = {.keeper = -1};
static struct cell_client client = {.socket = STDIN_FILENO};

/* False once the client or the sandbox has gone. */
static bool await_frame(int kind, struct frame *frame)
{
    for (;;) {
        /* A request that has been begun gets its answer. */
        bool idle = kind == CELL_REQUEST && !buffer_size(&client.received);
        struct pollfd watched[] = {{client.socket, POLLIN, 0},
                                   {idle ? host.keeper : -1, POLLIN, 0}};
        int taken = frame_take(&client.received, CELL_CODE_LIMIT, frame);

        /* Any other frame is a cancellation that came too late. */
        if (taken < 0 || (taken && frame->kind == kind))
            return taken > 0;
        if (!taken && (poll(watched, ARRAY_SIZE(watched), -1) < 0 || watched[1].revents ||
                       buffer_receive(&client.received, client.socket) <= 0))
            return false;
    }
}

static bool flush(void)
{
    while (buffer_send(&client.unsent, client.socket) == 0 && buffer_size(&client.unsent))
        poll(&(struct pollfd){client.socket, POLLOUT, 0}, 1, -1);

    bool sent = !buffer_size(&client.unsent);
    buffer_free(&client.unsent);
    return sent;
}

/* `running` is as from cell_host_open. */
static int answer(int running, const struct json *request, const struct frame *code)
{
    const char *lasting = host.container.stored.volumes.lasting;

    if (running == 0)
        frame_add(&client.unsent, CELL_ABSENT, NULL, 0);
    if (running <= 0)
        return running;

    /* As persist_wake does, this keeps a persistent sandbox from idling. */
    OWNED_FD int use = lasting ? persistent_lock(lasting, PERSIST_USE, LOCK_SH) : -1;
    if (use >= 0)
        futimens(use, NULL);
    return cell_host_answer(&host, &client, request, code);
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct frame frame;
    struct stat input;
    sigset_t all;

    if (fstat(client.socket, &input) < 0 || !S_ISSOCK(input.st_mode))
        return error_new("cell-link is for the agent program: use `agentsbx cell`");
    /* A cell that loses its client is still interrupted and recorded. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();

    int running = cell_host_open(&host, runtime, arguments.items[0]);
    struct error cause = error_save();
    client.last_cell = running <= 0;
    for (bool more = true; more;) {
        struct arena_block *mark = arena_mark();
        const struct json *request =
            await_frame(CELL_REQUEST, &frame) ? json_parse(frame.bytes, frame.size, false) : NULL;

        if (!request || !await_frame(CELL_CODE, &frame))
            break;
        error_restore(&cause);
        if (answer(running, request, &frame) < 0)
            frame_add(&client.unsent, CELL_REFUSED, error_message(), strlen(error_message()));
        more = flush() && !client.last_cell;
        arena_release(mark);
    }
    redact_client_stop(&host.redactor);
    return 0;
}

const struct command command_cell_link = {
    .name = "cell-link",
    .usage = "ID",
    .summary = "supervise cells for `cell`, `mcp` and `serve`, which start it",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
