/* A spec file of the Container Device Interface (CDI), versions 0.3 to 1.x. */
#pragma once

#include "oci/config.h"

struct cdi_node {
    const char *path, *host_path; /* the second may be NULL */
    uint32_t type;                /* S_IF, or 0 to take it and the numbers from the host's node */
    uint32_t major, minor;
    optional_uint file_mode, uid, gid;
    const char *permissions; /* of "rwm", or "none"; unset means all */
};

struct cdi_hook {
    uint32_t stage; /* the offset of its list in struct oci_hooks */
    struct oci_hook hook;
};

struct cdi_edits {
    string_list env;
    LIST(struct cdi_node) nodes;
    LIST(struct cdi_hook) hooks;
    LIST(struct oci_mount) mounts;
    LIST(uint32_t) additional_gids;
};

struct cdi_device {
    const char *name;
    struct cdi_edits edits;
    string_map annotations;
};

struct cdi_spec {
    const char *version, *kind;
    LIST(struct cdi_device) devices;
    struct cdi_edits edits; /* for any of its devices */
    string_map annotations;
};

/* From JSON, or from yaml_parse's strings. An edit that we cannot make is an error. */
int cdi_decode(struct json *document, struct cdi_spec *spec);
/* Appends a copy of each of `more`. */
void cdi_add_edits(struct cdi_edits *edits, const struct cdi_edits *more);
bool cdi_are_permissions(const char *text);
