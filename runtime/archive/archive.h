/* A tree of files as a stream, for snapshots and `cp`. Both ends work by descriptor and follow no
 * link, so the tree may be hostile and may change meanwhile. Holes and hard links are kept. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/list.h"

enum { ARCHIVE_DEPTH_LIMIT = 256 };

struct pack_options {
    bool exact;                     /* with extended attributes */
    string_list skipped_attributes; /* by their full names */
    const char *skipped_name;       /* of files that are left out wherever they are, or NULL */
    uint64_t max_bytes, max_files;  /* 0 for no limit. Past them: EFBIG and EDQUOT */
};

/* Appends the file or folder at `top`, which may be an O_PATH descriptor, and flushes. Where one of
 * the kernel's own file systems is mounted, it goes no further. */
int archive_pack(int top, FILE *out, const struct pack_options *options);

struct unpack_options {
    /* Without it there are no devices, FIFOs, sockets, set-id bits or extended attributes, the
     * umask applies, and all belongs to the owner below. -1 is the caller. */
    bool exact;
    uid_t uid;
    gid_t gid;
    /* Whether a symbolic link may be made. `path` is relative to the top. NULL admits all. */
    bool (*admit_link)(void *context, const char *path, const char *target);
    /* Hears of each file that is left out. May be NULL. */
    void (*skipped)(void *context, const char *path, const char *what);
    void *context;
};

/* Reads one tree and makes its top at `name` in `folder`. For ".", it fills the folder itself.
 * Nothing that exists is replaced. After a failure, a part of the tree may be there. */
int archive_unpack(FILE *in, int folder, const char *name, const struct unpack_options *options);

/* Whether a file lies in /proc, /sys or the like, where files are the kernel's controls. */
bool archive_is_kernel_file(int fd);

/* A stream with a buffer that suits an archive. It owns the descriptor, even after a failure. */
FILE *archive_stream(int fd, const char *mode);
void archive_close(FILE **stream);
#define OWNED_STREAM __attribute__((cleanup(archive_close)))
