#include "engine/link.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/list.h"

/* A pipe holds at most this, unless fs.pipe-max-size was raised. */
enum { PIPE_LIMIT = 1 << 20 };
/* Above all that an end can have to send. Only one that never reads gets us there. */
enum { UNSENT_LIMIT = (SESSION_LANES + 2) * SESSION_JOB_LIMIT };

void link_send(struct link *link, int kind, const void *bytes, size_t size)
{
    if (!link->closed)
        frame_add(&link->unsent, kind, bytes, size);
}

static void send_about(struct lane *lane, int kind, uint32_t amount)
{
    char bytes[1 + sizeof(amount)] = {(char)(lane - lane->link->lanes)};

    memcpy(bytes + 1, &amount, sizeof(amount));
    link_send(lane->link, kind, bytes, kind == SESSION_TAKEN ? sizeof(bytes) : 1);
}

static void close_link(struct link *link, bool malformed)
{
    link->closed = true;
    link->malformed = malformed;
    if (malformed)
        snprintf(link->complaint, sizeof(link->complaint), "%s", error_message());
    fd_close(&link->event.fd);
    buffer_free(&link->unsent);
}

static void write_pending(struct lane *lane)
{
    struct buffer *pending = &lane->pending;
    /* POLLOUT promises room for no more than PIPE_BUF. */
    size_t size = lane->blocks ? MIN(buffer_size(pending), PIPE_BUF) : buffer_size(pending);
    ssize_t written = write(lane->fd, pending->bytes + pending->start, size);

    if (written > 0) {
        pending->start += (size_t)written;
        send_about(lane, SESSION_TAKEN, (uint32_t)written);
    } else if (written < 0 && errno != EAGAIN && errno != EINTR) {
        lane->receives = false;
        buffer_free(pending);
        send_about(lane, SESSION_BROKEN, 0);
    }
}

static size_t room_of(const struct lane *lane)
{
    return lane->sends ? MIN(SESSION_WINDOW - lane->unacknowledged, SESSION_CHUNK) : 0;
}

/* Once the link is closed, what is read is dropped. */
static void read_some(struct lane *lane)
{
    static char bytes[1 + SESSION_CHUNK];
    struct link *link = lane->link;
    ssize_t size = read(lane->fd, bytes + 1, room_of(lane));
    bool waits = size < 0 && (errno == EAGAIN || errno == EINTR);

    if (size <= 0) {
        lane->left = 0;
        lane->sends = waits;
        if (!waits)
            send_about(lane, SESSION_EOF, 0);
        return;
    }
    bytes[0] = (char)(lane - link->lanes);
    link_send(link, SESSION_DATA, bytes, 1 + (size_t)size);
    lane->unacknowledged += link->closed ? 0 : (size_t)size;
    lane->left -= MIN(lane->left, (size_t)size);
}

static void on_lane(void *context, short ready)
{
    struct lane *lane = context;

    if (ready & ~POLLIN && buffer_size(&lane->pending))
        write_pending(lane);
    if (ready & ~POLLOUT && lane->event.wants & POLLIN && room_of(lane))
        read_some(lane);
}

static int take_data(struct lane *lane, const char *bytes, size_t size)
{
    if (!lane->may_receive || !size || buffer_size(&lane->pending) + size > SESSION_WINDOW)
        return error_new("data that its lane has no room for");
    if (lane->receives)
        buffer_add(&lane->pending, bytes, size);
    return 0;
}

static int take_lane_frame(struct link *link, const struct frame *frame)
{
    uint32_t amount;

    if (!frame->size || (unsigned char)*frame->bytes >= SESSION_LANES)
        return error_new("a frame for no lane");

    struct lane *lane = &link->lanes[(unsigned char)*frame->bytes];
    if (frame->kind == SESSION_DATA)
        return take_data(lane, frame->bytes + 1, frame->size - 1);
    if (frame->size != 1 + (frame->kind == SESSION_TAKEN ? sizeof(amount) : 0))
        return error_new("a frame of the wrong size");
    if (frame->kind == SESSION_EOF) {
        lane->may_receive = false;
    } else if (frame->kind == SESSION_BROKEN) {
        lane->sends = false;
    } else {
        memcpy(&amount, frame->bytes + 1, sizeof(amount));
        if (amount > lane->unacknowledged)
            return error_new("a receipt for data that was never sent");
        lane->unacknowledged -= amount;
    }
    return 0;
}

