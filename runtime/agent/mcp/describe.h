/* The policy in force, in words for a model. */
#pragma once

/* What the sandbox is, what it may do, and what to do at each limit. */
const char *describe_sandbox(void);
/* The deadline of one call. */
const char *describe_deadline(void);
