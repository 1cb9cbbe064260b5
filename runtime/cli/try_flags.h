/* The flags of `try` that describe its process and the host's files that it sees. */
#pragma once

#include "cli/command.h"
#include "template/try.h"

extern const struct flag try_flags[];

/* Checks them, and fills all of `options` but the arguments and the terminal. */
int try_flags_read(struct try_options *options);
