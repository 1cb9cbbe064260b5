/* What follows from the keys `output` and `redact`: the kill, the notices and the exit code. */
#pragma once

struct supervisor;

/* Of a command that exited with 0, and whose reason is END_OUTPUT. */
enum { LOST_OUTPUT_EXIT_CODE = 123 };

void overflow_watch(struct supervisor *supervisor);
/* Once the streams are drained. It may turn a success into END_OUTPUT. */
void overflow_explain(struct supervisor *supervisor);
/* The reader has had its time. What it has not taken is lost, which may do the same. */
void overflow_close_streams(struct supervisor *supervisor);
