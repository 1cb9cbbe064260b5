/* The audit log: one JSON object a line, from any number of writers. When it is full it becomes
 * audit.1.jsonl, and the one before goes into audit.2.jsonl. */
#pragma once

#include "oci/json.h"

enum { AUDIT_SIZE_LIMIT = 32 << 20 };

/* An entry with the members that all have. */
struct json *audit_entry(const char *id, const char *event);
/* Never waits for another writer. The caller has redacted the entry. */
int audit_write(const char *records, const struct json *entry);
