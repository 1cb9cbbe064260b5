/* Notices, and the violations of keys behind most of them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "oci/json.h"

struct supervisor;

/* Beyond VIOLATION_LIMIT different ones, each key has one entry for all its others. */
enum { VIOLATION_LIMIT = 32, VIOLATION_SLOTS = VIOLATION_LIMIT + 16, NOTICE_LIMIT = 16 };
enum { NOTICE_SLOTS = 2 * VIOLATION_SLOTS };

struct violation {
    char *key, *detail; /* not in the arena, and not yet redacted */
    uint64_t count;
};

struct violations {
    struct violation items[VIOLATION_SLOTS];
    size_t count;
    char *notices[NOTICE_SLOTS]; /* for the record; not in the arena */
    size_t notice_count;
};

/* Tells the command of an intervention, in one line. */
void supervisor_notice(struct supervisor *supervisor, const char *format, ...) PRINTF_LIKE(2);

/* `text` is the notice, and names the key. */
void violation_report(struct supervisor *supervisor, const char *key, const char *detail,
                      uint64_t count, const char *text);
/* For one that another supervisor has reported: it is told and counted, but not logged again. */
void violation_hear(struct supervisor *supervisor, const char *key, const char *detail,
                    const char *text);
/* "KEY=VALUE" */
const char *violation_setting(const struct supervisor *supervisor, const char *key);
void violations_free(struct violations *violations);
struct json *violations_describe(const struct supervisor *supervisor);
struct json *notices_describe(const struct supervisor *supervisor);
