#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "backend/host_facts.h"
#include "backend/isolation.h"
#include "base/arena.h"
#include "base/text.h"
#include "cli/flags.h"
#include "container/bundle.h"
#include "policy/changes.h"
#include "policy/credentials.h"
#include "policy/keys.h"
#include "stream/redact/pattern.h"

static const char *bundle_path, *format;

static const struct flag flags[] = {
    {"bundle", 'b', .text = &bundle_path, .value_name = "DIR",
     .help = "apply the policy to this bundle's config, and show what changes"},
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {0},
};

static struct json *describe(const struct policy *policy)
{
    struct json *report = json_new(JSON_OBJECT);

    json_set(report, "version", json_int(1));
    json_set(report, "profile", json_string(policy->profile));
    json_set(report, "level", json_string(policy_value(policy, "level")));

    struct json *keys = json_set(report, "keys", json_new(JSON_OBJECT));
    FOR_EACH_IN_ARRAY(key, policy_keys) {
        const struct policy_terms *terms = &policy->terms[key_index(key)];
        struct json *entry = json_set(keys, key->name, json_new(JSON_OBJECT));

        json_set(entry, "value", json_string(policy_value(policy, key->name)));
        json_set(entry, "ceiling", json_string(key_format(key, terms->ceiling)));
        json_set(entry, "source", json_string(terms->source));
    }
    return report;
}

/* The bundle's own cgroup cannot be planned while its container runs; the default one tells as well
 * which controllers there are. */
static int look_at_host(const struct runtime *runtime, const struct oci_config *config,
                        struct host_facts *facts)
{
    struct cgroup_request request = {.id = "explain",
                                     .path = config->linux.cgroups_path,
                                     .systemd = runtime->systemd_cgroup,
                                     .rootless = runtime->rootless};
    struct cgroup cgroup;

    if (cgroup_plan(&request, &cgroup) < 0) {
        request.path = NULL;
        if (cgroup_plan(&request, &cgroup) < 0)
            return -1;
    }
    return host_facts_gather(config, &cgroup, facts);
}

static int explain_bundle(const struct runtime *runtime, struct policy *policy,
                          struct json **report)
{
    struct host_facts facts;
    struct bundle bundle;
    struct plan plan;

    if (bundle_read(bundle_path, &bundle) < 0 ||
        policy_resolve(&runtime->policy, &bundle.config, policy) < 0 ||
        look_at_host(runtime, &bundle.config, &facts) < 0)
        return -1;
    if (bundle.config.process)
        credentials_conceal(policy, bundle.config.process);
    struct json *before = schema_encode(&oci_config_schema, &bundle.config);
    if (policy_apply(policy, &facts, &bundle.config, &plan) < 0 ||
        (bundle.config.process && isolation_apply(policy, &facts, &bundle.config, &plan) < 0))
        return -1;
    *report = describe(policy);
    json_set(*report, "changes",
             changes_between(before, schema_encode(&oci_config_schema, &bundle.config)));
    json_set(*report, "unenforced", json_strings(plan.unenforced));
    return 0;
}

static int explain_operators(const struct runtime *runtime, struct policy *policy,
                             struct json **report)
{
    if (policy_resolve(&runtime->policy, &(struct oci_config){0}, policy) < 0)
        return -1;
    *report = describe(policy);
    return 0;
}

/* A run compiles only the patterns that it uses, so a fault in another would show much later. */
static int check_patterns(const struct policy *policy)
{
    FOR_EACH(named, policy->patterns) {
        struct pattern *pattern =
            pattern_new(&(struct shape){.name = named->key, .expression = named->value});

        if (!pattern)
            return error_wrap("the policy file");
        pattern_free(pattern);
    }
    return 0;
}

static const char *text_of(const struct json *object, const char *member)
{
    return text_printable(json_get(object, member)->text);
}

/* A long list pushes only its own row aside. */
static int width_of(const struct json *keys, const char *member)
{
    enum { WIDEST = 40 };
    size_t width = strlen(member);

    FOR_EACH(entry, keys->children)
        if (strlen(text_of(*entry, member)) <= WIDEST)
            width = MAX(width, strlen(text_of(*entry, member)));
    return (int)width;
}

static void print_keys(const struct json *keys)
{
    static const char row[] = "%-15s   %-*s   %-*s   %s\n";
    int value = width_of(keys, "value"), ceiling = width_of(keys, "ceiling");

    printf(row, "KEY", value, "VALUE", ceiling, "CEILING", "SOURCE");
    FOR_EACH(entry, keys->children)
        printf(row, (*entry)->key, value, text_of(*entry, "value"), ceiling,
               text_of(*entry, "ceiling"), text_of(*entry, "source"));
}

static const char *shown(const struct json *value)
{
    if (value->kind == JSON_NULL)
        return "unset";
    return text_printable(value->kind == JSON_STRING ? value->text
                                                     : text_trim(json_format(value, false)));
}

static void print_items(const char *path, const char *verb, const struct json *list)
{
    string_list items = {0};

    FOR_EACH(item, list->children)
        LIST_APPEND(items, shown(*item));
    if (items.count)
        printf("  %s: %s %s\n", path, verb, text_join(items, " "));
}

static void print_changes(const struct json *changes)
{
    puts(changes->children.count ? "\nChanges to the config:" : "\nThe config is not changed.");
    FOR_EACH(change, changes->children) {
        const char *path = text_of(*change, "path");

        if (json_get(*change, "to")) {
            printf("  %s: %s -> %s\n", path, shown(json_get(*change, "from")),
                   shown(json_get(*change, "to")));
        } else {
            print_items(path, "removes", json_get(*change, "removed"));
            print_items(path, "adds", json_get(*change, "added"));
        }
    }
}

static void print_report(const struct policy *policy, const struct json *report)
{
    printf("Profile %s, level %s.\n\n", text_of(report, "profile"), text_of(report, "level"));
    if (policy->level == LEVEL_OFF) {
        puts("No key is enforced, and the container's requests are ignored.");
        return;
    }
    print_keys(json_get(report, "keys"));
    if (json_get(report, "changes"))
        print_changes(json_get(report, "changes"));
}

static int run(const struct runtime *runtime, string_list arguments)
{
    struct policy policy;
    struct json *report;
    bool json;

    (void)arguments;
    if (flags_want_json(format, &json) < 0 ||
        (bundle_path ? explain_bundle : explain_operators)(runtime, &policy, &report) < 0 ||
        check_patterns(&policy) < 0)
        return -1;
    if (json)
        fputs(json_format(report, true), stdout);
    else
        print_report(&policy, report);
    return 0;
}

const struct command command_explain = {
    .name = "explain",
    .summary = "print the policy in force, and where each value comes from",
    .flags = flags,
    .run = run,
};
