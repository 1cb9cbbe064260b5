/* Finds the end of a message's body while passing it on. Chunks are framed anew, so the receiver
 * sees only framing that was written here. */
#pragma once

#include <stdint.h>

#include "proxy/mask.h"

enum body_place {
    BODY_DONE,
    BODY_COUNTED,
    BODY_ENDLESS, /* until the connection closes */
    BODY_CHUNK_SIZE,
    BODY_CHUNK_DATA,
    BODY_CHUNK_END,
    BODY_TRAILERS,
    /* A WebSocket's frames, from the server. */
    BODY_FRAME_HEAD,
    BODY_FRAME_DATA,
};

struct body {
    enum body_place at;
    uint64_t left;
    struct bytes gathered;
    struct mask *mask; /* NULL for a request's, which is never read */
};

/* Takes input up to the body's end, and adds to `out`. */
int body_relay(struct body *body, struct input *input, struct bytes *out);
/* At the connection's end. */
void body_end(struct body *body, struct bytes *out);
