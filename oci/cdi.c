#include "oci/cdi.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/text.h"

// clang-format off
#define STAGE(name, member) {name, offsetof(struct oci_hooks, member)}
static const struct word stages[] = {
    STAGE("prestart", prestart), STAGE("createRuntime", create_runtime),
    STAGE("createContainer", create_container), STAGE("startContainer", start_container),
    STAGE("poststart", poststart), STAGE("poststop", poststop), {0}};

static const struct word node_types[] = {
    {"c", S_IFCHR}, {"u", S_IFCHR}, {"b", S_IFBLK}, {"p", S_IFIFO}, {"", 0}, {0}};

#define THIS struct cdi_node
static const struct schema node_schema = STRUCT(
    REQUIRED("path", path, &schema_string),
    FIELD("hostPath", host_path, &schema_string),
    FIELD("type", type, A_WORD(node_types)),
    FIELD("major", major, AN_INTEGER(uint32_t, 0, 0xfff)),
    FIELD("minor", minor, AN_INTEGER(uint32_t, 0, 0xfffff)),
    FIELD("fileMode", file_mode, AN_OPTIONAL(AN_INTEGER(uint64_t, 0, UINT32_MAX))),
    FIELD("permissions", permissions, &schema_string),
    FIELD("uid", uid, AN_OPTIONAL(AN_INTEGER(uint64_t, 0, OCI_ID_MAX))),
    FIELD("gid", gid, AN_OPTIONAL(AN_INTEGER(uint64_t, 0, OCI_ID_MAX))));
#undef THIS

#define THIS struct cdi_hook
static const struct schema hook_schema = STRUCT(
    REQUIRED("hookName", stage, A_WORD(stages)),
    REQUIRED("path", hook.path, &schema_string),
    FIELD("args", hook.args, &schema_strings),
    FIELD("env", hook.env, &schema_strings),
    FIELD("timeout", hook.timeout, AN_INTEGER(int32_t, 1, INT32_MAX)));
#undef THIS

#define THIS struct oci_mount
static const struct schema mount_schema = STRUCT(
    REQUIRED("hostPath", source, &schema_string),
    REQUIRED("containerPath", destination, &schema_string),
    FIELD("type", type, &schema_string),
    FIELD("options", options, &schema_strings));
#undef THIS

#define THIS struct cdi_edits
static const struct schema edits_schema = STRUCT(
    FIELD("env", env, &schema_strings),
    FIELD("deviceNodes", nodes, LIST_OF(&node_schema)),
    FIELD("hooks", hooks, LIST_OF(&hook_schema)),
    FIELD("mounts", mounts, LIST_OF(&mount_schema)),
    FIELD("additionalGids", additional_gids, LIST_OF(AN_INTEGER(uint32_t, 0, OCI_ID_MAX))));
#undef THIS

#define THIS struct cdi_device
static const struct schema device_schema = STRUCT(
    REQUIRED("name", name, &schema_string),
    FIELD("annotations", annotations, &schema_string_map),
    FIELD("containerEdits", edits, &edits_schema));
#undef THIS

#define THIS struct cdi_spec
static const struct schema spec_schema = STRUCT(
    REQUIRED("cdiVersion", version, &schema_string),
    REQUIRED("kind", kind, &schema_string),
    FIELD("annotations", annotations, &schema_string_map),
    REQUIRED("devices", devices, LIST_OF(&device_schema)),
    FIELD("containerEdits", edits, &edits_schema));
#undef THIS
// clang-format on

/* YAML writes a mode as 438, 0666 or 0o666. What is no number stays, for the decoder to refuse. */
static void read_as_number(struct json *value)
{
    const char *octal = text_after(value->text, "0o"), *digits = octal ?: value->text;
    char *end;
    unsigned long long number = strtoull(digits, &end, octal ? 8 : 0);

    if (*digits >= '0' && *digits <= '9' && !*end) {
        value->kind = JSON_NUMBER;
        value->text = arena_printf("%llu", number);
    }
}

static const struct schema *member_schema(const struct schema *schema, const char *name)
{
    const struct schema_field *field = schema->fields;

    while (field->name && !text_equal(field->name, name))
        field++;
    return field->schema;
}

/* Gives numbers their type. A member that we don't know would be an edit left out, unlike one in a
 * config, so it is refused. */
static int fit(const struct schema *schema, struct json *value)
{
    if (schema->kind == SCHEMA_OPTIONAL)
        schema = schema->inner;
    if (schema->kind == SCHEMA_INTEGER && value->kind == JSON_STRING)
        read_as_number(value);
    if (!(schema->kind == SCHEMA_LIST && value->kind == JSON_ARRAY) &&
        !(schema->kind == SCHEMA_STRUCT && value->kind == JSON_OBJECT))
        return 0;
    FOR_EACH(child, value->children) {
        const char *key = (*child)->key;
        const struct schema *inner = key ? member_schema(schema, key) : schema->inner;

        if (!inner && (*child)->kind != JSON_NULL)
            return error_new("\"%.64s\" is unknown, or not supported here: remove it", key);
        if (inner && fit(inner, *child) < 0)
            return -1;
    }
    return 0;
}

bool cdi_are_permissions(const char *text)
{
    return *text && !text[strspn(text, "rwm")];
}

static int validate_edits(const struct cdi_edits *edits)
{
    FOR_EACH(variable, edits->env)
        if (!strchr(*variable, '=') || **variable == '=')
            return error_new("env: \"%.64s\" is not NAME=VALUE", *variable);
    FOR_EACH(node, edits->nodes)
        if (!text_empty(node->permissions) && !text_equal(node->permissions, "none") &&
            !cdi_are_permissions(node->permissions))
            return error_new("deviceNodes: the permissions of %s must be some of rwm", node->path);
    FOR_EACH(hook, edits->hooks)
        if (*hook->hook.path != '/')
            return error_new("hooks: the path %s must be absolute", hook->hook.path);
    FOR_EACH(mount, edits->mounts)
        if (*mount->destination != '/' || (oci_mount_is_bind(mount) && *mount->source != '/'))
            return error_new("mounts: the paths of \"%s\" must be absolute", mount->destination);
    return 0;
}

int cdi_decode(struct json *document, struct cdi_spec *spec)
{
    *spec = (struct cdi_spec){0};
    if (fit(&spec_schema, document) < 0 || schema_decode(&spec_schema, document, spec) < 0)
        return -1;
    if (!text_after(spec->version, "0.") && !text_after(spec->version, "1."))
        return error_new("cdiVersion: \"%.64s\" is not supported: use 0.3.0 to 1.x", spec->version);
    FOR_EACH(device, spec->devices)
        if (validate_edits(&device->edits) < 0)
            return error_wrap("device %.64s", device->name);
    return validate_edits(&spec->edits);
}

void cdi_add_edits(struct cdi_edits *edits, const struct cdi_edits *more)
{
    FOR_EACH(variable, more->env)
        LIST_APPEND(edits->env, *variable);
    FOR_EACH(node, more->nodes)
        LIST_APPEND(edits->nodes, *node);
    FOR_EACH(hook, more->hooks)
        LIST_APPEND(edits->hooks, *hook);
    FOR_EACH(mount, more->mounts)
        LIST_APPEND(edits->mounts, *mount);
    FOR_EACH(gid, more->additional_gids)
        LIST_APPEND(edits->additional_gids, *gid);
}
