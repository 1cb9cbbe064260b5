/* Making and joining namespaces. The parent opens those to join; the child enters them. */
#pragma once

#include <sys/types.h>

#include "oci/config.h"

enum { NAMESPACE_TYPES = 8 };

struct namespaces {
    uint32_t fresh;             /* CLONE_NEW flags of those to make */
    uint32_t joined;            /* and of those to join */
    int files[NAMESPACE_TYPES]; /* of the joined, else -1 */
};

/* A path to one of the runtime's own namespaces needs no joining, and is left out. */
int namespaces_open(const struct oci_config *config, struct namespaces *namespaces);
/* All those of a running process that are not the runtime's own. */
int namespaces_open_process(pid_t pid, struct namespaces *namespaces);
void namespaces_close(struct namespaces *namespaces);

/* Where the descriptor for a CLONE_NEW type is kept. */
int *namespaces_file(struct namespaces *namespaces, uint32_t type);
/* The calling process's own namespace of a type. */
int namespace_open_own(int proc, uint32_t type);

int namespaces_join(const struct namespaces *namespaces);
/* Makes those in `flags`, with the config's time offsets. */
int namespaces_make(int proc, const struct oci_config *config, uint32_t flags);
/* Hostname and domain name. */
int namespaces_set_names(const struct oci_config *config);
