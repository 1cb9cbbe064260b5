/* Changes the host's folder all or nothing. New files are written to a stage on the same file
 * system, and renamed into place while the old ones move to the stage. A journal there lets any
 * later process undo it. For a worker. */
#pragma once

#include "files/draft/changes.h"

struct transaction {
    const struct draft *draft;
    int stage;
    bool stage_is_outside; /* of the workspace */
    draft_change_list changes;
};

/* `files` is the draft's upper folder. Until transaction_commit, transaction_undo restores all. */
int transaction_write(struct transaction *transaction, int files);
int transaction_commit(const struct transaction *transaction);
/* By the journal, if there is one. `changes` is not used. */
int transaction_undo(struct transaction *transaction);
