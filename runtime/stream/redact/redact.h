/* The key `redact`: overwrites secrets in a stream with stars, byte for byte. It does no I/O, its
 * memory is fixed, and the result is the same however the stream is split into writes. */
#pragma once

#include "policy/policy.h"
#include "stream/redact/secrets.h"

struct redactor;

/* It looks for the patterns that the policy's `redact` names. NULL on error. */
struct redactor *redactor_new(const struct policy *policy, window_sink *sink, void *context);
void redactor_free(struct redactor *redactor);
/* From here on it looks for these too, in place of any earlier ones. They must outlive that. */
void redactor_use_secrets(struct redactor *redactor, const struct secrets *secrets);

void redactor_write(struct redactor *redactor, const char *bytes, size_t size);
/* Passes on the possible start of a match as if the stream ended here, but if `patient`, not a long
 * prefix of a secret. If more text completes a match after all, the rest of it is still hidden. */
void redactor_release(struct redactor *redactor, bool patient);
uint64_t redactor_count(const struct redactor *redactor);
