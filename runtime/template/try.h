/* The config of `try`. */
#pragma once

#include "oci/cdi.h"
#include "policy/volumes.h"

/* A file or folder of the host's that the sandbox sees. */
struct try_bind {
    const char *source;      /* real path */
    const char *destination; /* absolute and clean */
    bool writable;
};
typedef LIST(struct try_bind) try_bind_list;

/* What an image says of its process. Flags win over it. Each may be empty. */
struct try_defaults {
    string_list env;
    const char *user, *cwd;
};

/* Every path of the host's is a real path. */
struct try_options {
    const char *rootfs; /* or NULL for the host's programs */
    bool image;         /* `rootfs` is a stored image's */
    struct try_defaults defaults;
    const char *workspace; /* or NULL */
    bool draft;            /* the workspace is copy-on-write */
    bool continues_draft;  /* which has its files already */
    try_bind_list binds;
    string_list hidden;
    struct cdi_edits devices;
    const char *user, *cwd; /* as given, or NULL */
    string_list env;        /* NAME=VALUE, where the last wins */
    string_list secrets;    /* NAME@HOST, whose values are in `env` */
    string_list args;
    bool terminal;
};

/* Where the sandbox sees the workspace. */
const char *try_workspace_destination(const struct try_options *options);

/* The host's root gets its frame in `folder`, which serves as the bundle. Adds to `volumes`. */
int template_try(const struct try_options *options, const struct policy_sources *sources,
                 int folder, struct oci_config *config, struct volume_request *volumes);
