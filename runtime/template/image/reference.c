#include "template/image/reference.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/safepath.h"
#include "base/text.h"

#define LAYOUT_PREFIX "oci:"
#define ARCHIVE_PREFIX "docker-archive:"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@[]"

enum { LONGEST_NAME = 512 };

/* A path that has gone keeps its name, so that its image can still be used and removed. */
static const char *absolute(const char *path)
{
    char *resolved = arena_alloc(PATH_MAX);

    if (realpath(path, resolved))
        return resolved;
    return path_clean(path_under(getcwd(resolved, PATH_MAX) ?: "/", path));
}

static int local(enum image_source source, const char *path, const char *tag,
                 struct image_reference *reference)
{
    if (!*path)
        return error_new("the path is missing: write " LAYOUT_PREFIX "DIR or " ARCHIVE_PREFIX
                         "FILE");
    path = absolute(path);
    tag = text_empty(tag) ? NULL : tag;

    const char *prefix = source == SOURCE_LAYOUT ? LAYOUT_PREFIX : tag ? ARCHIVE_PREFIX : "";
    *reference = (struct image_reference){
        source, arena_printf("%s%s%s%s", prefix, path, tag ? ":" : "", tag ?: ""), path, tag};
    return 0;
}

static int local_with_tag(enum image_source source, const char *text,
                          struct image_reference *reference)
{
    char *tag = arena_strdup(text);
    const char *path = strsep(&tag, ":");

    return local(source, path, tag, reference);
}

/* By its spelling alone, so that a file which happens to be called "python" changes nothing. */
static bool is_archive(const char *text)
{
    return *text == '/' || text_after(text, "./") || text_after(text, "../") ||
           text_ends_with(text, ".tar") || text_ends_with(text, ".tar.gz") ||
           text_ends_with(text, ".tgz");
}

static int remote(const char *text, struct image_reference *reference)
{
    if (!*text || *text == '-' || strlen(text) > LONGEST_NAME ||
        text[strspn(text, NAME_CHARACTERS)])
        return error_new("it is not an image's name: write NAME[:TAG], " LAYOUT_PREFIX
                         "DIR[:TAG] or ./FILE.tar");

    char *digest = arena_strdup(text), *name = strsep(&digest, "@");
    char *colon = strchr(strrchr(name, '/') ?: name, ':');
    /* As in Docker, a digest overrides a tag. */
    if (digest && colon)
        *colon = '\0';
    *reference = (struct image_reference){
        SOURCE_REGISTRY, .name = digest ? arena_printf("%s@%s", name, digest)
                                        : arena_printf("%s%s", name, colon ? "" : ":latest")};
    return 0;
}

int image_reference_parse(const char *text, struct image_reference *reference)
{
    if (text_after(text, LAYOUT_PREFIX))
        return local_with_tag(SOURCE_LAYOUT, text_after(text, LAYOUT_PREFIX), reference);
    if (text_after(text, ARCHIVE_PREFIX))
        return local_with_tag(SOURCE_ARCHIVE, text_after(text, ARCHIVE_PREFIX), reference);
    if (is_archive(text))
        return local(SOURCE_ARCHIVE, text, NULL, reference);
    return remote(text_after(text, "docker://") ?: text, reference);
}

const char *image_reference_stamp(const struct image_reference *reference)
{
    bool layout = reference->source == SOURCE_LAYOUT;
    /* A layout's other files are named by their contents, so they cannot change alone. */
    const char *path = layout ? path_under(reference->path, "index.json") : reference->path;
    struct stat status;

    if (stat(path, &status) < 0) {
        error_errno("open %s", path);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        error_new("%s is not a regular file: name the file that `docker save` wrote, or a layout "
                  "as " LAYOUT_PREFIX "DIR",
                  path);
        return NULL;
    }
    return arena_printf("%ju:%jd:%jd.%09ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}
