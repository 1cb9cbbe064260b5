/* The id maps of user namespaces. */
#pragma once

#include <sys/types.h>

#include "oci/config.h"

/* Writes the maps of a child's new namespace, through newuidmap and newgidmap if we may not. */
int idmap_write(pid_t child, oci_id_map uids, oci_id_map gids);

/* A user namespace that exists only to carry the maps of an idmapped mount. */
int idmap_namespace(oci_id_map uids, oci_id_map gids);
