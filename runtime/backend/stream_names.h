/* The names by which CRIU knows the files that a container is given. They are noted at the start,
 * since by a checkpoint the workload may have moved those files to other descriptors. */
#pragma once

#include "backend/backend.h"

/* The order of a container's streams, after the standard three. */
enum { STREAM_ORDERS = 3, STREAM_REPORTS, STREAM_COUNT };

/* Our descriptor for one of a launch's streams, or -1. */
int stream_of(const struct launch *launch, int index);
/* "" if it has none. */
const char *stream_name(int fd);
string_list stream_names(const struct launch *launch);
