/* audit.2.jsonl: what is left of the entries that have been through audit.1.jsonl. */
#pragma once

#include <stdint.h>

/* Adds audit.1.jsonl to it. To fit the limit, the ids with the most entries lose their oldest. */
int audit_archive(const char *records, uint64_t limit);