/* Handles the frames in `received`. */
static void take_frames(struct link *link)
{
    struct frame frame;
    int result;

    while (!link->closed && (result = frame_take(&link->received, link->frame_limit, &frame))) {
        if (result > 0)
            result = frame.kind == SESSION_DATA || frame.kind == SESSION_EOF ||
                             frame.kind == SESSION_TAKEN || frame.kind == SESSION_BROKEN
                         ? take_lane_frame(link, &frame)
                         : link->handle(link->context, &frame);
        if (result < 0)
            close_link(link, true);
    }
}

static void on_socket(void *context, short ready)
{
    struct link *link = context;

    if (!(ready & ~POLLOUT))
        return;
    if (buffer_receive(&link->received, link->event.fd) <= 0)
        close_link(link, false);
    take_frames(link);
}

void link_open(struct link *link, struct loop *loop, int socket)
{
    loop_add(loop, &link->event, on_socket, link);
    link->event.fd = socket;
    FOR_EACH_IN_ARRAY(lane, link->lanes) {
        *lane = (struct lane){link, .fd = -1};
        loop_add(loop, &lane->event, on_lane, lane);
    }
}

void link_add_lane(struct link *link, int number, int fd, bool sends, bool receives)
{
    struct lane *lane = &link->lanes[number];

    lane->fd = fd;
    lane->sends = sends;
    lane->receives = lane->may_receive = receives;
    lane->blocks = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

static void prepare_lane(struct lane *lane)
{
    const struct link *link = lane->link;

    if (link->closed) {
        lane->may_receive = false;
        lane->unacknowledged = 0;
    }
    while (link->finishing && !link->closed && lane->left && room_of(lane))
        read_some(lane);
    if (lane->receives && !lane->may_receive && !buffer_size(&lane->pending)) {
        lane->receives = false;
        /* Only a socket stays open for its other direction. */
        if (lane->sends)
            shutdown(lane->fd, SHUT_WR);
    }
    if (!lane->sends && !lane->receives)
        fd_close(&lane->fd);

    bool reads = room_of(lane) && (!link->finishing || link->closed);
    lane->event.wants = (short)((reads ? POLLIN : 0) | (buffer_size(&lane->pending) ? POLLOUT : 0));
    lane->event.fd = lane->event.wants ? lane->fd : -1;
}

void link_prepare(struct link *link)
{
    FOR_EACH_IN_ARRAY(lane, link->lanes)
        prepare_lane(lane);
    /* After a failure the link stays open for reading: the peer may have sent its last frames. */
    if (!link->closed)
        buffer_send_or_end(&link->unsent, link->event.fd);
    if (buffer_size(&link->unsent) > UNSENT_LIMIT) {
        error_new("frames without reading ours");
        close_link(link, true);
    }
    link->event.wants = (short)(POLLIN | (buffer_size(&link->unsent) ? POLLOUT : 0));
}

void link_finish(struct link *link)
{
    link->finishing = true;
    FOR_EACH_IN_ARRAY(lane, link->lanes)
        lane->left = PIPE_LIMIT;
}

bool link_is_sending(const struct link *link)
{
    FOR_EACH_IN_ARRAY(lane, link->lanes)
        if (lane->sends && (!link->finishing || link->closed || lane->left))
            return true;
    return false;
}

bool link_is_writing(const struct link *link)
{
    FOR_EACH_IN_ARRAY(lane, link->lanes)
        if (buffer_size(&lane->pending))
            return true;
    return false;
}
