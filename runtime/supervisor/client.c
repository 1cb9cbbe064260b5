#include "supervisor/client.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

/* How long each answer may take, and the most descriptors that come with it. A kill waits less,
 * since the caller can do it without the supervisor. */
static const struct {
    int seconds;
    size_t descriptors;
} answers[] = {
    [CONTROL_FAILED] = {30, 0},     [CONTROL_START] = {30, 0},
    [CONTROL_KILL] = {5, 0},        [CONTROL_SIGNAL] = {5, 0},
    [CONTROL_SIGNAL_ALL] = {5, 0},  [CONTROL_NETWORK] = {30, 2},
    [CONTROL_LAYER] = {10, 2},      [CONTROL_GUARD] = {10, 1},
    [CONTROL_STDIO] = {10, 3},      [CONTROL_BUDGET] = {30, 1},
    [CONTROL_HOLD] = {30, 1},       [CONTROL_CHECKPOINTED] = {30, 0},
    [CONTROL_DISK] = {5, 1},        [CONTROL_UPDATE] = {30, 0},
    [CONTROL_HAS_GATEWAY] = {5, 0}, [CONTROL_TAKE_GATEWAY] = {5, 0},
    [CONTROL_CREDENTIAL] = {30, 2}, [CONTROL_SAMPLE] = {5, 0},
};

int supervisor_list_all(int state_dir, supervisor_list *supervisors)
{
    string_list names;

    *supervisors = (supervisor_list){0};
    if (dir_list(state_dir, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names) {
        string_list numbers = text_split(text_after(*name, CONTROL_SOCKET_PREFIX) ?: "", ".");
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
    /* The socket holds only net.unix.max_dgram_qlen messages. */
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

static int exchange(struct supervisor_address to, struct control_message request, const int *given,
                    size_t count, int *fds)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno("make a socket pair");
    OWNED_FD int ours = pair[0];
    int sent = count && fd_send(ours, "", 1, given, count) < 0
                   ? -1
                   : send_to(to.state_dir, to.id, &request, pair[1], true);
    close(pair[1]);
    /* Docker would read the words of ENOENT as a missing command. */
    if (sent < 0 && is_gone())
        return error_new("the sandbox's supervisor is gone");
    return sent < 0 ? error_wrap("reach the supervisor")
                    : control_await_answer(ours, answers[request.kind].seconds * 1000, fds,
                                           answers[request.kind].descriptors);
}

int supervisor_ask(struct supervisor_address to, struct control_message request, int *fds)
{
    return exchange(to, request, NULL, 0, fds);
}

int supervisor_offer(struct supervisor_address to, struct control_message request, const int *fds,
                     size_t count)
{
    return exchange(to, request, fds, count, NULL);
}

bool supervisor_offer_to_neighbours(int state_dir, const char *id, struct control_message request,
                                    const int *fds, size_t count)
{
    string_list ids = {0};

    dir_list(state_dir, CONTROL_SHARED_NETNS, &ids);
    FOR_EACH(other, ids) {
        OWNED_FD int member = openat(state_dir, arena_printf(CONTROL_SHARED_NETNS "/%s", *other),
                                     O_PATH | O_DIRECTORY | O_CLOEXEC);
        supervisor_list supervisors = {0};

        if (member >= 0 && !text_equal(*other, id))
            supervisor_list_all(member, &supervisors);
        FOR_EACH(supervisor, supervisors)
            if (supervisor_offer((struct supervisor_address){member, *supervisor}, request, fds,
                                 count) == 0)
                return true;
    }
    return false;
}

int supervisor_ask_budget(struct supervisor_address to, struct budget *budget)
{
    OWNED_FD int answer = -1;

    *budget = (struct budget){0};
    if (supervisor_ask(to, CONTROL(CONTROL_BUDGET), &answer) < 0)
        return -1;
    return fd_receive(answer, budget, sizeof(*budget), NULL, 0) < 0 ? -1 : 0;
}

int supervisor_deliver_to_all(int state_dir, const struct control_message *message)
{
    supervisor_list supervisors;

    if (supervisor_list_all(state_dir, &supervisors) < 0)
        return -1;
    FOR_EACH(supervisor, supervisors)
        if (send_to(state_dir, *supervisor, message, -1, true) < 0 && !is_gone())
            return error_wrap("reach the supervisor");
    return 0;
}

void supervisor_tell_all(int state_dir, const struct control_message *message)
{
    supervisor_list supervisors;

    supervisor_list_all(state_dir, &supervisors);
    FOR_EACH(supervisor, supervisors)
        if (supervisor->pid != getpid())
            send_to(state_dir, *supervisor, message, -1, false);
}

void supervisor_tell_shared_netns(int state_dir, const struct control_message *message)
{
    string_list ids;

    if (dir_list(state_dir, CONTROL_SHARED_NETNS, &ids) < 0) {
        supervisor_tell_all(state_dir, message);
        return;
    }
    FOR_EACH(id, ids) {
        OWNED_FD int member = openat(state_dir, arena_printf(CONTROL_SHARED_NETNS "/%s", *id),
                                     O_PATH | O_DIRECTORY | O_CLOEXEC);

        if (member >= 0)
            supervisor_tell_all(member, message);
    }
}

bool supervisor_of_exec(int state_dir, const char *exec_id, struct supervisor_address *to)
{
    char socket[NAME_MAX + 1] = "";
    supervisor_list supervisors;

    if (readlinkat(state_dir, exec_id, socket, NAME_MAX) < 0 ||
        supervisor_list_all(state_dir, &supervisors) < 0)
        return false;
    FOR_EACH(supervisor, supervisors) {
        *to = (struct supervisor_address){state_dir, *supervisor};
        if (text_equal(control_socket_name(*supervisor), socket))
            return true;
    }
    return false;
}
