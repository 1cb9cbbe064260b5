#include "container/state.h"

#include <string.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#define UNDO_FILE "undo.json"

// clang-format off
#define THIS struct process_id
static const struct schema process = STRUCT(
    REQUIRED("pid", pid, AN_INTEGER(pid_t, 0, INT32_MAX)),
    REQUIRED("startTime", start_time, &schema_uint64));
#undef THIS

#define THIS struct state
static const struct schema document_schema = STRUCT(
    REQUIRED("version", version, &schema_uint32),
    REQUIRED("id", id, &schema_string),
    REQUIRED("bundle", bundle, &schema_string),
    REQUIRED("rootfs", rootfs, &schema_string),
    REQUIRED("created", created, &schema_string),
    FIELD("records", records, &schema_string),
    FIELD("annotations", annotations, &schema_string_map),
    REQUIRED("init", init, &process),
    REQUIRED("supervisor", supervisor, &process),
    FIELD("sleeper", sleeper, &process),
    REQUIRED("cgroup", cgroup, &cgroup_schema),
    FIELD("intelRdt", rdt, &rdt_schema),
    FIELD("policy", policy, &schema_raw),
    FIELD("streams", streams, &schema_strings),
    FIELD("ownPids", own_pids, &schema_bool),
    FIELD("noNewKeyring", no_new_keyring, &schema_bool),
    FIELD("noPivot", no_pivot, &schema_bool),
    FIELD("ownBundle", own_bundle, &schema_bool),
    FIELD("origin", origin, &schema_string),
    FIELD("hasGuest", has_guest, &schema_bool),
    FIELD("scratch", scratch, &schema_bool),
    FIELD("notifies", notifies, &schema_bool),
    FIELD("mountBeneathRoot", mount_beneath_root, &schema_optional_uint));
#undef THIS
// clang-format on

int state_save(int dir, const struct state *state)
{
    struct arena_block *mark = arena_mark();
    const char *text = json_format(schema_encode(&document_schema, state), false);
    int result = file_replace(dir, STATE_FILE, text, strlen(text), 0600);

    arena_release(mark);
    return result;
}

int state_decode(const struct json *document, struct state *state)
{
    const struct json *version = json_get(document, "version");
    struct state decoded = {0};
    uint64_t number;

    if (version && version->kind == JSON_NUMBER &&
        text_to_uint(version->text, UINT64_MAX, &number) == 0 && number > STATE_VERSION) {
        error_record(EPROTONOSUPPORT, "version %s is from a newer agentsbx: use that one",
                     version->text);
        return -1;
    }
    if (schema_decode(&document_schema, document, &decoded) < 0)
        return -1;
    *state = decoded;
    return 0;
}

static int load(int dir, const char *name, struct state *state)
{
    const struct json *document = json_read(dir, name, false);

    if (!document)
        return -1;
    return state_decode(document, state) < 0 ? error_wrap("%s", name) : 0;
}

int state_load(int dir, struct state *state)
{
    return load(dir, STATE_FILE, state);
}

int state_keep_for_undo(int dir)
{
    /* The next save puts a new file in its place, and this name keeps the old one. */
    return linkat(dir, STATE_FILE, dir, UNDO_FILE, 0) < 0 ? error_errno("write " UNDO_FILE) : 0;
}

int state_load_for_undo(int dir, struct state *state)
{
    return load(dir, UNDO_FILE, state);
}
