/* Finding a sandbox's WebAssembly module. A module is known by its first bytes, and needs neither
 * a suffix nor an execute bit. */
#pragma once

#include "oci/config.h"

/* As program_find, with the same words for a program that is missing or cannot run. A name with no
 * slash is looked for on PATH and then in the working directory. The result is absolute. */
const char *module_find(const struct oci_process *process);
