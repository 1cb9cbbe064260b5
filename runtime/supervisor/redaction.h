/* A command's redactor. Notices, records and the audit log hide secrets even under `redact=none`.
 */
#pragma once

#include "base/list.h"

struct supervisor;

/* Before anything is recorded. If the redactor dies later, the command is stopped. */
int redaction_start(struct supervisor *supervisor);
/* Once the record is closed. A later notice starts another redactor. */
void redaction_stop(struct supervisor *supervisor);

int supervisor_redact_all(const struct supervisor *supervisor, string_list texts,
                          string_list *redacted);
/* A text that cannot be redacted is replaced as a whole. */
const char *supervisor_redact(const struct supervisor *supervisor, const char *text);
