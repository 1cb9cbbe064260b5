/* Flags that `checkpoint` and `restore` share. */
#pragma once

#include "checkpoint/checkpoint.h"
#include "cli/command.h"

extern const struct flag criu_flags[];

/* `images` gets the path of their folder. */
int criu_flags_read(struct criu_settings *settings, const char **images);
