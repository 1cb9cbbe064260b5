/* The global flags. */
#pragma once

#include "cli/command.h"

bool globals_want_version(void);
/* Opens the log and fills in the defaults. `program` is the name that we were called by. */
int globals_apply(const char *program, struct runtime *runtime);
