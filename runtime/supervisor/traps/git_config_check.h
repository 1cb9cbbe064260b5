/* For a git config that a workload may have written to. */
#pragma once

/* Turns into comments the lines of `file` that `trusted` lacks, unless they can run no program.
 * Both are O_PATH descriptors. Returns 1 if it changed any. */
int git_config_check(int file, int trusted);
