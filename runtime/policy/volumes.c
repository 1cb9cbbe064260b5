#include "policy/volumes.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

static const struct word kinds[] = {{"scratch", VOLUME_SCRATCH}, {"root", VOLUME_ROOT},
                                    {"frame", VOLUME_FRAME},     {"overlay", VOLUME_OVERLAY},
                                    {"draft", VOLUME_DRAFT},     {0}};
static const struct word backings[] = {
    {"tmpfs", BACKING_TMPFS}, {"ext4", BACKING_EXT4}, {"folder", BACKING_FOLDER}, {0}};

#define THIS struct volume
const struct schema volume_schema = STRUCT(
    REQUIRED("kind", kind, A_WORD(kinds)), REQUIRED("name", name, &schema_string),
    REQUIRED("mountPoint", mount_point, &schema_string), FIELD("lower", lower, &schema_string),
    FIELD("lasting", lasting, &schema_bool), REQUIRED("backing", backing, A_WORD(backings)),
    REQUIRED("size", size, &schema_uint64), FIELD("store", store, &schema_string));
#undef THIS

#define THIS struct volume_request
const struct schema volume_request_schema =
    STRUCT(FIELD("writableTmp", writable_tmp, &schema_bool),
           FIELD("privateRoot", private_root, &schema_bool),
           FIELD("ephemeralRoot", ephemeral_root, &schema_bool),
           FIELD("overlays", overlays, &schema_strings), FIELD("drafted", drafted, &schema_strings),
           FIELD("draft", draft, &schema_string), FIELD("draftSince", draft_since, &schema_string),
           FIELD("lasting", lasting, &schema_string));
#undef THIS

static void add(volume_list *volumes, enum volume_kind kind, const char *name,
                const char *mount_point, const char *lower)
{
    LIST_APPEND(
        *volumes,
        (struct volume){.kind = kind, .name = name, .mount_point = mount_point, .lower = lower});
}

static void add_over_bind(volume_list *volumes, enum volume_kind kind, const char *name,
                          const struct oci_config *config, const char *destination)
{
    const char *source = NULL;

    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && text_equal(mount->destination, destination))
            source = mount->source;
    if (source)
        add(volumes, kind, name, destination, source);
}

/* Named after the mount point, which stays the same from one start to the next. */
static const char *overlay_name(const char *destination)
{
    return arena_printf("overlay-%s", text_join(text_split(destination, "/"), "%"));
}

volume_list volumes_plan(const struct policy *policy, const struct oci_config *config,
                         const struct volume_request *request)
{
    bool off = policy->level == LEVEL_OFF, by_policy = !off && !policy->pause;
    bool ephemeral = (by_policy && policy->root == ROOT_EPHEMERAL) ||
                     (request->ephemeral_root && !config->root.readonly);
    volume_list volumes = {0};

    if (ephemeral)
        add(&volumes, VOLUME_ROOT, "root", "/", config->root.path);
    if ((by_policy && policy->root == ROOT_READONLY) ||
        (request->writable_tmp && config->root.readonly))
        add(&volumes, VOLUME_SCRATCH, "scratch", "/tmp", NULL);
    for (size_t i = 0; ephemeral && i < request->overlays.count; i++)
        add_over_bind(&volumes, VOLUME_OVERLAY, overlay_name(request->overlays.items[i]), config,
                      request->overlays.items[i]);
    for (size_t i = 0; request->draft && i < request->drafted.count; i++)
        add_over_bind(&volumes, VOLUME_DRAFT, i ? VOLUME_DRAFT_GIT : VOLUME_DRAFT_FILES, config,
                      request->drafted.items[i]);
    if (!ephemeral && request->private_root && config->root.readonly)
        add(&volumes, VOLUME_FRAME, "frame", "/", config->root.path);

    /* A full tmpfs and its inodes must leave the processes a good part of `memory`. */
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    bool fits_memory = off || policy->disk <= MIN(policy->memory, installed) / 2 ||
                       (policy->disk == POLICY_NONE && policy->memory == POLICY_NONE);
    FOR_EACH(volume, volumes) {
        volume->lasting = request->lasting || volume->kind == VOLUME_DRAFT;
        volume->store = request->draft ?: request->lasting;
        volume->on_disk = !fits_memory || volume->store;
        volume->size = off ? POLICY_NONE : policy->disk;
    }
    return volumes;
}
