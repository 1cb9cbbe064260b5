#include "engine/mux.h"

#include <assert.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"

/* A frame's bytes. Both ends run on one machine, so numbers are in its own byte order. */
struct packet {
    uint16_t number;
    char data[MUX_CHUNK];
};

enum { NUMBER_SIZE = offsetof(struct packet, data) };

static int broken(const char *what)
{
    error_new("%s", what);
    return error_renumber(EPROTO);
}

static void send_packet(struct mux *mux, const struct mux_stream *stream, int kind,
                        struct packet *packet, size_t size)
{
    packet->number = (uint16_t)(stream - mux->streams);
    frame_add(&mux->out, kind, packet, NUMBER_SIZE + size);
}

static void send_frame(struct mux *mux, const struct mux_stream *stream, int kind, const void *data,
                       size_t size)
{
    struct packet packet;

    if (size)
        memcpy(packet.data, data, size);
    send_packet(mux, stream, kind, &packet, size);
}

static bool is_backed_up(const struct mux *mux)
{
    return buffer_size(&mux->out) >= MUX_BACKLOG;
}

static void begin_stream(struct mux *mux, size_t number, int socket)
{
    mux->streams[number] = (struct mux_stream){.used = true, .socket = socket};
    mux->count = MAX(mux->count, number + 1);
}

static void release_if_closed(struct mux_stream *stream)
{
    if (stream->socket >= 0 || !stream->peer_closed)
        return;
    buffer_free(&stream->received);
    *stream = (struct mux_stream){0};
}

static size_t free_number(const struct mux *mux)
{
    size_t number = 0;

    while (number < MUX_STREAMS && mux->streams[number].used)
        number++;
    return number;
}

bool mux_can_attach(const struct mux *mux)
{
    return !is_backed_up(mux) && free_number(mux) < MUX_STREAMS;
}

static void send_open(struct mux *mux, const struct mux_stream *stream)
{
    const struct mux_open request = {clock_wall(), stream->port};

    send_frame(mux, stream, MUX_OPEN, &request, sizeof(request));
}

void mux_attach(struct mux *mux, int socket, uint16_t port)
{
    size_t number = free_number(mux);

    assert(number < MUX_STREAMS);
    begin_stream(mux, number, socket);
    mux->streams[number].port = port;
    if (mux->ready)
        send_open(mux, &mux->streams[number]);
}

/* No stream can have closed before this. */
static int receive_ready(struct mux *mux, int kind)
{
    if (kind != MUX_READY)
        return broken("a frame came before the guest was ready");
    mux->ready = true;
    for (size_t i = 0; i < mux->count; i++)
        send_open(mux, &mux->streams[i]);
    return 0;
}

static int receive_open(struct mux *mux, uint16_t number, const char *data, size_t size)
{
    struct mux_open request;

    if (!mux->open || mux->streams[number].used || size != sizeof(request))
        return broken("a stream was opened out of turn");
    memcpy(&request, data, size);
    begin_stream(mux, number, mux->open(&request));
    if (mux->streams[number].socket < 0)
        send_frame(mux, &mux->streams[number], MUX_CLOSE, NULL, 0);
    return 0;
}

static int receive_data(struct mux_stream *stream, const char *data, size_t size)
{
    if (stream->peer_eof)
        return broken("data came after the end of its stream");
    if (stream->socket < 0)
        return 0;
    if (buffer_size(&stream->received) + stream->taken + size > MUX_WINDOW)
        return broken("a stream overran its window");
    buffer_add(&stream->received, data, size);
    return 0;
}

static int receive_taken(struct mux_stream *stream, const char *data, size_t size)
{
    uint32_t taken = UINT32_MAX;

    if (size == sizeof(taken))
        memcpy(&taken, data, size);
    if (taken > stream->unacknowledged)
        return broken("more was acknowledged than was sent");
    stream->unacknowledged -= taken;
    return 0;
}

static int receive_frame(struct mux *mux, struct frame frame)
{
    uint16_t number = MUX_STREAMS;

    if (frame.size >= NUMBER_SIZE)
        memcpy(&number, frame.bytes, NUMBER_SIZE);
    if (number >= MUX_STREAMS)
        return broken("a frame names no stream");

    struct mux_stream *stream = &mux->streams[number];
    const char *data = frame.bytes + NUMBER_SIZE;
    size_t size = frame.size - NUMBER_SIZE;

    if (!mux->ready)
        return receive_ready(mux, frame.kind);
    if (frame.kind == MUX_OPEN)
        return receive_open(mux, number, data, size);
    if (!stream->used || stream->peer_closed)
        return broken("a frame is for a stream that is not open");
    if (frame.kind == MUX_DATA)
        return receive_data(stream, data, size);
    if (frame.kind == MUX_TAKEN)
        return receive_taken(stream, data, size);
    if (frame.kind != MUX_EOF && frame.kind != MUX_CLOSE)
        return broken("a frame is of no known kind");
    stream->peer_eof = true;
    stream->peer_closed = frame.kind == MUX_CLOSE;
    /* The next frame may use the number again. */
    release_if_closed(stream);
    return 0;
}

static int lost_port(void)
{
    error_new("the serial port was closed");
    return error_renumber(EPIPE);
}

/* The guest's port is a character device, which rules out buffer_receive and buffer_send. */
static int read_port(struct mux *mux)
{
    char bytes[2 * MUX_CHUNK];
    ssize_t size = read(mux->port, bytes, sizeof(bytes));
    struct frame frame;
    int whole;

    if (size <= 0)
        return size < 0 && errno == EAGAIN ? 0 : lost_port();
    buffer_add(&mux->in, bytes, (size_t)size);
    while ((whole = frame_take(&mux->in, sizeof(struct packet), &frame)) > 0)
        if (receive_frame(mux, frame) < 0)
            return -1;
    return whole < 0 ? error_renumber(EPROTO) : 0;
}

