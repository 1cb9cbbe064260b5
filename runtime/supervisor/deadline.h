/* The clock runs from the start, except while the container is paused. */
#pragma once

#include "supervisor/supervisor.h"

void deadline_watch(struct supervisor *supervisor);
void deadline_start(struct supervisor *supervisor);
/* After the policy has changed. */
void deadline_arm(struct supervisor *supervisor);
void deadline_pause(struct supervisor *supervisor, bool paused);
int64_t deadline_used(const struct supervisor *supervisor);
void deadline_explain(struct supervisor *supervisor);
