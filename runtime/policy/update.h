/* `update --set`: the keys that can change while a sandbox runs, within its ceilings. */
#pragma once

#include "policy/keys.h"

enum { UPDATE_KEY_COUNT = 4 };
extern const enum key_id update_keys[UPDATE_KEY_COUNT];

/* Whose policy it is. A neighbour shares the network namespace, and takes only those keys. */
enum update_target { UPDATE_PLAIN, UPDATE_PERSISTENT, UPDATE_NEIGHBOUR };

/* Each setting is KEY=VALUE, and the last of a key wins. A failure changes nothing. */
int policy_update(struct policy *policy, string_list settings, enum update_target target);
/* Whether any of the settings is of a key that a network namespace shares. */
bool update_is_of_network(string_list settings);

/* Whether `update` gave the key its value. */
bool policy_was_updated(const struct policy *policy, enum key_id id);
/* Takes over such a value, and leaves any other alone. */
void policy_carry_update(const struct policy *from, enum key_id id, struct policy *to);
/* For a container that joins a network namespace: takes over what `update` has opened or closed
 * there, as far as its own ceilings would have let that happen. */
void policy_join_updates(const struct policy *first, struct policy *joining);
/* Whether its ceilings let `update` open a destination. */
bool policy_may_gain_destinations(const struct policy *policy);
