/* The start of a supervised command. */
#pragma once

struct supervisor;

/* Starts the clock, and all else that must be there before the workload runs. */
int supervisor_start(struct supervisor *supervisor);
