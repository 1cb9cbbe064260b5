/* E2B's Filesystem service, but for its watches. */
#include <poll.h>
#include <string.h>

#include "agent/serve/envd/routes.h"
#include "agent/serve/envd/terms.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"

/* A reply is built in memory, and the workload chooses how much there is to list. */
enum { LISTING_LIMIT = 100000, LISTING_BYTES = 32 << 20 };

/* As Go prints a mode, which is what E2B sends. */
static const char *permissions(mode_t mode)
{
    const char *type = S_ISDIR(mode)    ? "d"
                       : S_ISLNK(mode)  ? "L"
                       : S_ISFIFO(mode) ? "p"
                       : S_ISSOCK(mode) ? "S"
                       : S_ISCHR(mode)  ? "Dc"
                       : S_ISBLK(mode)  ? "D"
                                        : "-";
    char bits[] = "rwxrwxrwx";

    for (int i = 0; i < 9; i++)
        if (!(mode & (S_IRUSR >> i)))
            bits[i] = '-';
    return arena_printf("%s%s", type, bits);
}

struct json *filesystem_entry_json(const struct file_entry *entry)
{
    const char *slash = strrchr(entry->path, '/');
    struct json *info = message_with("name", json_string(slash && slash[1] ? slash + 1 : "/"));
    struct json *metadata = json_new(JSON_OBJECT);
    mode_t target = entry->target_mode;

    /* A link has the type of what it leads to, so that programs descend through it. */
    json_set(info, "type",
             json_string(S_ISDIR(target)   ? "FILE_TYPE_DIRECTORY"
                         : S_ISLNK(target) ? "FILE_TYPE_SYMLINK"
                                           : "FILE_TYPE_FILE"));
    json_set(info, "path", json_string(entry->path));
    json_set(info, "size", json_string(json_int(entry->size)->text));
    json_set(info, "mode", json_uint(target & ACCESSPERMS));
    json_set(info, "permissions", json_string(permissions(entry->mode)));
    json_set(info, "owner", json_string(entry->owner));
    json_set(info, "group", json_string(entry->group));
    json_set(info, "modifiedTime", json_string(clock_format(entry->modified, 9)));
    if (S_ISLNK(entry->mode))
        json_set(info, "symlinkTarget", json_string(entry->target));
    for (size_t i = 0; i < entry->metadata.count; i += 2)
        json_append(metadata, json_string(entry->metadata.items[i + 1]))->key =
            entry->metadata.items[i];
    if (metadata->children.count)
        json_set(info, "metadata", metadata);
    return info;
}

static int collect(struct rpc *rpc, struct guest_link *link, struct json *entries)
{
    struct envelope message;
    struct file_entry entry;

    for (size_t bytes = 0;;) {
        int more = rpc_await(rpc, link->from, POLLIN) < 0 ? -1 : guest_next(link, &message);

        if (more <= 0)
            return more;
        if (entries->children.count == LISTING_LIMIT || (bytes += message.size) > LISTING_BYTES)
            return error_as(EINVAL,
                            "the listing has more than %d entries or %d MiB: list a subfolder, or "
                            "less deeply",
                            LISTING_LIMIT, LISTING_BYTES >> 20);
        if (file_entry_parse(&message, &entry) < 0)
            return -1;
        if (entry.exists)
            json_append(entries, filesystem_entry_json(&entry));
    }
}

static int call_guest(struct rpc *rpc, string_list args, struct json *entries)
{
    struct guest_link link;

    if (terms_start_guest(&link, rpc->lease, rpc->user, args) < 0)
        return -1;

    int result = collect(rpc, &link, entries);
    guest_close(&link);
    return result;
}

static int reply_with_entry(struct rpc *rpc, string_list args, struct json *reply)
{
    struct json *entries = json_new(JSON_ARRAY);

    if (call_guest(rpc, args, entries) < 0)
        return -1;
    if (entries->children.count != 1)
        return error_new("the file call gave no entry");
    json_set(reply, "entry", entries->children.items[0]);
    return 0;
}

int filesystem_stat(struct rpc *rpc, struct json *reply)
{
    const char *path = "";

    if (message_text(rpc->message, "path", &path) < 0)
        return -1;
    if (reply_with_entry(rpc, WORDS("stat", path), reply) == 0)
        return 0;
    /* The SDKs' `exists` must say no to a path below a file. */
    return error_number() == ENOTDIR ? error_renumber(ENOENT) : -1;
}

int filesystem_list(struct rpc *rpc, struct json *reply)
{
    const char *path = "";
    uint64_t depth = 1;

    if (message_text(rpc->message, "path", &path) < 0 ||
        message_uint(rpc->message, "depth", UINT32_MAX, &depth) < 0)
        return -1;
    return call_guest(rpc, WORDS("list", path, json_uint(depth)->text),
                      json_set(reply, "entries", json_new(JSON_ARRAY)));
}

int filesystem_make_dir(struct rpc *rpc, struct json *reply)
{
    const char *path;

    return message_required(rpc->message, "path", &path) < 0
               ? -1
               : reply_with_entry(rpc, WORDS("mkdir", path), reply);
}

int filesystem_move(struct rpc *rpc, struct json *reply)
{
    const char *source, *destination;

    if (message_required(rpc->message, "source", &source) < 0 ||
        message_required(rpc->message, "destination", &destination) < 0)
        return -1;
    return reply_with_entry(rpc, WORDS("move", source, destination), reply);
}

int filesystem_remove(struct rpc *rpc, struct json *reply)
{
    const char *path;

    (void)reply;
    return message_required(rpc->message, "path", &path) < 0
               ? -1
               : call_guest(rpc, WORDS("remove", path), json_new(JSON_ARRAY));
}
