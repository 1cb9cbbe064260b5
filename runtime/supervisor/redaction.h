/* Keeps secrets out of notices, records and the audit log, even if the streams may carry them. */
#pragma once

#include "base/list.h"

struct supervisor;

int supervisor_redact_all(const struct supervisor *supervisor, string_list texts,
                          string_list *redacted);
/* A text that cannot be redacted is replaced as a whole. */
const char *supervisor_redact(const struct supervisor *supervisor, const char *text);
