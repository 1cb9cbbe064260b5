#include "template/image/pull.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/safepath.h"
#include "base/text.h"
#include "linux/host.h"
#include "template/image/config.h"
#include "template/image/download.h"
#include "template/image/platform.h"
#include "template/image/sandbox.h"
#include "template/image/tool.h"
#include "template/template.h"

/* In the sandbox's root, where its scripts start. */
#define DOWNLOAD "download"
#define LAYOUT "layout"
#define UNPACKED "unpacked"
#define ARCHIVE "archive"

/* umoci reads only OCI layouts, and no zstd. The host's signature policy has judged a download. */
#define CONVERT \
    "exec \"$0\" $platform --insecure-policy --tmpdir /tmp copy --quiet --remove-signatures " \
    "--dest-compress-format gzip --dest-compress-level 1 \"$1\" oci:/" LAYOUT ":image"
/* skopeo 1.9 garbles a gzipped archive. */
#define CONVERT_ARCHIVE \
    "if [ \"$(od -An -N2 -tx1 " SANDBOX_SOURCE ")\" = ' 1f 8b' ]; then\n" \
    "gzip -dc <" SANDBOX_SOURCE " >" ARCHIVE " || exit\n" \
    "else ln -s " SANDBOX_SOURCE " " ARCHIVE "; fi\n" CONVERT
/* An engine provides /etc/hosts and /etc/hostname, so images lack them. They go in as layers. */
#define UNPACK \
    "set -e; umask 022; image=\"$1 --image /" LAYOUT ":image\"\n" \
    "echo " TEMPLATE_HOSTNAME " >/hostname\n" \
    "printf '127.0.0.1 localhost\\n::1 localhost\\n127.0.1.1 " TEMPLATE_HOSTNAME "\\n' >/hosts\n" \
    "for file in /hostname /hosts; do \"$0\" insert $image $file /etc$file; done\n" \
    "\"$0\" --log=info raw unpack $image /" UNPACKED "\n" \
    "du -sxB1 /" UNPACKED " >/size"

struct pull {
    struct image_store *store;
    const struct image_reference *reference;
    const struct pull_options *options;
    struct staging staging;
    int proc, root;
    uint64_t room; /* what the current step may write */
    const char *stamp, *config;
    struct image_manifest manifest;
    size_t layers_begun;
};

/* A tenth of the free space is left for the machine's other work. */
static uint64_t measure_room(struct pull *pull)
{
    struct statvfs disk;

    pull->room = pull->options->limit;
    if (fstatvfs(pull->root, &disk) == 0)
        pull->room = MIN(pull->room, disk.f_bavail * disk.f_frsize / 10 * 9);
    return pull->room;
}

static int too_large(const struct pull *pull)
{
    if (pull->room < pull->options->limit)
        return error_new("it does not fit on the disk of %s: free some space there",
                         pull->store->path);
    return error_new("it is larger than %s: if you trust it, raise --max-size of `agentsbx images "
                     "pull`",
                     size_format(pull->room));
}

static int explain(const struct pull *pull, const char *step)
{
    const char *cause = arena_strdup(error_message());

    if (error_number() == EDQUOT || strstr(cause, "no space left on device"))
        return too_large(pull);
    return step ? error_new("%s: %s: check its name, or get a sound copy", step, cause) : -1;
}

static int convert_for_platform(const char *flags, void *context)
{
    struct pull *pull = context;
    const struct image_reference *reference = pull->reference;
    const char *tag = reference->tag ? arena_printf(":%s", reference->tag) : "";
    struct sandbox_job job = {"skopeo", CONVERT, "dir:/" DOWNLOAD, reference->path,
                              .limit = measure_room(pull)};

    if (reference->source == SOURCE_LAYOUT)
        job.argument = arena_printf("oci:" SANDBOX_SOURCE "%s", tag);
    if (reference->source == SOURCE_ARCHIVE) {
        job.argument = arena_printf("docker-archive:" ARCHIVE "%s", tag);
        job.script = CONVERT_ARCHIVE;
    }
    job.script = arena_printf("platform='%s'\n%s", flags, job.script);
    return sandbox_run(&pull->staging, &job);
}

static int convert(struct pull *pull)
{
    if (platform_try_each(convert_for_platform, pull) < 0)
        return explain(pull, "cannot read it");
    return staging_remove(&pull->staging, pull->reference->path ? SANDBOX_ROOT "/" ARCHIVE
                                                                : SANDBOX_ROOT "/" DOWNLOAD);
}

static const char *read_from_sandbox(const struct pull *pull, const char *path)
{
    return safepath_read(pull->proc, pull->root, path, IMAGE_JSON_LIMIT);
}

static const char *read_blob(const struct pull *pull, const char *id)
{
    return id ? read_from_sandbox(pull, arena_printf(LAYOUT "/blobs/sha256/%s", id)) : NULL;
}

