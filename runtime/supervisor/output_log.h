/* The file that keeps a command's output for `logs`. The supervisor holds a shared lock on it until
 * the command's record is written. */
#pragma once

struct supervisor;

/* Makes it the supervisor's standard output and error, if the job has READER_LOG. */
int output_log_open(struct supervisor *supervisor);
/* Frees all but the newest RECORD_LOG_LIMIT bytes. Offsets in the file stay as they are. */
void output_log_trim(struct supervisor *supervisor);
