#include "template/image/image.h"

#include "base/error.h"
#include "base/image_users.h"
#include "template/image/pull.h"

int image_blame(const char *reference)
{
    return error_wrap("image %.200s", *reference ? reference : "\"\"");
}

static int hold(const struct runtime *runtime, const struct image_store *store, const char *id,
                struct image *image)
{
    struct image_record record;
    size_t size;

    image->digest = image_digest(id);
    image->root = image_store_path(store, id, IMAGE_ROOT);
    if (image_users_add(image->root, runtime->root) < 0 ||
        image_store_record(store, id, &record) < 0)
        return -1;

    const char *config = image_store_config(store, id, &size);
    return config ? image_config_parse(config, size, &image->config) : -1;
}

static int get(const struct runtime *runtime, const char *text, struct image *image)
{
    const struct pull_options options = {.limit = PULL_DEFAULT_LIMIT};
    struct image_reference reference;
    struct image_store store;

    if (image_reference_parse(text, &reference) < 0 || image_store_open(&store) < 0)
        return -1;
    for (;;) {
        const char *id = image_store_find_id(&store, text);

        image->name = id ? text : reference.name;
        if (!id && image_pull(runtime, &store, &reference, &options, &id) < 0)
            return -1;
        if (hold(runtime, &store, id, image) == 0)
            return 0;
        /* Otherwise `images rm` came between the two. */
        if (image_store_has(&store, id))
            return -1;
    }
}

int image_get(const struct runtime *runtime, const char *reference, struct image *image)
{
    return get(runtime, reference, image) < 0 ? image_blame(reference) : 0;
}

int image_command(const struct image *image, const char *entrypoint, string_list arguments,
                  string_list *command)
{
    string_list rest = arguments.count || entrypoint ? arguments : image->config.cmd;

    *command = (string_list){0};
    if (!entrypoint)
        FOR_EACH(word, image->config.entrypoint)
            LIST_APPEND(*command, *word);
    else if (*entrypoint)
        LIST_APPEND(*command, entrypoint);
    FOR_EACH(word, rest)
        LIST_APPEND(*command, *word);
    if (command->count)
        return 0;
    error_new("it has no command of its own: give one after --");
    return image_blame(image->name);
}