/* Before any layer is unpacked, so that no layer can change what its image is taken for. */
static int identify(struct pull *pull)
{
    const char *index = read_from_sandbox(pull, LAYOUT "/index.json");
    const char *manifest = read_blob(pull, index ? image_index_parse(index, strlen(index)) : NULL);
    struct image_config config;

    if (!manifest || image_manifest_parse(manifest, strlen(manifest), &pull->manifest) < 0 ||
        !(pull->config = read_blob(pull, pull->manifest.config_id)))
        return explain(pull, "cannot read it");
    if (image_config_parse(pull->config, strlen(pull->config), &config) < 0)
        return -1;
    /* umoci checks each layer against the config, but misses absent ones. A part of an image could
     * otherwise take the id of the whole. */
    if (config.layer_count != pull->manifest.layer_sizes.count)
        return error_new("its config lists %zu layers and its manifest %zu: build it again",
                         config.layer_count, pull->manifest.layer_sizes.count);
    return 0;
}

/* umoci logs the start of each layer, which is the end of the one before. */
static int show_progress(const char *line, void *context)
{
    struct pull *pull = context;

    if (!line || !strstr(line, "unpack layer: ") ||
        pull->layers_begun == pull->manifest.layer_sizes.count) {
        progress_add(0);
        return 0;
    }
    if (pull->layers_begun)
        progress_add(pull->manifest.layer_sizes.items[pull->layers_begun - 1]);
    pull->layers_begun++;
    return 0;
}

static int unpack(struct pull *pull)
{
    const struct sandbox_job job = {"umoci",
                                    UNPACK,
                                    sandbox_has_one_user() ? "--rootless" : "",
                                    .limit = measure_room(pull),
                                    .watch = show_progress,
                                    .context = pull};
    uint64_t total = 0, bytes;

    FOR_EACH(size, pull->manifest.layer_sizes)
        total += *size;
    progress_begin("unpacking", total);
    if (sandbox_run(&pull->staging, &job) < 0)
        return explain(pull, "cannot unpack it");

    string_list words = text_split(read_from_sandbox(pull, "size") ?: "", "\t");
    if (!words.count || text_to_uint(words.items[0], UINT64_MAX, &bytes) < 0)
        return error_new("cannot measure its files");
    /* `disk` is sampled, and a quick image ends between two samples. */
    if (bytes > pull->room)
        return too_large(pull);
    /* So that the flush has no layers to write. */
    if (staging_remove(&pull->staging, SANDBOX_ROOT "/" LAYOUT) < 0)
        return -1;
    return image_store_commit(pull->store, &pull->staging, pull->manifest.config_id,
                              SANDBOX_ROOT "/" UNPACKED, pull->config, bytes);
}

static int fill(struct pull *pull)
{
    const char *download = path_under(pull->staging.path, SANDBOX_ROOT "/" DOWNLOAD);
    OWNED_FD int proc = pull->proc = host_open_proc();
    OWNED_FD int root = pull->root = dir_make(pull->staging.folder, SANDBOX_ROOT, S_IRWXU);
    OWNED_FD int temporary = root < 0 ? -1 : dir_make(root, "tmp", S_IRWXU);

    if (proc < 0 || temporary < 0)
        return -1;
    if (pull->reference->source == SOURCE_REGISTRY &&
        download_image(pull->reference->name, download, measure_room(pull), &pull->stamp) < 0)
        return explain(pull, NULL);
    progress_begin("checking", 0);
    if (convert(pull) < 0 || identify(pull) < 0)
        return -1;

    const char *id = pull->manifest.config_id;
    OWNED_FD int turn = image_store_take_turn(pull->store, id);
    if (turn < 0 || (!image_store_has(pull->store, id) && unpack(pull) < 0))
        return -1;
    return image_store_name(
        pull->store, (struct image_name){pull->reference->name, image_digest(id), pull->stamp});
}

/* 1 if the store has the image and it will do. Also takes a local source's stamp. */
static int find_current(struct pull *pull, const char **id)
{
    const struct image_name *stored = image_store_find(pull->store, pull->reference->name);
    bool refresh = pull->options->refresh;

    *id = stored ? image_digest_id(stored->digest) : NULL;
    if (pull->reference->source != SOURCE_REGISTRY)
        pull->stamp = image_reference_stamp(pull->reference);
    else if (stored && refresh)
        pull->stamp = download_stamp(pull->reference->name);
    else
        return stored != NULL;
    /* A source that has been deleted leaves its image usable. */
    if (!pull->stamp)
        return stored && !refresh && error_number() == ENOENT ? 1 : -1;
    return stored && text_equal(stored->stamp, pull->stamp);
}

int image_pull(const struct runtime *runtime, struct image_store *store,
               const struct image_reference *reference, const struct pull_options *options,
               const char **id)
{
    struct pull pull = {store, reference, .options = options};
    int found = options->refresh ? 0 : find_current(&pull, id);

    if (found)
        return MIN(found, 0);

    /* Whoever had the turn before may have pulled it. */
    OWNED_FD int turn = image_store_take_turn(store, reference->name);
    if (turn < 0 || image_store_reload(store) < 0)
        return -1;
    found = find_current(&pull, id);
    if (found)
        return MIN(found, 0);
    if (!tool_find("skopeo") || !tool_find("umoci") ||
        staging_begin(runtime, store->path, &pull.staging) < 0)
        return -1;

    int result = fill(&pull);
    progress_end();
    *id = pull.manifest.config_id;
    return staging_end(&pull.staging, result);
}
