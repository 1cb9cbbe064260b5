/* A snapshot is a folder: snapshot.json, the archive `files`, and with process memory the folder
 * `memory`. snapshot.json says all else, and has a checksum of itself and of every other file. */
#pragma once

#include "oci/schema.h"
#include "policy/volumes.h"

#define SNAPSHOT_MANIFEST "snapshot.json"
/* The root's frame if the sandbox has one of its own, then the writable layer. */
#define SNAPSHOT_FILES "files"
#define SNAPSHOT_MEMORY "memory"

enum { SNAPSHOT_VERSION = 1 };

struct stored_file {
    const char *path, *checksum;
    uint64_t size;
};

struct manifest {
    const char *created;
    const char *sandbox, *origin; /* its id, and that of the first in its line of forks */
    /* NULL for what lay in the state folder, as for `try`. Such a root is in `files`. */
    const char *bundle, *root, *root_identity;
    struct json *config, *policy;
    struct volume_request volumes; /* without its folders, which a restore chooses */
    bool memory, scratch, no_pivot, no_new_keyring, systemd_cgroup;
    LIST(struct stored_file) contents;
};

/* Lists what the folder holds in `contents`, adds the manifest, and flushes all to the disk. */
int manifest_seal(int folder, struct manifest *manifest);
/* Both check the manifest's own version and checksum. */
int manifest_parse(const char *text, size_t size, struct manifest *manifest);
int manifest_load(int folder, struct manifest *manifest);
/* Checks every other file. */
int manifest_verify(int folder, const struct manifest *manifest);
uint64_t manifest_size(const struct manifest *manifest);

/* What tells a folder from another that later takes its path, even after a reboot. Or NULL. */
const char *folder_identity(const char *path);
