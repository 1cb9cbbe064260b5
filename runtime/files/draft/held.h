/* The changes that could harm the host, which `apply` takes only by name. */
#pragma once

#include "files/draft/changes.h"

/* Words that follow "since", or NULL. `folder` is the draft's that holds it, or -1. */
const char *held_reason(const struct draft *draft, int folder, const struct draft_change *change);
