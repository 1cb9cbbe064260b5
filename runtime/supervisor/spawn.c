#include "supervisor/spawn.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/supervisor.h"

enum { CLEANUP_MILLISECONDS = 10000 };

void keeper_pipes_close(struct keeper_pipes *pipes)
{
    fd_close(&pipes->orders);
    fd_close(&pipes->reports);
}

int supervisor_spawn(const struct supervisor_job *job, struct supervisor_link *link)
{
    int runtime[2], orders[2], reports[2];
    struct stream_pipes pipes;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, runtime) < 0 ||
        pipe2(orders, O_CLOEXEC | O_NONBLOCK) < 0 || pipe2(reports, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno("connect the supervisor");
    struct keeper_pipes its_ends = {orders[1], reports[0]};
    if (stream_pipes_make(job->policy, job->process->terminal, job->reader == READER_LOG, &pipes) <
        0)
        return -1;
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("start the supervisor");
    if (pid == 0)
        supervisor_main(job, runtime[1], its_ends, pipes.supervisor);

    close(runtime[1]);
    keeper_pipes_close(&its_ends);
    stream_pipes_close(pipes.supervisor);
    *link = (struct supervisor_link){
        .id.pid = pid,
        .socket = runtime[0],
        .keeper = {orders[0], reports[1]},
        .stdio = {pipes.workload[0], pipes.workload[1], pipes.workload[2]},
    };
    return process_identify(pid, &link->id);
}

static int send_setting(const struct supervisor_link *link, struct control_message message, int fd)
{
    return fd_send(link->socket, &message, sizeof(message), &fd, fd >= 0);
}

int supervisor_give(const struct supervisor_link *link, enum control_kind kind, int fd)
{
    return send_setting(link, (struct control_message){.kind = kind}, fd);
}

int supervisor_hand_over(const struct supervisor_link *link, pid_t keeper, int *console)
{
    OWNED_FD int pidfd = process_pidfd(keeper);
    struct control_message message = {.kind = CONTROL_SET_KEEPER, .value = keeper};

    if (pidfd < 0 || send_setting(link, message, pidfd) < 0)
        return -1;
    return control_await_answer(link->socket, -1, console, 1);
}

/* A supervisor that fails takes the keeper with it, so its reason is the cause of ours. */
static void prefer_its_failure(const struct supervisor_link *link)
{
    struct error ours = error_save();
    struct control_message last = {0};

    /* If the supervisor exited with our messages unread, ECONNRESET comes once before its own. */
    while (fd_wait_readable(link->socket, 0) > 0 &&
           control_receive(link->socket, &last, NULL, 0) < 0 && error_number() == ECONNRESET)
        continue;
    if (last.kind == CONTROL_FAILED)
        error_new("%s", last.text);
    else
        error_restore(&ours);
}

void supervisor_abandon(struct supervisor_link *link)
{
    if (link->id.pid)
        prefer_its_failure(link);

    struct error cause = error_save();
    if (link->id.pid)
        control_answer(link->socket, -1, NULL, 0);
    supervisor_await_cleanup(link);
    error_restore(&cause);
}

int supervisor_await_cleanup(struct supervisor_link *link)
{
    struct control_message message;
    int exit_code = -1;

    if (!link->id.pid)
        return -1;
    while (fd_wait_readable(link->socket, CLEANUP_MILLISECONDS) > 0 &&
           control_receive(link->socket, &message, NULL, 0) > 0)
        exit_code = message.kind == CONTROL_DONE ? message.value : exit_code;
    fd_close(&link->socket);
    return exit_code;
}
