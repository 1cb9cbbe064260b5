/* Counts the look-ups that reach a DNS server, by entry of `allow`, for the audit log. They are
 * reported in batches, so that a flood of them cannot fill it. */
#pragma once

void lookup_counts_add(const char *name);
/* The milliseconds until a batch is due, or -1. */
int lookup_counts_wait_time(void);
void lookup_counts_report(void);
