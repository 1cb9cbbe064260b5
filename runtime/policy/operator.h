/* The trusted half of a policy: a level, then a profile, then --set. */
#pragma once

#include "policy/policy.h"

/* In policy.flags, beside the names of keys and "level". Its value is "" for the usual file. */
#define FLAG_POLICY_FILE "--policy"

/* Gives every key its value, its source and its ceiling. */
int operator_policy(const struct policy_sources *sources, struct policy *policy);
