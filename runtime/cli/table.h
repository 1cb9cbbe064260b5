/* A JSON array of objects as aligned text. */
#pragma once

#include "oci/schema.h"

/* A column's key is the member that it shows, and its value the heading. */
void table_print(const struct json *rows, const struct pair *columns, size_t count);
