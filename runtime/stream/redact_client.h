/* A supervisor's side of its redactor, the unprivileged process that runs all patterns and
 * scanners. There is none while the sandbox has no secret and `redact` names no pattern. */
#pragma once

#include <sys/types.h>

#include "base/loop.h"
#include "policy/policy.h"
#include "stream/redact/protocol.h"

/* In a sandbox's state folder: the secrets of all its commands so far, if there are any. */
#define REDACT_STORE "secrets"

struct redact_client {
    const struct policy *policy;
    int state_dir;
    bool has_patterns;
    uint64_t stored; /* the size of REDACT_STORE */
    pid_t pid;       /* or 0 */
    struct event socket;
    struct redact_area *area;
    bool lost; /* a redactor has failed, so nothing more of the streams may pass */
};

/* `texts` may hold secrets, which are stored before this returns. */
int redact_client_open(struct redact_client *client, const struct policy *policy, string_list texts,
                       int state_dir);
/* Ends the process. A later call starts another. */
void redact_client_stop(struct redact_client *client);

/* Whether there is anything to look for in what was written up to now. Any exec may change that. */
bool redact_client_is_needed(struct redact_client *client);
/* Takes up to REDACT_BATCH bytes. What may be passed on is then in `area->out`. */
int redact_client_call(struct redact_client *client, struct redact_request request,
                       const char *bytes, struct redact_reply *reply);
/* After a reply with `has_more`, and before any other call. */
int redact_client_next(struct redact_client *client, struct redact_reply *reply);
/* Redacts one whole text in place, and adds the number of its matches to `count`. */
int redact_client_bytes(struct redact_client *client, char *bytes, size_t size, uint64_t *count);
/* Redacts whole strings into the arena. */
int redact_client_texts(struct redact_client *client, string_list texts, string_list *redacted);

/* The processor time of the process that runs now. */
int64_t redact_client_cpu(const struct redact_client *client);
