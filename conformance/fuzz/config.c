/* config.json, with the container's requests and the policy's rewrite. */
#include "conformance/fuzz/fuzz.h"
#include "linux/mount_options.h"
#include "policy/plan.h"

static const char *encode(const struct oci_config *config)
{
    return json_format(schema_encode(&oci_config_schema, config), false);
}

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    const struct host_facts facts = {.memory_controller = true,
                                     .cpu_controller = true,
                                     .pids_controller = true,
                                     .open_files_limit = 4096};
    struct oci_config config, again;
    struct policy policy;
    struct plan plan;

    if (oci_config_parse(text, size, &config) < 0)
        return;
    const char *encoded = encode(&config);
    assert(oci_config_parse(encoded, strlen(encoded), &again) == 0);
    assert(strcmp(encoded, encode(&again)) == 0);

    FOR_EACH(mount, config.mounts)
        mount_options_parse(mount, &(struct mount_options){0});
    if (!config.process || policy_resolve(&(struct policy_sources){0}, &config, &policy) < 0 ||
        policy_apply(&policy, &facts, &config, &plan) < 0)
        return;
    /* No request loosens these. */
    assert(plan.supervised && plan.isolated && plan.filter && config.process->no_new_privileges);
    assert(policy.allow.count == 0 && !policy.on_violation);
}
