/* The operator's flags on a command that comes after `create`. */
#include "base/arena.h"
#include "base/text.h"
#include "policy/message.h"
#include "policy/operator.h"

/* In policy.flags: the profile that a fork, rollback or restore was given. */
#define FLAG_PROFILE "--profile"

static bool can_change(const struct key *key, enum policy_moment moment)
{
    enum key_id id = key_index(key);

    if (moment == MOMENT_RUNNING || moment == MOMENT_EXEC)
        return moment == MOMENT_EXEC && key->per_exec;
    /* The saved files are a layer of that root. */
    if (id == KEY_ROOT || key_is_operators(key))
        return false;
    /* CRIU brings these back as the processes had them. */
    return moment == MOMENT_FILES ||
           (id != KEY_NETWORK && id != KEY_CREDENTIALS && id != KEY_PRIVILEGES &&
            id != KEY_OPEN_FILES && id != KEY_FILE_SIZE);
}

static bool is_repeat(const struct policy *stored, const struct policy *given, const char *flag)
{
    const char *now = string_map_get(given->flags, flag);

    return !now || text_equal(now, string_map_get(stored->flags, flag));
}

static bool is_other_profile(const struct policy_sources *sources, const struct policy *stored)
{
    return sources->profile && !text_equal(folded(sources->profile), stored->profile) &&
           !text_equal(folded(sources->profile), string_map_get(stored->flags, FLAG_PROFILE));
}

/* Whether the flags name another level, profile or file, and so speak of every key. */
static bool is_other_base(const struct policy_sources *sources, const struct policy *stored,
                          const struct policy *given)
{
    return is_other_profile(sources, stored) || !is_repeat(stored, given, "level") ||
           (sources->file && string_map_get(stored->flags, FLAG_POLICY_FILE) &&
            !is_repeat(stored, given, FLAG_POLICY_FILE));
}

static bool is_same(const struct key *key, struct setting left, struct setting right)
{
    return text_equal(key_format(key, left), key_format(key, right));
}

static void lower(struct policy *policy, const struct policy *given, const struct key *key)
{
    const struct policy_terms *offered = &given->terms[key_index(key)];
    struct policy_terms *terms = &policy->terms[key_index(key)];
    struct setting value = key_tighter(key, key_get(policy, key), key_get(given, key));

    terms->ceiling = key_tighter(key, terms->ceiling, offered->ceiling);
    if (is_same(key, value, key_get(policy, key)))
        return;
    key_set(policy, key, value);
    /* As for a request, the config's own limit holds only where it is lower still. */
    terms->origin = ORIGIN_REQUEST;
    terms->source = offered->source;
    terms->granted = value.number;
}

/* The flags that made a sandbox again are like those of `create` for the commands that follow. */
static void remember(const struct policy_sources *sources, const struct policy *given,
                     struct policy *policy)
{
    FOR_EACH(flag, given->flags)
        if (sources->file || !text_equal(flag->key, FLAG_POLICY_FILE))
            LIST_APPEND(policy->flags, *flag);
    if (sources->profile)
        LIST_APPEND(policy->flags, (struct pair){FLAG_PROFILE, given->profile});
}

int policy_tighten(const struct policy_sources *sources, enum policy_moment moment,
                   struct policy *policy, const char **warning)
{
    string_list ignored = {0};
    struct policy given;

    *warning = NULL;
    /* Engines repeat the profile at every call, which then needs no policy file. */
    if (!sources->file && !sources->settings.count && !is_other_profile(sources, policy))
        return 0;
    if (operator_policy(sources, &given) < 0)
        return policy_result(-1);

    /* Whoever names an isolation relies on it, so a warning would not do. */
    if (given.isolation != ISOLATION_CONTAINER && given.isolation != policy->isolation &&
        (is_other_base(sources, policy, &given) ||
         given.terms[KEY_ISOLATION].origin == ORIGIN_FLAG))
        return error_new("isolation=%s cannot apply: this sandbox was made with isolation=%s; "
                         "start a new one",
                         policy_value(&given, "isolation"), policy_value(policy, "isolation"));

    bool all = is_other_base(sources, policy, &given);
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        struct setting value = key_get(&given, key);

        if (given.terms[key_index(key)].origin == ORIGIN_FLAG ? is_repeat(policy, &given, key->name)
                                                              : !all)
            continue;
        if (policy->level != LEVEL_OFF && can_change(key, moment))
            lower(policy, &given, key);
        if (!is_same(key, value, key_get(policy, key)))
            LIST_APPEND(ignored, arena_printf("%s=%.100s", key->name, key_format(key, value)));
    }
    FOR_EACH(pattern, given.patterns)
        if (!string_map_get(policy->patterns, pattern->key))
            LIST_APPEND(policy->patterns, *pattern);
    if (moment >= MOMENT_FILES)
        remember(sources, &given, policy);
    if (ignored.count)
        *warning = arena_printf("ignored %s: this command cannot loosen the sandbox's policy, or "
                                "change what was fixed when it was created: start a new sandbox",
                                text_join(ignored, ", "));
    return 0;
}
