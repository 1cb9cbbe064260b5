/* The record of a supervised command, its start and end in the audit log, and a pod's termination
 * message. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct supervisor;

/* Who reads a command's output. */
enum output_reader {
    READER_CALLER,
    READER_JSON, /* `--json`, which takes the notices from the record */
    READER_LOG,  /* `logs`: the supervisor keeps the output beside the record */
};

#define NEEDS_SUPERVISOR(flag) flag " needs a record, and level off keeps none: use another profile"

struct open_record {
    int file, log; /* or -1 */
    const char *folder, *path;
    int64_t log_freed;  /* bytes at its start */
    string_list args;   /* redacted, and cut to size */
    int64_t started_at; /* wall time */
};

/* While an exec runs, its id is a link in the state folder to its supervisor's socket. */
int supervisor_record_open(struct supervisor *supervisor);
void supervisor_record_start(struct supervisor *supervisor);
/* Returns the record, or NULL if none was open. */
struct json *supervisor_record_close(struct supervisor *supervisor, int exit_code);
