#include "policy/operator.h"

#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "policy/credentials.h"
#include "policy/file.h"
#include "policy/message.h"

static int read_flag(const char *flag, string_map patterns, uint32_t *level, struct written *flags)
{
    const char *equals = strchr(flag, '=');

    if (!equals)
        return error_new("\"%.64s\" has no value: write KEY=VALUE", flag);
    const char *name = text_trim(arena_copy(flag, (size_t)(equals - flag)));
    if (text_equal(name, "level"))
        return level_parse(equals + 1, level);
    const struct key *key = key_find(name);
    if (!key)
        return -1;
    flags->has[key_index(key)] = true;
    return key_parse(key, equals + 1, patterns, &flags->value[key_index(key)]);
}

static void assign(struct policy *policy, const struct key *key, struct setting value,
                   enum policy_origin origin, const char *source)
{
    key_set(policy, key, value);
    policy->terms[key_index(key)].origin = origin;
    policy->terms[key_index(key)].source = source;
}

static void assign_all(struct policy *policy, const struct written *written,
                       enum policy_origin origin, const char *source)
{
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (written->has[key_index(key)])
            assign(policy, key, written->value[key_index(key)], origin, source);
}

/* A written ceiling adds to a list, and for a number also holds down the level's own value. */
static int set_ceiling(struct policy *policy, const struct key *key, const struct written *ceilings)
{
    struct policy_terms *terms = &policy->terms[key_index(key)];
    struct setting written = ceilings->value[key_index(key)];
    bool built_in = terms->origin == ORIGIN_LEVEL;

    terms->ceiling = key_get(policy, key);
    terms->ceiling_written = ceilings->has[key_index(key)];
    if (!terms->ceiling_written) {
        if (built_in && policy->level == LEVEL_STANDARD && key->standard_ceiling)
            return key_parse(key, key->standard_ceiling, policy->patterns, &terms->ceiling);
        return 0;
    }
    if (built_in && key_is_number(key) && !key_within(key, terms->ceiling, written))
        assign(policy, key, written, ORIGIN_PROFILE,
               arena_printf("ceiling of profile %s", policy->profile));
    terms->ceiling = key_looser(key, key_get(policy, key), written);
    return 0;
}

static int check_nothing_set(const struct policy *policy)
{
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        const struct policy_terms *terms = &policy->terms[key_index(key)];

        if (terms->origin != ORIGIN_LEVEL || terms->ceiling_written)
            return error_new("%s: level off enforces no key, so %s would be ignored: remove it, or "
                             "use level minimal",
                             terms->origin == ORIGIN_FLAG
                                 ? terms->source
                                 : arena_printf("profile %s", policy->profile),
                             key->name);
    }
    return 0;
}

static int combine(const struct profile *profile, const struct written *flags, string_list secrets,
                   struct policy *policy)
{
    const char *level = arena_printf("level %s", word_name(policy_levels, policy->level));

    FOR_EACH_IN_ARRAY(key, policy_keys)
        assign(policy, key, key_at_level(key, policy->level), ORIGIN_LEVEL, level);
    assign_all(policy, &profile->values, ORIGIN_PROFILE, arena_printf("profile %s", profile->name));
    assign_all(policy, flags, ORIGIN_FLAG, "--set");
    if (credentials_add_secrets(policy, secrets) < 0)
        return -1;
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (set_ceiling(policy, key, &profile->ceiling) < 0)
            return -1;
    return policy->level == LEVEL_OFF ? check_nothing_set(policy) : 0;
}

static void remember_flags(const struct policy_sources *sources, const struct written *flags,
                           bool level_is_set, struct policy *policy)
{
    LIST_APPEND(policy->flags, (struct pair){FLAG_POLICY_FILE, sources->file ?: ""});
    if (level_is_set)
        LIST_APPEND(policy->flags, (struct pair){"level", word_name(policy_levels, policy->level)});
    FOR_EACH_IN_ARRAY(key, policy_keys)
        if (flags->has[key_index(key)])
            LIST_APPEND(policy->flags,
                        (struct pair){key->name, key_format(key, flags->value[key_index(key)])});
}

int operator_policy(const struct policy_sources *sources, struct policy *policy)
{
    struct policy_file file;
    struct profile profile;
    struct written flags = {0};

    if (policy_file_read(sources, &file) < 0 ||
        policy_file_profile(&file,
                            sources->profile ? folded(sources->profile) : file.default_profile,
                            &profile) < 0)
        return -1;
    *policy = (struct policy){.level = profile.level,
                              .profile = profile.name,
                              .patterns = file.patterns,
                              .credential_sources = file.credentials};
    FOR_EACH(flag, sources->settings)
        if (read_flag(*flag, file.patterns, &policy->level, &flags) < 0)
            return error_wrap("--set");
    remember_flags(sources, &flags, policy->level != profile.level, policy);
    if (combine(&profile, &flags, sources->secrets, policy) < 0)
        return -1;
    policy->backend = file.backends[policy->isolation];
    return 0;
}
