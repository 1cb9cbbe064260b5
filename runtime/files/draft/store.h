/* A draft's folder: `draft.json`, the backing `files`, and `applied`, which is also its lock. */
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "files/draft/draft.h"

/* How the name of the folder begins in which `apply` prepares its files. */
#define DRAFT_STAGE_PREFIX ".agentsbx-apply-"

struct draft {
    /* These are stored. */
    const char *workspace, *mount_point;
    const char *git_folder; /* a linked worktree's common one, or NULL */
    const char *sandbox;    /* a persistent sandbox's folder, or NULL */
    const char *token;      /* makes the stage's name one that no sandbox can guess */
    uint32_t owner;
    int64_t since; /* a host's file that changed later is a conflict */

    const char *id, *path;
    int dir;
    int applied; /* "CTIME PATH\0" for each of the host's files as `apply` has left it */
    int top;     /* of the backing, after draft_mount */
    int host;    /* the workspace, after draft_open_workspace */
    gid_t group;
};

/* Waits for any other command on it. ENOENT if there is none. */
int draft_open(const char *id, struct draft *draft);
int draft_mount(struct draft *draft);
int draft_open_workspace(struct draft *draft);
void draft_close(struct draft *draft);
#define OWNED_DRAFT __attribute__((cleanup(draft_close)))

/* Whether a sandbox has it, asleep or not. After draft_mount. */
bool draft_in_use(const struct draft *draft);
int draft_create(struct draft *draft);
int draft_save(const struct draft *draft);
int draft_remove(const char *id);
int draft_ids(string_list *ids);
