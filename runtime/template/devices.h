/* `try --device`. A path and a CDI name both come down to CDI's edits. */
#pragma once

#include "oci/cdi.h"

/* Each argument is PATH[:DEST][:PERMISSIONS] or VENDOR/CLASS=NAME. Every node in the result has its
 * type and numbers. */
int devices_read(string_list arguments, struct cdi_edits *edits);

/* Whether they write among the host's programs, as a driver's hooks do. */
bool devices_change_programs(const struct cdi_edits *edits);
/* All but the variables. A node with no owner of its own belongs to that user and group. */
void devices_apply(const struct cdi_edits *edits, uint32_t uid, uint32_t gid,
                   struct oci_config *config);
