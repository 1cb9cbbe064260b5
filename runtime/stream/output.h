/* What the policy does to one stream: redaction, then the cap. It does no I/O, its memory is fixed,
 * and the result is the same however the stream is split into writes. */
#pragma once

#include "policy/policy.h"

struct output;

struct output_counts {
    uint64_t bytes, dropped, redactions; /* `bytes` is all that the workload wrote */
    bool overflowed;                     /* it wrote more than `output` */
};

/* Gets what is to be passed on. */
typedef void output_sink(void *context, const char *bytes, size_t size);

/* NULL on error. */
struct output *output_new(const struct policy *policy, string_list secrets, output_sink *sink,
                          void *context);
void output_free(struct output *output);
/* Ends the marker's line as a terminal in raw mode needs. */
void output_use_terminal(struct output *output);

void output_write(struct output *output, const char *bytes, size_t size);
/* Whether it holds back the possible start of a match. If nothing follows soon, release it. */
bool output_is_holding(const struct output *output);
void output_release(struct output *output);
/* Passes on all that is held, the marker and the tail. A later write has a fresh budget. */
void output_finish(struct output *output);

/* With no cap and nothing to redact, bytes may go around it and only be counted. */
bool output_is_transparent(const struct output *output);
void output_count(struct output *output, size_t size);

/* Bytes of the present budget: how many are used, and using some before the first write. */
uint64_t output_used(const struct output *output);
void output_charge(struct output *output, uint64_t bytes);

struct output_counts output_counts(const struct output *output);
