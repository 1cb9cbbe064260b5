/* Carries out a change so that nothing is lost, even if the machine goes down half way. */
#pragma once

#include "install/engine.h"

/* The file keeps its owner and mode, and a link to it stays a link. `*backup` is where the old
 * contents went, or NULL if there were none. On failure the file is as it was. */
int rewrite_config(const struct engine *engine, const struct registry *registry,
                   const struct change *change, const char **backup);
