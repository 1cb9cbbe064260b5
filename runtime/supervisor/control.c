#include "supervisor/control.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"

const char *control_socket_name(struct process_id supervisor)
{
    return arena_printf(CONTROL_SOCKET_PREFIX "%d.%" PRIu64, supervisor.pid, supervisor.start_time);
}

struct control_message control_notice(const char *key, const char *detail, const char *text)
{
    struct control_message notice = {.kind = CONTROL_NOTICE};

    snprintf(notice.key, sizeof(notice.key), "%s", key);
    snprintf(notice.detail, sizeof(notice.detail), "%s", detail);
    snprintf(notice.text, sizeof(notice.text), "%s", text);
    return notice;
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
