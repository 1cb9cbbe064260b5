/* The lines of /proc/PID/mountinfo. */
#pragma once

#include <stdbool.h>

#include "base/list.h"

struct mountinfo {
    const char *root;  /* the folder of its file system that the mount shows */
    const char *point; /* where it is mounted */
    const char *type, *source;
    const char *device;        /* MAJOR:MINOR, the same for all mounts of one file system */
    string_list options;       /* the mount's own, such as "ro" */
    string_list super_options; /* the file system's, such as "upperdir=..." */
    bool shared;
};

typedef LIST(struct mountinfo) mountinfo_list;

/* In the kernel's order: a mount comes before those on top of it. */
int mountinfo_read(int dir, const char *path, mountinfo_list *mounts);
