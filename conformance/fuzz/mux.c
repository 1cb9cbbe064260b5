/* What a microVM that was taken over could send on its serial port. The input's first byte says
 * which of the host's sockets are read, and whether the guest reads its port. */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "conformance/fuzz/fuzz.h"
#include "engine/mux.h"

enum { STREAMS = 3, GUEST_READS = 1 << STREAMS, PIECE = 997 };

static void drain(int socket)
{
    static char bytes[MUX_WINDOW];

    while (read(socket, bytes, sizeof(bytes)) > 0)
        continue;
}

static int make_pair(int *other)
{
    int ends[2];

    assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    *other = ends[1];
    return ends[0];
}

static void assert_bounded(const struct mux *mux)
{
    assert(mux->count <= STREAMS);
    assert(buffer_size(&mux->in) < 2 * MUX_CHUNK);
    assert(buffer_size(&mux->out) < MUX_BACKLOG + 2 * MUX_CHUNK);
    for (size_t i = 0; i < STREAMS; i++) {
        assert(buffer_size(&mux->streams[i].received) <= MUX_WINDOW);
        assert(mux->streams[i].unacknowledged <= MUX_WINDOW);
    }
}

static void fuzz(const uint8_t *bytes, size_t size, UNUSED const char *text)
{
    static struct mux mux;
    int guest, clients[STREAMS], result = 0;

    mux = (struct mux){.port = make_pair(&guest)};
    for (int i = 0; i < STREAMS; i++) {
        mux_attach(&mux, make_pair(&clients[i]), MUX_SESSION);
        assert(write(clients[i], "request", 7) == 7);
    }
    for (size_t at = 1; at < size && result == 0; at += PIECE) {
        assert(fd_write_all(guest, bytes + at, MIN(size - at, (size_t)PIECE)) == 0);
        result = mux_turn(&mux, NULL, 0, 0);
        assert(result == 0 || error_number() == EPROTO);
        if (result == 0)
            assert_bounded(&mux);
        for (int i = 0; i < STREAMS; i++)
            if (bytes[0] & 1 << i)
                drain(clients[i]);
        if (bytes[0] & GUEST_READS)
            drain(guest);
    }
    for (int i = 0; i < STREAMS; i++) {
        if (mux.streams[i].used)
            fd_close(&mux.streams[i].socket);
        buffer_free(&mux.streams[i].received);
        close(clients[i]);
    }
    buffer_free(&mux.in);
    buffer_free(&mux.out);
    close(mux.port);
    close(guest);
}
