/* One YAML document as JSON values: block and flow collections, and every style of scalar. Anchors,
 * aliases, tags and complex keys are refused. */
#pragma once

#include "oci/json.h"

/* Each scalar is a string or null, since only the reader knows whether 0660 is a name or a number.
 * NULL on error, which gives the line. */
struct json *yaml_parse(const char *text, size_t size);
