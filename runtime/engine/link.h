/* Either end of a session: relays each lane between a descriptor and the stream, and holds no more
 * than SESSION_WINDOW of a lane's data, whatever the other end sends. */
#pragma once

#include "base/frame.h"
#include "base/loop.h"
#include "engine/protocol.h"

struct lane {
    struct link *link;
    struct event event;
    int fd;
    bool sends, receives;  /* for as long as it does */
    bool may_receive;      /* as it was opened, until the other end's SESSION_EOF */
    bool blocks;           /* its descriptor is shared, so it could not be made non-blocking */
    size_t unacknowledged; /* of what it has sent */
    size_t left;           /* after link_finish: how much more it sends at most */
    struct buffer pending; /* received, and not yet written */
};

struct link {
    struct event event;
    struct buffer received, unsent;
    struct lane lanes[SESSION_LANES];
    size_t frame_limit;
    /* Gets each frame that is not a lane's. A failure ends the link. */
    int (*handle)(void *context, const struct frame *frame);
    void *context;
    bool finishing;
    bool closed, malformed; /* with the second, `complaint` says what the other end did */
    char complaint[128];
};

/* The caller has set the last members but the flags. The link owns the socket. */
void link_open(struct link *link, struct loop *loop, int socket);
/* The lane owns the descriptor, and closes it when it is done. */
void link_add_lane(struct link *link, int number, int fd, bool sends, bool receives);
void link_send(struct link *link, int kind, const void *bytes, size_t size);
/* Before each turn of the loop: sends what it can, and says what to wait for. */
void link_prepare(struct link *link);

/* From now on a lane sends only what its descriptor already holds. */
void link_finish(struct link *link);
/* Whether a lane has more to send, and whether one has received data still to write. */
bool link_is_sending(const struct link *link);
bool link_is_writing(const struct link *link);
