/* What the policy changed in a config, for `explain`. */
#pragma once

#include "oci/json.h"

/* An array with an object for each field that differs: its `path`, with `from` and `to` (null where
 * absent), or for a list with the items `removed` and `added`. */
struct json *changes_between(struct json *before, struct json *after);
