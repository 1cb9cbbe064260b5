/* The working directory and the program, found from inside the container. */
#pragma once

#include "oci/process.h"

/* Follows no magic link, so that no descriptor of the host's can become the directory. */
int program_enter_directory(const char *path);

/* The path to execute, or NULL, with the words from which engines pick exit codes 126 and 127. */
const char *program_find(const struct oci_process *process);

/* Whether it is an init such as tini, which expects to inherit orphans. */
bool program_is_init(const char *path);
