/* What each engine must be told. Planning reads the machine and changes nothing. */
#pragma once

#include "install/registry.h"

enum { ENGINE_FILE_LIMIT = 4 << 20 };

/* A file of an engine's, and what should become of it. */
struct change {
    const char *path;
    const char *before;   /* NULL if there is no such file */
    const char *after;    /* the same text as `before` if nothing needs to change */
    const char *fragment; /* the part that is ours, to show */
};

struct engine {
    const char *name;
    const char *program;   /* installed wherever the engine is */
    const char *file;      /* under /etc or the user's own configuration; NULL for a cluster */
    const char *reload;    /* the unit's verb and name for systemctl, or NULL if none is needed */
    const char *first_run; /* a command to try afterwards */
    bool needs_links;      /* it can pass no flag to a runtime */
    bool runs_rootless;
    /* Fills in `after` and `fragment`. */
    int (*plan)(const struct registry *registry, struct change *change);
    /* May be NULL. Refuses a draft that the engine would misread, before it replaces the file. */
    int (*verify)(const struct registry *registry, const struct change *change, const char *draft);
};

extern const struct engine engine_docker, engine_podman, engine_containerd, engine_crio,
    engine_kubernetes;
/* Ends with NULL. */
extern const struct engine *const engines[];

/* NULL with an error that lists the engines. */
const struct engine *engine_find(const char *name);
/* Fills in `path` and `before`, ready for `plan`. The argument is NULL for the usual file. */
int engine_read(const struct engine *engine, const struct registry *registry, const char *path,
                struct change *change);
