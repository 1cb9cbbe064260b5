/* Commands in a sandbox, in the foreground and the background. */
#pragma once

#include "agent/call.h"

struct sandbox_command {
    string_list args;
    string_list env; /* NAME=VALUE. A bare NAME would pass on the server's own, and is refused */
    const char *cwd, *user; /* may be NULL; the user is UID[:GID] */
    int64_t timeout;   /* nanoseconds, or 0 for the policy's. Above the ceiling it is refused */
    const int *cancel; /* if not NULL, command_wait kills it once this is readable */
};

/* The words of an `exec` with more `flags`, for call_spawn. A foreground exec ends with its call.
 */
int command_words(const char *id, const struct sandbox_command *command, string_list flags,
                  string_list *words);

/* Runs it to its end, with `input` or -1. Returns the object of `exec --json`, or NULL. */
struct json *command_wait(const char *id, const struct sandbox_command *command, int input);
/* The bytes of "stdout" or "stderr" in that object, with a NUL after them. */
const char *command_output(const struct json *result, const char *stream, size_t *size);

/* Starts it in the background, with a FIFO for its input. Returns the exec's id, or NULL. */
const char *background_start(const char *id, const struct sandbox_command *command);
/* Fails, after writing a part, if the command takes nothing for `milliseconds`. */
int background_write(const char *id, const char *exec_id, const void *bytes, size_t size,
                     int milliseconds);
/* Its output and notices so far, as one stream, or NULL. */
const char *background_read(const char *id, const char *exec_id, size_t *size);
/* Its record, or NULL while it runs. */
struct json *background_record(const char *id, const char *exec_id);
/* Ends it and all that it started, or with a signal's name or number only sends that. */
int background_kill(const char *id, const char *exec_id, const char *signal);
