#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/flags.h"
#include "cli/table.h"
#include "policy/message.h"
#include "template/image/image.h"
#include "template/image/pull.h"

#define USAGE "[list | pull REF... | rm REF... | prune]"

static const char *format, *max_size;
static bool quiet, force;

static const struct flag flags[] = {
    {"format", 'f', .text = &format, .value_name = "FORMAT", .help = "table or json"},
    {"quiet", 'q', .on = &quiet, .help = "list only the ids"},
    {"max-size", .text = &max_size, .value_name = "SIZE",
     .help = "with pull: refuse a larger image (default 64GiB)"},
    {"force", .on = &force, .help = "with rm: even an image in use, which breaks what uses it"},
    {0},
};

static const struct pair columns[] = {
    {"name", "NAME"}, {"shortId", "ID"}, {"bytes", "BYTES"}, {"pulled", "PULLED"}};

/* One that cannot be read is listed too, so that it can be removed. */
static void describe(const struct image_store *store, const char *id, const char *name,
                     struct json *all)
{
    struct json *row = json_append(all, json_new(JSON_OBJECT));
    struct image_record record;

    if (name)
        json_set(row, "name", json_string(name));
    json_set(row, "id", json_string(image_digest(id)));
    json_set(row, "shortId", json_string(arena_copy(id, IMAGE_SHORT_ID_LENGTH)));
    if (image_store_record(store, id, &record) < 0) {
        json_set(row, "error", json_string(arena_strdup(error_message())));
        return;
    }
    json_set(row, "bytes", json_uint(record.bytes));
    json_set(row, "pulled", json_string(record.pulled));
}

static int list(const struct image_store *store)
{
    struct json *all = json_new(JSON_ARRAY);
    string_list ids;
    bool json;

    if (flags_want_json(format, &json) < 0 || image_store_list(store, &ids) < 0)
        return -1;
    FOR_EACH(id, ids) {
        string_list names = image_store_names_of(store, *id);

        if (quiet)
            printf("%.*s\n", IMAGE_SHORT_ID_LENGTH, *id);
        FOR_EACH(name, names)
            describe(store, *id, *name, all);
        if (!names.count)
            describe(store, *id, NULL, all);
    }
    if (!quiet && json)
        fputs(json_format(all, false), stdout);
    else if (!quiet)
        table_print(all, columns, ARRAY_SIZE(columns));
    return 0;
}

static int pull(const struct runtime *runtime, struct image_store *store, const char *text)
{
    struct pull_options options = {PULL_DEFAULT_LIMIT, .refresh = true};
    struct image_reference reference;
    const char *id;

    if (max_size && (!size_parse(folded(max_size), &options.limit) || options.limit < MIB ||
                     options.limit > 1024 * TIB))
        return error_new("--max-size takes a size from 1MiB up, such as 100GiB");
    if (image_reference_parse(text, &reference) < 0 ||
        image_pull(runtime, store, &reference, &options, &id) < 0)
        return -1;
    puts(image_digest(id));
    fflush(stdout);
    return 0;
}

/* As in Docker, an image goes with its last name. */
static int remove_one(const struct runtime *runtime, struct image_store *store, const char *text)
{
    const char *id = image_store_find_id(store, text);
    struct image_reference reference;

    if (id)
        return image_store_remove(runtime, store, id, force);
    if (image_reference_parse(text, &reference) < 0)
        return -1;

    const struct image_name *entry = image_store_find(store, reference.name);
    if (!entry)
        return error_new("it is not in the store: `agentsbx images` lists what is");
    id = image_digest_id(entry->digest);
    if (image_store_names_of(store, id).count > 1)
        return image_store_name(store, (struct image_name){.name = reference.name});
    return image_store_remove(runtime, store, id, force);
}

static int prune(const struct runtime *runtime, struct image_store *store)
{
    string_list ids;

    if (image_store_list(store, &ids) < 0)
        return -1;
    FOR_EACH(id, ids) {
        if (image_store_names_of(store, *id).count)
            continue;
        if (image_store_remove(runtime, store, *id, false) == 0)
            puts(image_digest(*id));
        else if (error_number() != EBUSY)
            return image_blame(*id);
    }
    return 0;
}

static int run(const struct runtime *runtime, string_list arguments)
{
    const char *verb = arguments.count ? arguments.items[0] : "list";
    bool pulls = text_equal(verb, "pull"), removes = text_equal(verb, "rm");
    bool takes_nothing = text_equal(verb, "list") || text_equal(verb, "prune");
    struct image_store store;

    if (arguments.count > 1 ? !pulls && !removes : !takes_nothing)
        return error_new("use `agentsbx images " USAGE "`");
    if (image_store_open(&store) < 0)
        return -1;
    if (takes_nothing)
        return text_equal(verb, "list") ? list(&store) : prune(runtime, &store);
    for (size_t i = 1; i < arguments.count; i++)
        if ((pulls ? pull : remove_one)(runtime, &store, arguments.items[i]) < 0)
            return image_blame(arguments.items[i]);
    return 0;
}

const struct command command_images = {
    .name = "images",
    .usage = USAGE,
    .summary = "list, pull or remove the images of `try --image`",
    .flags = flags,
    .max_arguments = ANY_NUMBER,
    .run = run,
};
