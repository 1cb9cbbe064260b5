/* A command is a table of flags and one function. Each has a file, and a line in commands.c. */
#pragma once

#include "container/runtime.h"

/* One of `on`, `text` and `list` says where the value goes. A table ends with an empty flag. */
struct flag {
    const char *name;
    char letter;
    bool *on;
    const char **text;
    string_list *list;
    const char *value_name; /* for the help: FILE */
    const char *help;
};

enum { ANY_NUMBER = 1 << 20 };

struct command {
    const char *name;
    const char *usage;   /* what follows the flags: "ID [SIGNAL]" */
    const char *summary; /* one line */
    const struct flag *flags;
    const struct flag *shared_flags; /* a second table, which other commands use too */
    size_t min_arguments, max_arguments;
    bool wraps_command;   /* flags end at the first argument */
    bool refuses_repeats; /* of a flag that takes one value; runc lets the last win */
    bool sealed;          /* it starts a process that a container can see */
    int failure_code;     /* the exit code of our own errors, if not 1 */
    /* The exit code, or -1 with an error. */
    int (*run)(const struct runtime *runtime, string_list arguments);
};

/* A command that is about to fail may set this, in place of its `failure_code`. */
extern int command_failure_code;

/* Ends with NULL. */
extern const struct command *const commands[];
extern const struct flag global_flags[];
