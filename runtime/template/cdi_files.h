/* Finding devices by their CDI names, in /etc/cdi and /var/run/cdi. */
#pragma once

#include "oci/cdi.h"

/* Adds the edits of each VENDOR/CLASS=NAME, after those that its file has for all its devices. */
int cdi_files_resolve(string_list names, struct cdi_edits *edits);
