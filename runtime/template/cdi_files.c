#include "template/cdi_files.h"

#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/safepath.h"
#include "base/text.h"
#include "oci/yaml.h"

enum { FILE_LIMIT = 4 << 20 };

/* A device in a later folder hides one of that name in an earlier folder. */
static const char *const folders[] = {"/etc/cdi", "/var/run/cdi"};

struct spec_file {
    const char *folder, *path;
    struct cdi_spec spec;
    bool used;
};

struct catalogue {
    LIST(struct spec_file) files; /* of the kinds that were asked for */
    string_list faults;           /* of files whose kind cannot be told */
};

static struct json *parse_file(const char *path)
{
    struct stat status;
    size_t size;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_new("%s is not a regular file", path);
        return NULL;
    }
    const char *text = file_read(AT_FDCWD, path, FILE_LIMIT, &size);
    if (!text)
        return NULL;
    struct json *document =
        text_ends_with(path, ".json") ? json_parse(text, size, false) : yaml_parse(text, size);
    if (!document)
        error_wrap("%s", path);
    return document;
}

static bool is_wanted(string_list names, const char *kind)
{
    FOR_EACH(name, names)
        if (text_after(*name, arena_printf("%s=", kind)))
            return true;
    return false;
}

static int read_file(struct catalogue *catalogue, string_list names, struct spec_file file)
{
    struct json *document = parse_file(file.path);
    const struct json *kind = json_get(document, "kind");

    if (!kind || kind->kind != JSON_STRING) {
        LIST_APPEND(catalogue->faults, document ? arena_printf("%s: kind is missing", file.path)
                                                : arena_strdup(error_message()));
        return 0;
    }
    if (!is_wanted(names, kind->text))
        return 0;
    if (cdi_decode(document, &file.spec) < 0)
        return error_wrap("%s", file.path);
    LIST_APPEND(catalogue->files, file);
    return 0;
}

static int read_folders(struct catalogue *catalogue, string_list names)
{
    FOR_EACH_IN_ARRAY(folder, folders) {
        string_list entries = {0};

        if (dir_list(AT_FDCWD, *folder, &entries) < 0 && error_number() != ENOENT)
            return -1;
        FOR_EACH(entry, entries) {
            const struct spec_file file = {*folder, .path = path_under(*folder, *entry)};

            if ((text_ends_with(*entry, ".json") || text_ends_with(*entry, ".yaml")) &&
                read_file(catalogue, names, file) < 0)
                return -1;
        }
    }
    return 0;
}

static int explain_missing(const struct catalogue *catalogue, string_list known)
{
    if (catalogue->faults.count)
        return error_new("not found, and a spec file is unreadable: %s",
                         catalogue->faults.items[0]);
    if (known.count)
        return error_new("there is no such device: choose from %.600s", text_join(known, ", "));
    return error_new("no .json or .yaml file in /etc/cdi or /var/run/cdi has that kind: write one "
                     "with the vendor's tool, such as `nvidia-ctk cdi generate`");
}

static int add_device(struct catalogue *catalogue, const char *name, struct cdi_edits *edits)
{
    struct spec_file *home = NULL, *rival = NULL;
    const struct cdi_device *found = NULL;
    string_list known = {0};

    FOR_EACH(file, catalogue->files)
        FOR_EACH(device, file->spec.devices) {
            LIST_APPEND(known, arena_printf("%s=%s", file->spec.kind, device->name));
            if (!text_equal(known.items[known.count - 1], name))
                continue;
            rival = home && home->folder == file->folder ? home : NULL;
            home = file;
            found = device;
        }
    if (!found)
        return explain_missing(catalogue, known);
    if (rival)
        return error_new("it is in both %s and %s: remove one", rival->path, home->path);
    if (!home->used)
        cdi_add_edits(edits, &home->spec.edits);
    home->used = true;
    cdi_add_edits(edits, &found->edits);
    return 0;
}

int cdi_files_resolve(string_list names, struct cdi_edits *edits)
{
    struct catalogue catalogue = {0};

    if (read_folders(&catalogue, names) < 0)
        return error_wrap("--device");
    FOR_EACH(name, names)
        if (add_device(&catalogue, *name, edits) < 0)
            return error_wrap("--device %s", *name);
    FOR_EACH(fault, catalogue.faults)
        log_warning("skipped a CDI spec file: %s", *fault);
    return 0;
}
