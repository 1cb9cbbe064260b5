/* The trusted half of a policy: a level, then a profile, then --set. */
#pragma once

#include "policy/policy.h"

/* Gives every key its value, its source and its ceiling. */
int operator_policy(const struct policy_sources *sources, struct policy *policy);
