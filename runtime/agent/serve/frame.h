/* What a parser and a route's process say to each other, on one stream socket for each request.
 * The route's side trusts none of it. */
#pragma once

#include <stdint.h>

enum frame_kind {
    /* From the parser, first: strings that each end with a NUL. They are the method, the path, and
     * then a name and a value for each field. A name begins with its field_kind. */
    FRAME_REQUEST,
    /* From the route, first: a struct answer_head, then a name and a value for each header. */
    FRAME_ANSWER,
    FRAME_BODY,
    FRAME_END,
};

enum field_kind { FIELD_HEADER = 'H', FIELD_QUERY = 'Q', FIELD_WITH_NUL = 'N' };

struct frame {
    uint32_t kind;
    uint32_t size; /* of what follows */
};

struct answer_head {
    int64_t status;
    int64_t size; /* of the body, or -1 */
};

enum { FRAME_HEAD_LIMIT = 64 << 10 };
