/* A draft holds a sandbox's changes to a workspace, from its start until `apply` or `discard`. It
 * has the sandbox's id, and is a folder in the data folder's `drafts`. */
#pragma once

#include "oci/config.h"
#include "policy/volumes.h"

/* What becomes of a draft that has the id already. */
enum draft_start {
    DRAFT_CONTINUE, /* the sandbox goes on with it */
    DRAFT_NEW,      /* it is an error */
    DRAFT_REPLACE,  /* saved files take the place of its own, once the sandbox has started */
};

/* Before `create`. Sets the request's `draft` and `draft_since`, if it has anything `drafted`. */
int draft_prepare(const char *id, const struct oci_config *config, enum draft_start start,
                  struct volume_request *request);
/* After a start that failed: removes the draft if draft_prepare made it. Keeps the error. */
void draft_abandon(void);
/* Tells the user the id that a foreground sandbox was given. */
void draft_announce(const char *id);

bool draft_exists(const char *id);
/* An array with an object for each draft. */
struct json *draft_list(void);

enum draft_format { DRAFT_TABLE, DRAFT_JSON, DRAFT_PATCH };

/* To standard output. */
int draft_diff(const char *id, enum draft_format format);
/* All or nothing. Without `paths` it takes every change and commit. */
int draft_apply(const char *id, string_list paths, bool force);
int draft_discard(const char *id);
