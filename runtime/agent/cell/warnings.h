/* Risky constructs in a cell's code, for the record and the audit log. It is a search for words,
 * which code can evade: the sandbox is what stops it. */
#pragma once

#include "agent/cell/cell.h"

/* An array with the `kind`, `construct` and first `line` of each. It holds none of the code. */
struct json *cell_warnings(enum cell_language language, const char *code, size_t size);
