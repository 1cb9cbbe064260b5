/* What follows from the keys `output` and `redact`: the kill, the notices and the exit code. */
#pragma once

struct supervisor;

void overflow_watch(struct supervisor *supervisor);
/* Once the streams are drained. It may turn a success into END_OUTPUT. */
void overflow_explain(struct supervisor *supervisor);
/* The reader has had its time. What it has not taken is lost, which may do the same. */
void overflow_close_streams(struct supervisor *supervisor);
