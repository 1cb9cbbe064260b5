/* Reading a sandbox's records. Each function that returns JSON returns NULL on error. */
#pragma once

#include "oci/json.h"

struct history {
    const char *id;
    const char *folder; /* see store.h; it need not exist */
    /* Paths of what it has in the layout of version 1. */
    const char *old_main;
    string_list old_execs;
};

/* Of a sandbox whose state is at hand. It leaves out the layout of version 1. */
struct history history_of(const char *records, const char *id, const char *created);
/* Of the latest sandbox with that id, or with the only id that starts so. */
int history_find(const char *records, const char *prefix, struct history *history);

struct json *history_main(const struct history *history, bool wait);
/* ENOENT if the sandbox has no such exec, and EWOULDBLOCK while it runs, unless we `wait`. */
struct json *history_exec(const struct history *history, const char *exec_id, bool wait);
/* An array of the finished ones, oldest first. One that is damaged gets a warning. */
struct json *history_execs(const struct history *history);
