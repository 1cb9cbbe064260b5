/* Many streams over the one serial port of a microVM. Each joins a socket of the host's to one of
 * the guest's, and has a window of its own, so a stalled reader holds up no other. Only the host
 * opens streams. Frames are those of base/frame.h, and each starts with its stream's number.
 *
 * The peer may be hostile: a frame that breaks a rule is an error, and no buffer grows without
 * bound whatever the peer sends or leaves unread. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/frame.h"

enum {
    MUX_STREAMS = 1024,
    MUX_CHUNK = 32 << 10,    /* the most data in a frame */
    MUX_WINDOW = 128 << 10,  /* data that the receiver has not yet passed on, for each stream */
    MUX_BACKLOG = 128 << 10, /* with this much unsent, nothing more is read or acknowledged */
    MUX_OTHERS = 128,        /* the caller's own descriptors in mux_turn */
    MUX_SESSION = 0,         /* in place of a TCP port: the stream is a session of protocol.h */
};

enum mux_frame {
    MUX_READY = 'Y', /* from the guest, first and once */
    MUX_OPEN = 'O',  /* from the host: struct mux_open */
    MUX_DATA = 'D',
    MUX_TAKEN = 'T', /* a uint32_t: that much data has been passed on */
    MUX_EOF = 'E',   /* no more data comes from this side */
    MUX_CLOSE = 'C', /* each side's last frame, after which the number is free */
};

struct mux_open {
    int64_t wall_clock; /* the host's */
    int64_t port;       /* of the guest's loopback, or MUX_SESSION */
};

struct mux_stream {
    bool used;
    int socket; /* -1 once we have sent MUX_CLOSE */
    uint16_t port;
    struct buffer received;
    uint32_t unacknowledged; /* sent, and not yet taken */
    uint32_t taken;          /* passed on, and not yet acknowledged */
    bool read_all, hung_up, unwritable, peer_eof, peer_closed;
};

/* Starts zeroed but for the first two. */
struct mux {
    int port; /* never blocks */
    /* The guest's alone: a socket for a new stream, or -1 to refuse it. */
    int (*open)(const struct mux_open *request);
    bool ready; /* the host has had MUX_READY */
    struct buffer in, out;
    struct mux_stream streams[MUX_STREAMS];
    size_t count; /* none from here on is in use */
};

/* The guest's first step, while its port still blocks. */
int mux_announce(struct mux *mux);

bool mux_can_attach(const struct mux *mux);
/* Takes the socket, and makes it a new stream to that port of the guest's, as soon as the guest is
 * ready. */
void mux_attach(struct mux *mux, int socket, uint16_t port);

/* Sleeps as poll does, moves what can be moved, and sets the revents of `others`. It fails with
 * EPIPE once the peer has gone, and with EPROTO if the peer breaks a rule. */
int mux_turn(struct mux *mux, struct pollfd *others, size_t count, int milliseconds);
