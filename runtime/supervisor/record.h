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

struct open_record {
    int file;           /* or -1 */
    string_list args;   /* redacted, and cut to size */
    int64_t started_at; /* wall time */
};

int supervisor_record_open(struct supervisor *supervisor);
void supervisor_record_start(struct supervisor *supervisor);
void supervisor_record_close(struct supervisor *supervisor, int exit_code);
