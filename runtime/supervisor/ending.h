/* The second half of a command's end: from the keeper's report to the keeper's exit. */
#pragma once

#include "supervisor/supervisor.h"

void ending_watch(struct supervisor *supervisor, struct keeper_pipes keeper);
/* Goes through each phase that is complete. */
void ending_advance(struct supervisor *supervisor);
