/* A container can reach the binary of any process that it sees, through /proc/PID/exe, and could
 * overwrite it (CVE-2019-5736). So those processes run from one that cannot be made writable. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Returns once this process runs from a sealed binary, which may take executing `argv` again. */
int seal_self(char **argv);

/* A program in memory that nobody can change, ready for fexecve. */
int seal_program(const char *name, const void *bytes, size_t size, mode_t mode);
