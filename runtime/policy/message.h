/* The wording that the policy's errors share. All results are arena memory. */
#pragma once

#include "policy/keys.h"

/* Lower case and without outer spaces, as words and units are compared. */
char *folded(const char *text);

string_list word_names(const struct word *words);
/* "a, b or c". */
const char *either_of(string_list names);
/* The one with the fewest edits. `names` is not empty. */
const char *nearest_name(const char *name, string_list names);

/* What the operator could add to the policy file so that the key may reach this value. */
const char *permitting_line(const struct policy *policy, const struct key *key,
                            struct setting value);

/* Passes a result on. Docker takes an error that says "permission denied" and the like for the
 * workload's own failure to start, and exits 126 or 127, so those words are defused in ours. */
int policy_result(int result);
