/* The archive's format. Snapshots store it, so it changes only with their version.
 *
 *   tree     = FILE entry contents | LINK name path-of-the-first-name
 *   entry    = name mode uid gid seconds nanoseconds size device target {name value} ""
 *   contents = {bytes offset} ""  for a file,  {tree} END  for a folder, and else nothing
 *
 * A number is eight bytes, least first. Text and bytes are a length and then that many bytes. */
#pragma once

#include <sys/stat.h>

#include "archive/archive.h"

enum record_kind { RECORD_END = 0, RECORD_FILE = 1, RECORD_LINK = 2 };

enum { ARCHIVE_CHUNK = 128 << 10 };

struct attribute {
    const char *name;
    const void *value;
    size_t size;
};

struct archived {
    const char *name, *target;
    struct stat status;
    LIST(struct attribute) attributes;
};

int format_put_number(FILE *out, uint64_t number);
int format_put_bytes(FILE *out, const void *bytes, size_t size);
int format_put_text(FILE *out, const char *text);
int format_put_entry(FILE *out, const struct archived *entry);

/* Text and entries are in the arena. */
int format_get_number(FILE *in, uint64_t *number);
int format_get_bytes(FILE *in, void *bytes, size_t capacity, size_t *size);
int format_get_text(FILE *in, const char **text);
int format_get_entry(FILE *in, struct archived *entry);

/* The path of a folder's child. The top's own path is "". */
const char *format_child_path(const char *folder, const char *name);
/* Puts the path before the current error, shortened so that the cause stays in view. Returns -1. */
int format_blame(const char *path);
