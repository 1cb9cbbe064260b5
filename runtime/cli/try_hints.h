/* The flags that would show a program which the host has and the sandbox lacks. */
#pragma once

#include "template/try.h"

/* Adds them to the current error, which is that the command's program is missing. */
void try_hint_program(const struct try_options *options);
/* Likewise says how to run a WebAssembly module, and returns whether the program is one. */
bool try_hint_module(const struct try_options *options, bool image_is_wasm);
/* Warns of a virtual environment in the workspace whose Python is out of sight, since `activate`
 * would silently lead to another. */
void try_hint_virtual_environments(const struct try_options *options);
