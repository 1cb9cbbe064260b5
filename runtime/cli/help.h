/* --help and --version, from the tables of commands and flags. */
#pragma once

#include "cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);
void help_print_version(void);
