/* state.json, with the policy that version 1 kept in it, and plan.json. */
#include "conformance/fuzz/fuzz.h"
#include "container/container.h"

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    const struct json *document = json_parse(text, size, false);
    struct container container = {.id = "fuzz"};
    struct policy policy;

    if (document && stored_plan_decode(document, &container.stored) == 0)
        assert(json_get(policy_describe(&container.stored.policy), "level"));
    if (!document || state_decode(document, &container.state) < 0)
        return;
    const char *shown = json_format(container_oci_state(&container, STATUS_RUNNING), true);
    assert(json_parse(shown, strlen(shown), false));
    assert(container.state.init.pid >= 0 && container.state.supervisor.pid >= 0);
    if (policy_load(container.state.policy, &policy) == 0)
        assert(json_get(policy_describe(&policy), "level"));
}
