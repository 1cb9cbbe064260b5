/* How a draft differs from the host's folder as that is now. Only what the sandbox wrote or deleted
 * is visited, so the size of the workspace doesn't matter. For a worker. */
#pragma once

#include <sys/stat.h>

#include "files/draft/store.h"

struct draft_change {
    /* 'A'dded, 'C'hanged, 'D'eleted, or 0 for a folder that only leads to changes. A change of
     * type is a deletion and then an addition. */
    char kind;
    const char *path;   /* relative, or "." */
    mode_t was, now;    /* with the type, or 0. No set-id bit comes from the sandbox */
    const char *target; /* of a new link */
    uint64_t old_stamp, new_stamp;
    const char *held; /* why it is applied only by name, or NULL */
    bool conflict;    /* the host has changed it too */
};

typedef LIST(struct draft_change) draft_change_list;

struct draft_changes {
    int files;              /* the overlay's upper folder */
    draft_change_list list; /* a folder comes before what is in it */
    string_list left;       /* git repositories, which are never copied */
};

int changes_find(const struct draft *draft, struct draft_changes *changes);
/* Tells one file from another, and from itself after a write, but not after a rename. */
uint64_t changes_stamp(const struct stat *status);
/* Our own writes change a ctime too, and must not pass for the host's edits. If the note is lost, a
 * later `apply` only refuses too much. */
void changes_note_ours(const struct draft *draft, const char *path, const struct stat *status);

/* Opens a path below the upper folder or the workspace, through no link and no mount. */
int changes_open(int top, const char *path, int flags);
/* The same for reading, if it is still a regular file. */
int changes_open_file(int top, const char *path, struct stat *status);
