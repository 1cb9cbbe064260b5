/* What the policy does to one stream: redaction, then the cap. Its memory is fixed, and the result
 * is the same however the stream is split into writes. */
#pragma once

#include "stream/cap.h"
#include "stream/redact_client.h"

struct output;

struct output_counts {
    uint64_t bytes, dropped, redactions; /* `bytes` is all that the workload wrote */
    bool overflowed;                     /* it wrote more than `output` */
    bool cut;                            /* and more than the tail can hold */
};

/* NULL on error. */
struct output *output_new(const struct policy *policy, struct redact_client *redactor,
                          enum redact_stream stream, cap_sink *sink, void *context);
/* For a process that outlives it. `output` may be NULL. */
void output_close(struct output *output);
/* Ends the marker's line as a terminal in raw mode needs, and lets no typed text wait for long. */
void output_use_terminal(struct output *output);
/* Our own line has gone to the sink, so a marker needs no newline before it. */
void output_note_line(struct output *output);

/* Room from which the next write takes its bytes with one copy less, or NULL. It may raise `size`.
 */
char *output_room(const struct output *output, size_t *size);
/* Takes up to REDACT_CHUNK bytes, or all that is in that room. */
void output_write(struct output *output, const char *bytes, size_t size);
/* Whether it holds back the possible start of a match. If nothing follows soon, release it. */
bool output_is_holding(const struct output *output);
void output_release(struct output *output);
/* Whether bytes past the cap are waiting, and passing on their marker and tail. */
bool output_has_tail(const struct output *output);
void output_flush_tail(struct output *output);
/* The same, and a later write has a fresh budget. */
void output_renew(struct output *output);
/* The stream has ended: passes on all that is held. */
void output_finish(struct output *output);

/* With no cap and nothing to redact, what was written so far may go around it and be counted. */
bool output_is_transparent(const struct output *output);
void output_count(struct output *output, size_t size);

/* Bytes of the present budget: how many are used, and using some before the first write. */
uint64_t output_used(const struct output *output);
void output_charge(struct output *output, uint64_t bytes);

struct output_counts output_counts(const struct output *output);
