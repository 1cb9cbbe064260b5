/* Cells: code that runs in an interpreter that lives on in a sandbox. The runtime gives each cell
 * its deadline, cap, redaction and record, so all that is returned here has been through them. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "oci/json.h"

enum cell_language { CELL_PYTHON, CELL_JAVASCRIPT };

/* Takes "python", "javascript" and "js". */
int cell_language_parse(const char *name, enum cell_language *language);
const char *cell_language_name(enum cell_language language);

/* The way to one sandbox's interpreters, for one cell at a time. Fill in `id`, which
 * must outlive it, and zero the rest. The first cell starts a child process, which later ones
 * share. Between cells it keeps the sandbox from nothing, and it outlasts a rollback or a sleep. */
struct cell_link {
    const char *id;
    bool open;
    int socket;
    pid_t pid;
};

/* Ends the child process. The interpreters live on. */
void cell_link_close(struct cell_link *link);

struct cell_output {
    const char *mime_type;
    const char *data; /* base64 if `binary` */
    bool binary;
};

/* One object that the cell showed, in each of its forms. */
struct cell_display {
    const char *text; /* as plain text, or NULL */
    LIST(struct cell_output) outputs;
    bool is_value; /* the last expression's */
};

struct cell_error {
    const char *name, *message, *traceback;
};

struct cell_variable {
    const char *name, *type;
};

struct cell_request {
    enum cell_language language;
    /* Each name is an interpreter of its own, which starts at first use: up to 48 letters, digits
     * and dashes. NULL is "default". */
    const char *context;
    const char *cwd; /* for an interpreter that has to be started, or NULL */
    const char *code;
    size_t size;
    string_list env; /* NAME=VALUE, for this cell alone. AGENTSBX_ names are refused */
    int64_t timeout; /* nanoseconds, or 0 for `exec-timeout`. Past the ceiling it is an error */
    const char *timeout_text; /* the same as a user writes it, if `timeout` is 0 */
    bool lower_only;          /* `timeout` counts only where it is below `exec-timeout` */
    bool loss_fails;          /* the reader cannot see a cut in stdout, so it gives exit code 123 */
    /* If not NULL: the cell is interrupted once this descriptor has one of the poll events
     * `cancel_events` (0 is POLLIN), or hangs up. Nothing is read from it. */
    const int *cancel;
    short cancel_events;

    /* Optional, and called as things happen. `fd` is 1 or 2. The text is whole UTF-8. */
    void (*on_text)(void *context, int fd, const char *text);
    void (*on_display)(void *context, const struct cell_display *display);
    void (*on_tick)(void *context); /* once a second */
    void *callback_context;
};

/* Arena memory. All text is valid UTF-8, with U+FFFD for a stray byte or a NUL. */
struct cell_result {
    const char *out, *err;
    const char *value; /* or NULL */
    LIST(struct cell_display) displays;
    /* `name` is NULL if there is none. A deadline gives "TimeoutError", and an interpreter that
     * died "InterpreterDied". */
    struct cell_error error;
    LIST(struct cell_variable) variables;
    bool state_lost;     /* the interpreter died in this cell, or since the one before */
    int exit_code;       /* 0; 1 for an error; 124 at the deadline */
    string_list notices; /* the record's. They explain `state_lost` too */
    struct json *record;
};

/* Waits for the cell's end. Code that fails is a result. -1 means that it did not run: too large,
 * not UTF-8, no such sandbox, no interpreter. A cell waits for another in the same context. */
int cell_run(struct cell_link *link, const struct cell_request *request,
             struct cell_result *result);

/* Kills a context's interpreter, if it has one. Its next cell starts afresh, with no notice. */
int cell_end_context(struct cell_link *link, enum cell_language language, const char *context);

/* What `agentsbx cell --json` prints. */
struct json *cell_result_json(const struct cell_result *result);

/* `agentsbx cell`. The exit code, or -1 with an error. */
int cell_main(void);
