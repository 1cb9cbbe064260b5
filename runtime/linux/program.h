/* The working directory and the program, found from inside the container. */
#pragma once

#include "oci/process.h"

/* Follows no magic link, so that no descriptor of the host's can become the directory. */
int program_enter_directory(const char *path);

/* The path to execute, or NULL, with the words from which engines pick exit codes 126 and 127. */
const char *program_find(const struct oci_process *process);

enum program_format { PROGRAM_OTHER, PROGRAM_NATIVE, PROGRAM_MODULE, PROGRAM_COMPONENT };
/* By its first bytes, or -1. The last two are WebAssembly's. Only a regular file is opened. */
int program_format(const char *path);

/* If the current error, with no context added, is that a program could not be executed: 127 if it
 * is missing and otherwise 126, as in a shell. For any other error, 0. */
int program_failure_code(void);

/* Whether it is an init such as tini, which expects to inherit orphans. */
bool program_is_init(const char *path);
