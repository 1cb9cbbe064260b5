/* Calling the runtime, with the operator's global flags. All of it blocks: a server forks for each
 * piece of work. A call is killed when the process that made it ends. */
#pragma once

#include <sys/types.h>

#include "oci/json.h"

/* WORDS("kill", "--", id). Put "--" before any word that a client chose. */
#define WORDS(...) \
    ((string_list){(const char *[]){__VA_ARGS__}, ARRAY_SIZE(((const char *[]){__VA_ARGS__})), 0})

/* A new list in the arena, to which more may be appended. */
string_list words_join(string_list first, string_list second);

/* Starts a call on these streams, of which -1 is /dev/null. The caller reaps it. */
pid_t call_spawn(string_list words, const int stdio[3]);
/* The same with more descriptors, which become 0, 1, 2, 3 and so on. */
enum { CALL_FD_LIMIT = 8 };
pid_t call_spawn_with(string_list words, const int *fds, int count);

struct reply {
    int exit_code;
    const char *out, *err; /* each with a NUL after it */
    size_t out_size;
};

/* Waits for a call whose standard input is `input`, or -1. Any exit code is a success here. */
int call_run(string_list words, int input, struct reply *reply);
/* The same, but it is killed once `cancel` is readable. */
int call_run_until(string_list words, int input, int cancel, struct reply *reply);
/* Makes the last line of a reply's standard error the current error, and returns -1. */
int call_failure(const struct reply *reply);

/* The standard output of a call that exits with 0. Otherwise NULL, with the runtime's message. */
const char *call_text(string_list words);
struct json *call_json(string_list words);

/* A descriptor from which these bytes can be read. */
int input_from(const void *bytes, size_t size);
