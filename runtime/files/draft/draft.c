/* A draft's beginning and end, and the list of them. */
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/tree.h"
#include "files/draft/apply.h"

static const char *made_here;

static const char *source_of(const struct oci_config *config, const char *destination)
{
    const char *source = NULL;

    FOR_EACH(mount, config->mounts)
        if (oci_mount_is_bind(mount) && text_equal(mount->destination, destination))
            source = mount->source;
    return source;
}

/* A persistent sandbox leaves its other volumes beside the draft when it is deleted. */
static int remove_other_volumes(const struct draft *draft)
{
    string_list names;
    struct stat status;

    if (dir_list(draft->top, ".", &names) < 0)
        return -1;
    FOR_EACH(name, names)
        if (!text_after(*name, VOLUME_DRAFT_FILES) && fstatat(draft->top, *name, &status, 0) == 0 &&
            S_ISDIR(status.st_mode) && tree_remove(draft->top, *name) < 0)
            return -1;
    return 0;
}

static int reuse(struct draft *draft, enum draft_start start, const char *workspace)
{
    if (start == DRAFT_NEW || !text_equal(draft->workspace, workspace))
        return error_new("there is a draft %s of %s already: apply or discard it, or use another "
                         "name",
                         draft->id, draft->workspace);
    if (draft_open_workspace(draft) < 0 || apply_recover(draft) < 0)
        return -1;
    if (start == DRAFT_REPLACE)
        return 0;
    if (draft_mount(draft) < 0)
        return -1;
    if (draft_in_use(draft))
        return error_new("another sandbox has draft %s: delete it, or use another name", draft->id);
    log_warning("continuing draft %s, begun at %s: `agentsbx discard %s` starts afresh", draft->id,
                clock_format(draft->since, 0), draft->id);
    return remove_other_volumes(draft);
}

int draft_prepare(const char *id, const struct oci_config *config, enum draft_start start,
                  struct volume_request *request)
{
    string_list drafted = request->drafted;
    int64_t since = clock_wall();
    struct stat status;

    if (!drafted.count)
        return 0;

    const char *workspace = source_of(config, drafted.items[0]);
    if (!workspace || stat(workspace, &status) < 0)
        return error_new("a draft needs a workspace: add --workspace DIR");
    if (request->draft_since && text_to_int(request->draft_since, 0, INT64_MAX, &since) < 0)
        return error_wrap("draftSince");

    OWNED_DRAFT struct draft draft;
    bool is_new = draft_open(id, &draft) < 0;
    /* That folder is this sandbox's own by now. */
    if (text_equal(draft.sandbox, request->lasting))
        draft.sandbox = NULL;
    if (is_new ? error_number() != ENOENT : reuse(&draft, start, workspace) < 0)
        return -1;
    if (!draft.path)
        return error_new("there is no folder to keep drafts in: set HOME or XDG_DATA_HOME");
    draft.workspace = workspace;
    draft.mount_point = drafted.items[0];
    draft.git_folder = drafted.count > 1 ? source_of(config, drafted.items[1]) : NULL;
    draft.sandbox = request->lasting;
    draft.owner = status.st_uid;
    draft.since = is_new ? since : MIN(since, draft.since);
    request->draft = draft.path;
    request->draft_since = arena_printf("%jd", (intmax_t)draft.since);
    made_here = is_new ? id : NULL;
    if ((is_new ? draft_create(&draft) : draft_save(&draft)) == 0)
        return 0;
    draft_abandon();
    return -1;
}

void draft_abandon(void)
{
    struct error cause = error_save();

    if (made_here)
        draft_remove(made_here);
    made_here = NULL;
    error_restore(&cause);
}

void draft_announce(const char *id)
{
    dprintf(STDERR_FILENO,
            "agentsbx: the changes are in a draft: `agentsbx diff %s`, then `apply` or `discard`\n",
            id);
}

int draft_discard(const char *id)
{
    OWNED_DRAFT struct draft draft;
    bool readable = draft_open(id, &draft) == 0;

    /* A `try` that was killed early leaves the folder, with no files in it. */
    if (draft.dir < 0 && draft.path && access(draft.path, F_OK) == 0)
        return draft_remove(id);
    if (draft.applied < 0)
        return -1;
    if (draft_mount(&draft) == 0 && draft_in_use(&draft))
        return error_new("a sandbox still has draft %s: `agentsbx delete --force %s` first", id,
                         id);
    if (readable && draft_open_workspace(&draft) == 0 && apply_recover(&draft) < 0)
        return -1;
    return draft_remove(id);
}

/* One that cannot be read is listed too, so that it can be discarded. */
static void describe(const char *id, struct json *all)
{
    OWNED_DRAFT struct draft draft;
    int result = draft_open(id, &draft);

    if (result < 0 ? error_number() == ENOENT : apply_remove_if_spent(&draft))
        return;

    struct json *row = json_append(all, json_new(JSON_OBJECT));
    json_set(row, "id", json_string(id));
    if (result < 0) {
        json_set(row, "workspace", json_string("unusable"));
        json_set(row, "error", json_string(arena_strdup(error_message())));
        return;
    }
    json_set(row, "workspace", json_string(draft.workspace));
    json_set(row, "created", json_string(clock_format(draft.since, 3)));
}

struct json *draft_list(void)
{
    struct json *all = json_new(JSON_ARRAY);
    string_list ids;

    if (draft_ids(&ids) < 0)
        return NULL;
    FOR_EACH(id, ids)
        describe(*id, all);
    return all;
}
