/* An image's index, manifest and config, and the names that people give images. */
#include "base/image_users.h"
#include "base/safepath.h"
#include "base/text.h"
#include "conformance/fuzz/fuzz.h"
#include "policy/request.h"
#include "template/image/config.h"
#include "template/image/reference.h"

/* An id becomes a file name. */
static void check_id(const char *id)
{
    assert(strlen(id) == IMAGE_ID_LENGTH && !id[strspn(id, "0123456789abcdef")]);
}

static void check_config(const struct image_config *config)
{
    FOR_EACH(variable, config->env)
        assert(**variable != '=' && strchr(*variable, '='));
    assert(requests_remove(config->env).count == config->env.count);
    assert(!config->cwd || text_equal(config->cwd, path_clean(config->cwd)));
}

/* `images` lists a name, and `images rm` must take it back. */
static void check_reference(const struct image_reference *reference)
{
    struct image_reference again;

    if (reference->source != SOURCE_REGISTRY) {
        assert(*reference->path == '/');
        return;
    }
    assert(is_printable_ascii(reference->name) && *reference->name != '-');
    if (image_reference_parse(arena_printf("docker://%s", reference->name), &again) == 0)
        assert(text_equal(again.name, reference->name));
}

static void fuzz(UNUSED const uint8_t *bytes, size_t size, const char *text)
{
    const char *id = image_index_parse(text, size);
    struct image_reference reference;
    struct image_manifest manifest;
    struct image_config config;

    if (id)
        check_id(id);
    if (image_manifest_parse(text, size, &manifest) == 0)
        check_id(manifest.config_id);
    if (image_config_parse(text, size, &config) == 0)
        check_config(&config);
    if (image_reference_parse(text, &reference) == 0)
        check_reference(&reference);
}
