/* The sandbox in which layers are read. Its root is a folder of the staging folder, it sees the
 * host's programs read-only and has no network, whatever the operator's policy says. Its user
 * namespace keeps an image from making device nodes and overlayfs's trusted.* attributes. */
#pragma once

#include "template/image/staging.h"

#define SANDBOX_ROOT "root"      /* in the staging folder */
#define SANDBOX_SOURCE "/source" /* in the sandbox */

struct sandbox_job {
    const char *tool;   /* a program of the host's, which is $0 to the script */
    const char *script; /* for sh */
    const char *argument;
    const char *source; /* a host path to show at SANDBOX_SOURCE, or NULL */
    uint64_t limit;     /* writing more bytes is EDQUOT */
    int (*watch)(const char *line, void *context); /* as in struct tool */
    void *context;
};

int sandbox_run(const struct staging *staging, const struct sandbox_job *job);
/* Whether it has one user id, so that files cannot get the owners that the image gives them. */
bool sandbox_has_one_user(void);
