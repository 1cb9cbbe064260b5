#include "supervisor/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

#define SOCKET_PREFIX "supervisor."

const char *control_socket_name(struct process_id supervisor)
{
    return arena_printf(SOCKET_PREFIX "%d.%" PRIu64, supervisor.pid, supervisor.start_time);
}

int control_list(int state_dir, supervisor_list *supervisors)
{
    string_list names;

    *supervisors = (supervisor_list){0};
    if (dir_list(state_dir, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        string_list numbers = text_split(text_after(*name, SOCKET_PREFIX) ?: "", ".");
        uint64_t pid, start_time;

        if (numbers.count == 2 && text_to_uint(numbers.items[0], INT32_MAX, &pid) == 0 &&
            text_to_uint(numbers.items[1], UINT64_MAX, &start_time) == 0)
            LIST_APPEND(*supervisors, (struct process_id){(pid_t)pid, start_time});
    }
    return 0;
}

static int send_to(int state_dir, struct process_id supervisor,
                   const struct control_message *message, int answer, bool wait_for_room)
{
    OWNED_FD int socket =
        socket_connect(state_dir, control_socket_name(supervisor), SOCK_DGRAM | SOCK_NONBLOCK);

    if (socket < 0)
        return -1;
    /* Its queue is short. */
    if (wait_for_room && (fcntl(socket, F_SETFL, 0) < 0 ||
                          setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO,
                                     &(struct timeval){.tv_sec = 5}, sizeof(struct timeval)) < 0))
        return error_errno("set up the socket");
    return fd_send(socket, message, sizeof(*message), &answer, answer >= 0);
}

/* After send_to has failed. */
static bool is_gone(void)
{
    return error_number() == ENOENT || error_number() == ECONNREFUSED;
}

int control_ask(int state_dir, struct process_id supervisor, const struct control_message *request,
                int milliseconds, int *fds, size_t count)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("make a socket pair");
    OWNED_FD int ours = pair[0];
    int sent = send_to(state_dir, supervisor, request, pair[1], true);
    close(pair[1]);
    /* Not the errno's words: Docker would read them as a missing command. */
    if (sent < 0 && is_gone())
        return error_new("the sandbox's supervisor is gone");
    return sent < 0 ? error_wrap("reach the supervisor")
                    : control_await_answer(ours, milliseconds, fds, count);
}

int control_deliver_to_all(int state_dir, const struct control_message *message)
{
    supervisor_list supervisors;

    if (control_list(state_dir, &supervisors) < 0)
        return -1;
    FOR_EACH(supervisor, supervisors)
        if (send_to(state_dir, *supervisor, message, -1, true) < 0 && !is_gone())
            return error_wrap("reach the supervisor");
    return 0;
}

void control_tell_all(int state_dir, const struct control_message *message)
{
    supervisor_list supervisors;

    control_list(state_dir, &supervisors);
    FOR_EACH(supervisor, supervisors)
        if (supervisor->pid != getpid())
            send_to(state_dir, *supervisor, message, -1, false);
}

void control_tell_shared_netns(int state_dir, const struct control_message *message)
{
    string_list ids;

    if (dir_list(state_dir, CONTROL_SHARED_NETNS, &ids) < 0) {
        control_tell_all(state_dir, message);
        return;
    }
    FOR_EACH(id, ids) {
        OWNED_FD int member = openat(state_dir, arena_printf(CONTROL_SHARED_NETNS "/%s", *id),
                                     O_PATH | O_DIRECTORY | O_CLOEXEC);

        if (member >= 0)
            control_tell_all(member, message);
    }
}

int control_answer(int socket, int result, const int *fds, size_t count)
{
    struct control_message answer = {.kind = CONTROL_DONE};

    if (result < 0) {
        answer = (struct control_message){.kind = CONTROL_FAILED, .value = error_number()};
        snprintf(answer.text, sizeof(answer.text), "%s", error_message());
    }
    return fd_send(socket, &answer, sizeof(answer), fds, result < 0 ? 0 : count);
}

int control_await_answer(int socket, int milliseconds, int *fds, size_t count)
{
    struct control_message answer;
    int ready = fd_wait_readable(socket, milliseconds);

    if (ready == 0)
        error_record(ETIMEDOUT, "ask the sandbox's supervisor");
    if (ready <= 0)
        return -1;
    int received = control_receive(socket, &answer, fds, count);
    if (received <= 0)
        return received < 0 ? -1 : error_new("the sandbox's supervisor is gone");
    return answer.kind == CONTROL_DONE ? 0 : error_new("%s", answer.text);
}

int control_receive(int socket, struct control_message *message, int *fds, size_t count)
{
    *message = (struct control_message){0};
    ssize_t size = fd_receive(socket, message, sizeof(*message), fds, count);

    message->key[sizeof(message->key) - 1] = '\0';
    message->detail[sizeof(message->detail) - 1] = '\0';
    message->text[sizeof(message->text) - 1] = '\0';
    return size < 0 ? -1 : size > 0;
}
