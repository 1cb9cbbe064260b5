/* Running one of the programs that a pull needs, which dies with its caller. */
#pragma once

#include "base/list.h"

struct tool {
    string_list argv; /* the first is a path */
    int output;       /* for its standard output, or -1 */
    /* Gets each line of its standard error, and NULL ten times a second. An error kills the tool.
     */
    int (*watch)(const char *line, void *context);
    void *context;
};

/* The path of a program, or NULL with an error that says how to get it. */
const char *tool_find(const char *name);
/* If it fails, the error is the last line of its standard error. */
int tool_run(const struct tool *tool);
