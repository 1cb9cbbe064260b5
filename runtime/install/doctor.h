/* Checks that this machine can run sandboxes, by running some, and gives the fix for each fault. */
#pragma once

#include "container/runtime.h"

/* Prints a line for each check. False if any failed; what is optional and absent is no failure. */
bool doctor_examine(const struct runtime *runtime);
