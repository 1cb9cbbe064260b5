/* Registers the runtimes with an engine. `path` is NULL for the engine's usual file. */
#pragma once

#include "install/engine.h"

/* The configuration goes to standard output, and what to do with it to standard error. */
int setup_print(const struct engine *engine, const struct registry *registry, const char *path);
/* Safe to repeat. Says what it changed and what to reload. */
int setup_apply(const struct engine *engine, const struct registry *registry, const char *path);
