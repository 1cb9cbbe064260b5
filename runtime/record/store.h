/* Records on disk. Each sandbox has a folder, RECORDS/sandboxes/ID/CREATED, which holds:
 *
 *   main-TIME         the main command's record; a rollback or a wake adds another
 *   execs/exec-TIME   an exec's record, named by its id
 *   main.log, execs/exec-TIME.log   output that is kept for `logs`
 *   state             a link to a file that names CREATED for as long as the sandbox exists
 *
 * A record's first line stands if the supervisor is lost, and its second is the true one. The
 * supervisor holds a lock on the file in between. */
#pragma once

#include "oci/json.h"

#define RECORD_SANDBOXES "sandboxes"
#define RECORD_EXECS "execs"
#define RECORD_STATE_LINK "state"
#define RECORD_LOG_SUFFIX ".log"

/* A longer log has a hole in place of its start. */
enum { RECORD_LOG_LIMIT = 16 << 20 };

const char *record_folder(const char *records, const char *id, const char *created);
/* `exec_id` is NULL for the main command. */
const char *record_log_path(const char *folder, const char *exec_id);
const char *record_exec_path(const char *folder, const char *exec_id);
/* The main command's records, oldest first. */
string_list record_main_paths(const char *folder);
const char *record_new_main_path(const char *folder);

/* Ids sort by the time at which they were made. */
const char *record_new_exec_id(void);
bool record_is_exec_id(const char *text);

/* Makes the file, which appears with its first line whole, and returns it locked. Only the main
 * command has a `state_file`. */
int record_begin(const char *path, const char *state_file, const struct json *if_lost);
/* Adds the true record, on a full disk in place of the first, and closes the file. */
int record_finish(int *file, const struct json *record);

/* NULL on error, which is EWOULDBLOCK while the command runs, unless we `wait` for its end. */
struct json *record_read(const char *path, bool wait);
