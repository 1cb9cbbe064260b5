/* What pruning the records and archiving the audit log have in common. */
#pragma once

#include <stdint.h>

#include "base/list.h"

typedef LIST(uint64_t) size_list;

/* The most that each may keep, if those that hold the most give way until all fit the budget. */
uint64_t upkeep_fair_share(size_list sizes, uint64_t budget);

/* Runs the work in a process of its own that nothing waits for, and that has no descriptor of ours
 * but `kept`, which may be -1. */
void upkeep_start(void (*work)(const char *records), const char *records, int kept);
