/* Keeps the store of records within bounds, so that a busy sandbox loses its own history and not
 * its neighbours'. A running command's files stay, and so does a sandbox's main record until the
 * sandbox has been deleted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct prune_limits {
    size_t sandboxes;       /* beyond these, the oldest of the deleted ones go */
    uint64_t sandbox_bytes; /* half for records, and half for kept output */
    uint64_t total_bytes;
};

void prune_records(const char *records, const struct prune_limits *limits);
/* Tells of bytes added to the store. After some megabytes, it prunes in the background. */
void prune_after(const char *records, uint64_t bytes);
