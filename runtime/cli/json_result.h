/* `--json` of `exec` and `try`: one object with the command's record, output and notices. */
#pragma once

#include "container/lifecycle.h"

/* For the flag. Without it, the functions below change nothing. */
extern bool json_result_wanted;

/* From here on, standard output, standard error and our own warnings are collected. */
int json_result_begin(struct launch_options *launch);
/* Prints the result of the main command, or of an exec. Returns the exit code, or -1. */
int json_result_end(const struct container *container, const char *exec_id, int exit_code);
/* Prints the current error as {"error": ...}. */
void json_result_print_error(void);
/* Of a command that was left running: its id on a line, or an object under `--json`. */
void json_result_print_id(const char *id, const char *exec_id);
