/* Which variables and arguments may hold a secret. This only compares fixed words, to spare most
 * sandboxes a redactor: the redactor itself finds the secrets, in stream/redact/discover.c. */
#pragma once

#include "policy/plan.h"

/* Every token of a known shape starts with one of these. Ends with NULL. */
extern const char *const token_prefixes[];

/* Whether the first `length` bytes of the text end in a word that announces a secret. */
bool secret_is_named(const char *text, size_t length);
bool secret_may_be_token(const char *text);

/* Adds each such variable and argument to the plan's `secrets`. A shell's script gets a space
 * before it, so that it doesn't read as one NAME=VALUE. */
void policy_find_secrets(const struct oci_process *process, struct plan *plan);
