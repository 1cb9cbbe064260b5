#include "policy/stored_plan.h"

#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "policy/pod.h"
#include "policy/privileges.h"

enum { STORED_PLAN_VERSION = 1 };

struct document {
    uint32_t version;
    struct json *policy;
    struct stored_plan stored;
};

static const struct word setid_rules[] = {{"ignored", SETID_IGNORED},
                                          {"prevented", SETID_PREVENTED},
                                          {"watched", SETID_WATCHED},
                                          {"swept", SETID_SWEPT},
                                          {0}};

// clang-format off
#define THIS struct host_facts
static const struct schema facts = STRUCT(
    FIELD("rootless", rootless, &schema_bool),
    FIELD("openFilesLimit", open_files_limit, &schema_uint64),
    FIELD("hostNamespaces", host_namespaces, &schema_uint32),
    FIELD("ownUids", own_uids, LIST_OF(&oci_id_mapping_schema)),
    FIELD("ownGids", own_gids, LIST_OF(&oci_id_mapping_schema)));
#undef THIS

#define THIS struct engine_needs
static const struct schema engine = STRUCT(
    FIELD("settings", settings, &schema_string_map),
    FIELD("capabilities", capabilities, &schema_strings),
    FIELD("makesNamespaces", makes_namespaces, &schema_bool),
    FIELD("singleUser", single_user, &schema_bool),
    FIELD("extraMemory", extra_memory, &schema_uint64),
    FIELD("extraTasks", extra_tasks, &schema_uint64),
    FIELD("tasksPerPid", tasks_per_pid, &schema_uint64),
    FIELD("hasGuest", has_guest, &schema_bool),
    FIELD("hasNetwork", has_network, &schema_bool));
#undef THIS

#define THIS struct document
static const struct schema document_schema = STRUCT(
    REQUIRED("version", version, AN_INTEGER(uint32_t, 1, STORED_PLAN_VERSION)),
    REQUIRED("policy", policy, &schema_raw),
    REQUIRED("process", stored.process, &oci_process_schema),
    REQUIRED("host", stored.facts, &facts),
    FIELD("supervised", stored.plan.supervised, &schema_bool),
    FIELD("isolated", stored.plan.isolated, &schema_bool),
    FIELD("inPod", stored.plan.in_pod, &schema_bool),
    FIELD("joinedNetwork", stored.joined_network, &schema_bool),
    FIELD("hostBinds", stored.plan.host_binds, &schema_strings),
    FIELD("setid", stored.plan.setid, A_WORD(setid_rules)),
    FIELD("engine", stored.plan.engine, &engine),
    FIELD("unenforced", stored.plan.unenforced, &schema_strings),
    FIELD("volumes", stored.plan.volumes, LIST_OF(&volume_schema)),
    FIELD("volumeRequest", stored.volumes, &volume_request_schema));
#undef THIS
// clang-format on

int stored_plan_save(int dir, const struct stored_plan *stored)
{
    struct arena_block *mark = arena_mark();
    struct document document = {STORED_PLAN_VERSION, policy_save(&stored->policy), *stored};

    document.stored.process.args = document.stored.process.env = (string_list){0};

    const char *text = json_format(schema_encode(&document_schema, &document), false);
    int result = file_replace(dir, STORED_PLAN_FILE, text, strlen(text), 0600);

    arena_release(mark);
    return result;
}

int stored_plan_decode(const struct json *document, struct stored_plan *stored)
{
    struct document decoded = {0};

    if (schema_decode(&document_schema, document, &decoded) < 0 ||
        policy_load(decoded.policy, &decoded.stored.policy) < 0)
        return error_wrap(STORED_PLAN_FILE);
    *stored = decoded.stored;
    return 0;
}

int stored_plan_load(int dir, struct stored_plan *stored)
{
    const struct json *document = json_read(dir, STORED_PLAN_FILE, false);

    return document ? stored_plan_decode(document, stored) : -1;
}

void stored_plan_migrate(const struct oci_config *config, struct stored_plan *stored)
{
    const struct policy *policy = &stored->policy;
    bool supervised = policy->level != LEVEL_OFF;
    struct oci_config rewritten = *config;

    stored->process = config->process ? *config->process : (struct oci_process){.cwd = "/"};
    /* This cannot fail, since `create` did the same. */
    if (supervised && policy->privileges != PRIVILEGES_ENGINE)
        privileges_apply(policy, &stored->facts, config, &stored->process);
    rewritten.root.readonly = policy->root != ROOT_EPHEMERAL;
    stored->plan = (struct plan){.supervised = supervised,
                                 .isolated = supervised && policy->network == NETWORK_ISOLATED,
                                 .in_pod = supervised && pod_is_member(config),
                                 .volumes = volumes_plan(policy, &rewritten, &stored->volumes)};
}