static int write_port(struct mux *mux)
{
    while (buffer_size(&mux->out)) {
        ssize_t size = write(mux->port, mux->out.bytes + mux->out.start, buffer_size(&mux->out));

        if (size <= 0)
            return size < 0 && errno == EAGAIN ? 0 : lost_port();
        mux->out.start += (size_t)size;
    }
    return 0;
}

int mux_announce(struct mux *mux)
{
    mux->ready = true;
    send_frame(mux, mux->streams, MUX_READY, NULL, 0);
    return write_port(mux);
}

static bool may_read(const struct mux *mux, const struct mux_stream *stream)
{
    return mux->ready && !stream->read_all && !stream->peer_closed &&
           stream->unacknowledged < MUX_WINDOW && !is_backed_up(mux);
}

static void read_socket(struct mux *mux, struct mux_stream *stream)
{
    struct packet packet;
    size_t room = MIN(sizeof(packet.data), MUX_WINDOW - stream->unacknowledged);
    ssize_t size = recv(stream->socket, packet.data, room, MSG_DONTWAIT);

    if (size > 0) {
        stream->unacknowledged += (uint32_t)size;
        send_packet(mux, stream, MUX_DATA, &packet, (size_t)size);
    } else if (size == 0 || errno != EAGAIN) {
        stream->read_all = true;
        send_frame(mux, stream, MUX_EOF, NULL, 0);
    }
}

/* What a socket no longer takes is dropped, since its last words must still reach the peer. */
static void write_socket(struct mux_stream *stream)
{
    size_t before = buffer_size(&stream->received);

    if (!stream->unwritable && buffer_send(&stream->received, stream->socket) < 0)
        stream->unwritable = true;
    if (stream->unwritable)
        buffer_free(&stream->received);
    stream->taken += (uint32_t)(before - buffer_size(&stream->received));
    if (stream->peer_eof && !stream->unwritable && !buffer_size(&stream->received)) {
        shutdown(stream->socket, SHUT_WR);
        stream->unwritable = true;
    }
}

static void advance_stream(struct mux *mux, struct mux_stream *stream, short ready)
{
    stream->hung_up |= (ready & (POLLHUP | POLLERR)) != 0;
    if (ready & ~POLLOUT && may_read(mux, stream))
        read_socket(mux, stream);
    write_socket(stream);
    if (!buffer_size(&stream->received) &&
        (stream->peer_closed || (stream->read_all && (stream->unwritable || stream->hung_up)))) {
        fd_close(&stream->socket);
        send_frame(mux, stream, MUX_CLOSE, NULL, 0);
        release_if_closed(stream);
    }
}

/* A peer that reads nothing must not make us queue these without end. */
static void acknowledge(struct mux *mux, struct mux_stream *stream)
{
    if (stream->socket < 0 || stream->taken < MUX_WINDOW / 4 || is_backed_up(mux))
        return;
    send_frame(mux, stream, MUX_TAKEN, &stream->taken, sizeof(stream->taken));
    stream->taken = 0;
}

static struct pollfd watch_stream(const struct mux *mux, const struct mux_stream *stream)
{
    short events = (short)((may_read(mux, stream) ? POLLIN : 0) |
                           (buffer_size(&stream->received) ? POLLOUT : 0));

    /* poll reports a hang-up unasked, and would do so for ever. */
    return (struct pollfd){stream->used && (events || !stream->hung_up) ? stream->socket : -1,
                           events, 0};
}

/* Starts further on each time, so that busy streams cannot keep a later one from the port. */
static void advance_streams(struct mux *mux, const struct pollfd *watched, size_t watched_count)
{
    static size_t first;

    first++;
    for (size_t step = 0; step < mux->count; step++) {
        size_t number = (first + step) % mux->count;
        struct mux_stream *stream = &mux->streams[number];
        bool polled = number < watched_count && watched[number].fd == stream->socket;

        if (stream->used && stream->socket >= 0)
            advance_stream(mux, stream, (short)(polled ? watched[number].revents : 0));
    }
}

int mux_turn(struct mux *mux, struct pollfd *others, size_t count, int milliseconds)
{
    struct pollfd watched[1 + MUX_OTHERS + MUX_STREAMS], *streams = watched + 1 + count;
    size_t stream_count = mux->count;

    assert(count <= MUX_OTHERS);
    for (size_t i = 0; i < stream_count; i++) {
        if (mux->streams[i].used)
            acknowledge(mux, &mux->streams[i]);
        streams[i] = watch_stream(mux, &mux->streams[i]);
    }
    watched[0] = (struct pollfd){mux->port, POLLIN | (buffer_size(&mux->out) ? POLLOUT : 0), 0};
    for (size_t i = 0; i < count; i++)
        watched[1 + i] = (struct pollfd){others[i].fd, others[i].events, 0};
    if (poll(watched, 1 + count + stream_count, milliseconds) < 0 && errno != EINTR)
        return error_errno("poll");
    for (size_t i = 0; i < count; i++)
        others[i].revents = watched[1 + i].revents;
    if (watched[0].revents & ~POLLOUT && read_port(mux) < 0)
        return -1;
    advance_streams(mux, streams, stream_count);
    while (mux->count && !mux->streams[mux->count - 1].used)
        mux->count--;
    return write_port(mux);
}
