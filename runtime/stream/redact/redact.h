/* The key `redact`: overwrites secrets in a stream with stars, byte for byte. It does no I/O, its
 * memory is fixed, and the result is the same however the stream is split into writes. */
#pragma once

#include "policy/policy.h"
#include "stream/redact/window.h"

struct redactor;

/* NULL on error. `secrets` counts only if the policy's `redact` has that word. */
struct redactor *redactor_new(const struct policy *policy, string_list secrets, window_sink *sink,
                              void *context);
void redactor_free(struct redactor *redactor);

/* Whether it has nothing to look for. */
bool redactor_is_idle(const struct redactor *redactor);

void redactor_write(struct redactor *redactor, const char *bytes, size_t size);
/* Whether it holds back the possible start of a match. */
bool redactor_is_holding(const struct redactor *redactor);
/* Passes on what it holds as if the stream ended here. If more text completes a match after all,
 * the rest of that match is still hidden. */
void redactor_release(struct redactor *redactor);
uint64_t redactor_count(const struct redactor *redactor);

/* Redacts whole strings into the arena. */
int redact_strings(const struct policy *policy, string_list secrets, string_list texts,
                   string_list *redacted);
