/* Takes a driver's frames, which are hostile, and passes on what the policy allows of them. It
 * reads only their headers: the redactor searches their contents. */
#pragma once

#include "base/frame.h"
#include "stream/output.h"

struct cell_filter {
    const struct policy *policy;
    struct redact_client *redactor;
    struct buffer *passed;
    struct output *out, *err;

    /* Values, objects and errors share a third budget of `output`. */
    struct output_counts results;
    uint64_t spent;
    uint32_t fields;    /* a bit for the letter of each that has come */
    bool object_closed; /* forms that come now belong to no object that has passed */

    bool begun, restarted, ended, died;
    int status; /* as from wait */
};

/* The policy's `output` must not be none. */
int cell_filter_open(struct cell_filter *filter, const struct policy *policy,
                     struct redact_client *redactor, struct buffer *passed);
/* Takes the whole frames, up to the cell's end. -1 for one that no driver sends. */
int cell_filter_take(struct cell_filter *filter, struct buffer *received);
void cell_filter_close(struct cell_filter *filter);
