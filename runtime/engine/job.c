#include "engine/job.h"

#include <string.h>

#include "base/arena.h"

// clang-format off
#define THIS struct oci_mount
static const struct schema mount = STRUCT(
    REQUIRED("destination", destination, &schema_string),
    FIELD("type", type, &schema_string),
    FIELD("options", options, &schema_strings));
#undef THIS

#define THIS struct engine_job
static const struct schema job_schema = STRUCT(
    REQUIRED("isolation", isolation, &schema_string),
    FIELD("isExec", is_exec, &schema_bool),
    FIELD("settings", settings, &schema_string_map),
    REQUIRED("process", process, POINTER_TO(&oci_process_schema)),
    FIELD("program", program, &schema_string),
    FIELD("withoutCommand", without_command, &schema_bool),
    FIELD("extraFds", extra_fds, &schema_uint32),
    FIELD("reports", reports, &schema_uint32),
    FIELD("socket", socket, &schema_uint32),
    FIELD("bounding", capabilities.bounding, &schema_uint64),
    FIELD("effective", capabilities.effective, &schema_uint64),
    FIELD("inheritable", capabilities.inheritable, &schema_uint64),
    FIELD("permitted", capabilities.permitted, &schema_uint64),
    FIELD("ambient", capabilities.ambient, &schema_uint64),
    FIELD("filters", filters, &schema_strings),
    FIELD("reapsOrphans", reaps_orphans, &schema_bool),
    FIELD("singleUser", single_user, &schema_bool),
    FIELD("isWatched", is_watched, &schema_bool),
    FIELD("execId", exec_id, &schema_string),
    FIELD("maskedPaths", masked_paths, &schema_strings),
    FIELD("readonlyPaths", readonly_paths, &schema_strings),
    FIELD("sysctl", sysctl, &schema_string_map),
    FIELD("hostname", hostname, &schema_string),
    FIELD("readonlyRoot", readonly_root, &schema_bool),
    FIELD("hasNetwork", has_network, &schema_bool),
    FIELD("mounts", mounts, LIST_OF(&mount)),
    FIELD("ingress", ingress, &schema_strings),
    FIELD("memory", memory, &schema_uint64),
    FIELD("cpus", cpus, &schema_uint64),
    FIELD("pids", pids, &schema_uint64));
#undef THIS
// clang-format on

/* A value is a byte for its kind, its key and its text with a NUL each, its children, and END. */
enum { END = 0x7f, TRUE_BIT = 0x40 };

static void encode(const struct json *value, struct buffer *bytes)
{
    buffer_add(bytes, &(char){(char)(value->kind | (value->boolean ? TRUE_BIT : 0))}, 1);
    buffer_add(bytes, value->key ?: "", strlen(value->key ?: "") + 1);
    buffer_add(bytes, value->text ?: "", strlen(value->text ?: "") + 1);
    FOR_EACH(child, value->children)
        encode(*child, bytes);
    buffer_add(bytes, &(char){END}, 1);
}

void engine_job_encode(const struct engine_job *job, struct buffer *bytes)
{
    encode(schema_encode(&job_schema, job), bytes);
}

static const char *take_text(const char **at, const char *end)
{
    const char *text = *at < end ? *at : "";

    *at += *at < end ? strlen(text) + 1 : 0;
    return text;
}

static struct json *decode(const char **at, const char *end)
{
    struct json *value = json_new(**at & ~TRUE_BIT);

    value->boolean = *(*at)++ & TRUE_BIT;
    value->key = take_text(at, end);
    value->text = take_text(at, end);
    while (*at < end && **at != END)
        json_append(value, decode(at, end));
    *at += *at < end;
    return value;
}

int engine_job_decode(const char *bytes, size_t size, struct engine_job *job)
{
    const char *copy = arena_copy(bytes, size), *end = copy + size;

    return schema_decode(&job_schema, decode(&copy, end), job);
}
