/* The drivers, whose source this program carries, and starting one in a sandbox. */
#pragma once

#include "agent/cell/cell.h"

/* By an `exec`, which also wakes a sandbox that sleeps. It returns once a driver listens, and adds
 * the exec's notices to `notices`. */
int driver_start(const char *id, const struct cell_request *request, string_list *notices);
