/* Flags that several commands share. */
#pragma once

#include "cli/command.h"
#include "container/lifecycle.h"

/* Those of `create` and `run`. `exec` has all but the first few. */
extern const struct flag create_flags[];
enum { CREATE_ONLY_FLAGS = 3 };

int launch_flags_read(bool detach, struct launch_options *options);
/* Also reads the bundle. */
int create_flags_read(bool detach, struct create_options *options, struct bundle *bundle);
