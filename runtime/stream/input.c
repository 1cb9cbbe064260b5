#include "stream/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"

enum { BEL = 0x07, ESC = 0x1b, C1_DCS = 0x90, C1_CSI = 0x9b, C1_ST = 0x9c, C1_OSC = 0x9d };

static size_t unread_in(int fd)
{
    int unread;

    return ioctl(fd, FIONREAD, &unread) < 0 ? 0 : (size_t)unread;
}

/* Takes from the source what tee has only copied. */
static void consume(struct input *input, size_t size)
{
    OWNED_FD int null = size ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;

    if (size)
        splice(input->source, NULL, null, NULL, size, SPLICE_F_NONBLOCK);
    input->offered = 0;
    input->offer.fd = -1;
}

static void start_relay(struct input *input)
{
    consume(input, input->offered);
    relay_connect(input->relay, fd_take(&input->source), fd_take(&input->sink));
}

void input_close(struct input *input)
{
    if (input->offered)
        consume(input, input->offered - MIN(unread_in(input->sink), input->offered));
    input->offer.fd = -1;
    fd_close(&input->source);
    fd_close(&input->sink);
    fd_close(&input->relay->source);
    relay_close_sink(input->relay);
}

/* A pipe of one page is writable only when it is empty, which tells that the command has read it.
 */
static void on_offer(void *context, short ready)
{
    struct input *input = context;

    if (ready & POLLERR) {
        input_close(input);
        return;
    }
    if (!input->offered) {
        input->usual_size = fcntl(input->sink, F_GETPIPE_SZ);
        fcntl(input->sink, F_SETPIPE_SZ, 1);
        ssize_t size = tee(input->source, input->sink, INT_MAX, SPLICE_F_NONBLOCK);

        if (size > 0 || (size < 0 && errno == EPIPE)) {
            input->offered = (size_t)MAX(size, 0);
            input->offer.fd = input->sink;
            input->offer.wants = POLLOUT;
            return;
        }
    }
    fcntl(input->sink, F_SETPIPE_SZ, input->usual_size);
    start_relay(input);
}

void input_open(struct input *input, struct loop *loop, struct relay *relay, int source, int sink)
{
    *input = (struct input){.relay = relay, .terminal = -1, .source = source, .sink = sink};
    loop_add(loop, &input->offer, on_offer, input);
    if (source >= 0 && fcntl(source, F_GETPIPE_SZ) > 0)
        input->offer.fd = source;
    else
        start_relay(input);
}

void input_note_output(struct input *input)
{
    const struct relay *relay = input->relay;

    if (input->offered && !unread_in(input->sink))
        on_offer(input, POLLOUT);
    /* A file is always readable, so it never renews: all of it was there from the start. */
    if (!input->caught_up && relay->source >= 0)
        input->caught_up = relay_is_flushed(relay) &&
                           !unread_in(input->terminal >= 0 ? input->terminal : relay->sink) &&
                           fd_wait_readable(relay->source, 0) == 0;
}

/* A terminal's own replies are control sequences and strings (ECMA-48). So are the cursor and
 * function keys, whose last characters no reply shares unless it is private, as in CSI ? 1 u. */
static bool is_typed(enum escape_state *state, unsigned char byte)
{
    enum escape_state was = *state;

    *state = ESCAPE_NONE;
    if (byte == '\r' || byte == '\n')
        return true;
    if (byte == ESC) {
        *state = ESCAPE_START;
    } else if (was == ESCAPE_STRING) {
        *state = byte == BEL || byte == C1_ST ? ESCAPE_NONE : was;
    } else if (byte == C1_CSI || (was == ESCAPE_START && byte == '[')) {
        *state = ESCAPE_CSI;
    } else if (byte == C1_DCS || byte == C1_OSC ||
               (was == ESCAPE_START && byte && strchr("P]^_X", byte))) {
        *state = ESCAPE_STRING;
    } else if (was != ESCAPE_NONE && byte >= ' ' && byte < (was == ESCAPE_START ? '0' : '@')) {
        *state = byte >= '<' ? ESCAPE_PRIVATE_CSI : was;
    } else {
        return was == ESCAPE_NONE || (was == ESCAPE_CSI && byte && strchr("ABCDFH~u", byte));
    }
    return false;
}

bool input_renews(struct input *input, const char *bytes, size_t size)
{
    bool request = input->terminal < 0 && memchr(bytes, '\n', size);

    for (size_t i = 0; i < size && input->terminal >= 0; i++)
        request |= is_typed(&input->escape, (unsigned char)bytes[i]);
    if (!request || !input->caught_up)
        return false;
    input->caught_up = false;
    return true;
}
