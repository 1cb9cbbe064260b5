/* Flags as runc takes them: one dash or two, `--name value` or `--name=value`, `--switch=false`. */
#pragma once

#include "cli/command.h"

struct parsed {
    string_list arguments;
    string_list seen; /* the flags' names */
    bool help;
};

/* Stores each flag's value where its table says. Flags may follow arguments, unless the command
 * wraps another. */
int flags_parse(const struct command *command, string_list words, struct parsed *parsed);

/* Checks `--format`. */
int flags_want_json(const char *format, bool *json);
