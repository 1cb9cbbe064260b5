#include "supervisor/update.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/stored_plan.h"
#include "policy/update.h"
#include "record/audit.h"
#include "supervisor/deadline.h"
#include "supervisor/supervisor.h"

void update_audit(const char *records, const char *id, const struct policy *from,
                  const struct policy *to)
{
    FOR_EACH_IN_ARRAY(key, update_keys) {
        const char *name = policy_keys[*key].name;
        const char *before = policy_value(from, name), *after = policy_value(to, name);
        struct json *entry = audit_entry(id, "update");

        json_set(entry, "exec", json_string(NULL));
        json_set(entry, "key", json_string(name));
        json_set(entry, "from", json_string(before));
        json_set(entry, "to", json_string(after));
        if (!text_equal(before, after))
            audit_write(records, entry);
    }
}

/* The arena is released after each request, so the list moves to one block, in place of `*block`.
 */
static string_list keep(string_list list, void **block)
{
    size_t size = 1;

    FOR_EACH(entry, list)
        size += sizeof(*entry) + strlen(*entry) + 1;
    free(*block);

    const char **items = *block = malloc(size);
    if (!items)
        abort();

    char *next = (char *)(items + list.count);
    for (size_t i = 0; i < list.count; i++) {
        items[i] = next;
        next = stpcpy(next, list.items[i]) + 1;
    }
    return (string_list){items, list.count, 0};
}

int update_take(struct supervisor *supervisor, const struct control_message *request)
{
    static void *blocks[UPDATE_KEY_COUNT];
    const struct supervisor_job *job = &supervisor->job;
    struct stored_plan stored;

    if (request->value == UPDATE_FOR_EXECS && !job->is_exec)
        return 0;
    if (stored_plan_load(job->state_dir, &stored) < 0)
        return -1;
    if (!job->is_exec)
        update_audit(job->records, job->id, job->policy, &stored.policy);
    /* The gateway's last counts of look-ups refer to the old lists. */
    network_set_rules(supervisor, &stored.policy);
    for (size_t i = 0; i < UPDATE_KEY_COUNT; i++) {
        const struct key *key = &policy_keys[update_keys[i]];
        struct setting value = key_get(&stored.policy, key);

        if (key_is_list(key))
            value.list = keep(value.list, &blocks[i]);
        key_set(&supervisor->policy, key, value);
    }
    deadline_arm(supervisor);
    return 0;
}
