/* Records on disk: one file for each command, named so that the oldest sorts first. Its first line
 * is the record that stands if the supervisor is lost, and its second is the true one. The
 * supervisor holds a lock on it in between. */
#pragma once

#include "oci/json.h"

enum { RECORD_COUNT_LIMIT = 10000 };

/* Returns the locked file. Now and then it prunes the folder. */
int record_begin(const char *records, const char *id, bool exec, const struct json *if_lost);
/* Adds the true record, on a full disk in place of the first, and closes the file. */
int record_finish(int *file, const struct json *record);
/* Removes the oldest records beyond that number, except those of running commands. */
void record_prune(const char *records, size_t kept);

/* Of the latest container with that id, or with the only id that starts so. NULL on error. */
struct json *record_of_container(const char *records, const char *prefix);
/* An array for that container's finished execs, oldest first. */
struct json *record_of_execs(const char *records, const char *prefix);
