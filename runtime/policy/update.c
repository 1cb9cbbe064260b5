#include "policy/update.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"
#include "policy/request.h"

/* Stored policies have this text. */
#define SOURCE "update --set"

const enum key_id update_keys[UPDATE_KEY_COUNT] = {KEY_ALLOW, KEY_ALLOW_PRIVATE, KEY_TIMEOUT,
                                                   KEY_IDLE_TIMEOUT};

static const struct key *key_of(const char *setting)
{
    const char *name = text_trim(arena_copy(setting, strcspn(setting, "=")));
    string_list names = {0};

    FOR_EACH_IN_ARRAY(id, update_keys) {
        if (text_equal(name, policy_keys[*id].name))
            return &policy_keys[*id];
        LIST_APPEND(names, policy_keys[*id].name);
    }
    if (text_equal(name, "level") || key_find(name))
        error_record(0, "%s is fixed when the sandbox is created: --set changes only %s", name,
                     either_of(names));
    return NULL;
}

static int parse(const char *setting, struct request *request)
{
    const char *equals = strchr(setting, '=');

    if (!equals)
        return error_new("\"%.64s\" has no value: write KEY=VALUE", setting);
    *request = (struct request){.source = SOURCE, .key = key_of(setting)};
    return request->key ? key_parse(request->key, equals + 1, (string_map){0}, &request->value)
                        : -1;
}

static int check_applies(const struct policy *policy, const struct request *request,
                         enum update_target target)
{
    const struct key *key = request->key;

    if (key->kind == KIND_DESTINATIONS && policy->network == NETWORK_ENGINE)
        return error_new(SOURCE ": %s closes nothing while network is engine: start the sandbox "
                                "with network=isolated",
                         key->name);
    if (key_index(key) == KEY_IDLE_TIMEOUT && target != UPDATE_PERSISTENT &&
        request->value.number != POLICY_NONE)
        return error_new(SOURCE ": idle-timeout is for a sandbox that can sleep: use "
                                "`try --persist`, or timeout");
    return request_check_ceiling(policy, request);
}

static int apply(struct policy *policy, const struct request *request, enum update_target target)
{
    const struct key *key = request->key;
    struct policy_terms *terms = &policy->terms[key_index(key)];

    if (target == UPDATE_NEIGHBOUR && key->kind != KIND_DESTINATIONS)
        return 0;
    if (check_applies(policy, request, target) < 0)
        return -1;
    if (text_equal(key_format(key, request->value), policy_value(policy, key->name)))
        return 0;
    key_set(policy, key, request->value);
    terms->origin = ORIGIN_REQUEST;
    terms->source = SOURCE;
    terms->granted = request->value.number;
    return 0;
}

static int update(struct policy *policy, string_list settings, enum update_target target)
{
    struct request last[POLICY_KEY_COUNT] = {0}, request;

    if (policy->level == LEVEL_OFF)
        return error_new(SOURCE ": level off enforces no key: use another level");
    FOR_EACH(setting, settings) {
        if (parse(*setting, &request) < 0)
            return error_wrap(SOURCE);
        last[key_index(request.key)] = request;
    }
    FOR_EACH_IN_ARRAY(asked, last)
        if (asked->key && apply(policy, asked, target) < 0)
            return -1;
    return 0;
}

int policy_update(struct policy *policy, string_list settings, enum update_target target)
{
    struct policy updated = *policy;

    if (policy_result(update(&updated, settings, target)) < 0)
        return -1;
    *policy = updated;
    return 0;
}

bool update_is_of_network(string_list settings)
{
    FOR_EACH(setting, settings) {
        const struct key *key = key_of(*setting);

        if (key && key->kind == KIND_DESTINATIONS)
            return true;
    }
    return false;
}

bool policy_was_updated(const struct policy *policy, enum key_id id)
{
    return text_equal(policy->terms[id].source, SOURCE);
}

void policy_carry_update(const struct policy *from, enum key_id id, struct policy *to)
{
    if (!policy_was_updated(from, id))
        return;
    key_set(to, &policy_keys[id], key_get(from, &policy_keys[id]));
    to->terms[id].origin = from->terms[id].origin;
    to->terms[id].source = from->terms[id].source;
    to->terms[id].granted = from->terms[id].granted;
}

void policy_join_updates(const struct policy *first, struct policy *joining)
{
    FOR_EACH_IN_ARRAY(id, update_keys) {
        const struct key *key = &policy_keys[*id];
        struct request request = {.source = SOURCE, .key = key, .value = key_get(first, key)};

        if (key->kind == KIND_DESTINATIONS && policy_was_updated(first, *id) &&
            request_check_ceiling(joining, &request) == 0)
            policy_carry_update(first, *id, joining);
    }
}

bool policy_may_gain_destinations(const struct policy *policy)
{
    return policy->terms[KEY_ALLOW].ceiling.list.count ||
           policy->terms[KEY_ALLOW_PRIVATE].ceiling.list.count ||
           policy->terms[KEY_NETWORK].ceiling.number == NETWORK_ENGINE;
}
