/* What follows from the keys `output` and `redact`: the kill, the notices and the exit code. */
#pragma once

struct supervisor;

void overflow_watch(struct supervisor *supervisor);
/* Once the streams are drained. */
void overflow_explain(struct supervisor *supervisor);
