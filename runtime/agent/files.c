#include "agent/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/command.h"
#include "agent/sandbox.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

/* Each script exits with an errno for the cases that callers tell apart. The shell itself exits
 * with 1 or 2, so those two mean nothing, and ENOENT is spelled 102. */
enum { ERRNO_BASE = 100 };

/* The path is in hexadecimal, since redaction would overwrite one that looks like a secret. */
static const char resolve_script[] = "[ -e \"$1\" ] || exit 102; [ ! -d \"$1\" ] || exit 121;"
                                     "[ -f \"$1\" ] || exit 122; [ -r \"$1\" ] || exit 113;"
                                     "readlink -f -- \"$1\" | od -An -v -tx1";
static const char write_script[] =
    "[ ! -d \"$1\" ] || exit 121; [ ! -e \"$1\" ] || [ -w \"$1\" ] || exit 113;"
    "case $1 in ?*/*) [ -d \"${1%/*}\" ] || mkdir -p -- \"${1%/*}\" || exit;; esac;"
    "exec cat >\"$1\"";

static const char *run_script(const char *id, const char *user, const char *script,
                              const char *path, int input)
{
    const struct sandbox_command command = {WORDS("sh", "-c", script, "sh", path), .user = user};
    const struct json *result = command_run(id, &command, input);
    int64_t code;
    size_t size;

    if (!result || text_to_int(json_get(result, "exitCode")->text, 0, 255, &code) < 0)
        return NULL;
    if (code == 0)
        return command_output(result, "stdout", &size);

    const char *said = text_trim(command_output(result, "stderr", &size));
    FOR_EACH(notice, json_get(result, "notices")->children)
        said = arena_printf("%s%s%s", said, *said ? "; " : "", (*notice)->text);
    errno = (int)code - ERRNO_BASE;
    if (errno == EINVAL)
        error_record(EINVAL, "%s is not a plain file", path);
    else if (errno == ENOENT || errno == EISDIR || errno == EACCES)
        error_errno("%s", path);
    else
        error_record(strcasestr(said, "permission denied") ? EACCES : 0, "%s: %s", path,
                     *said ? said : "the command was killed");
    return NULL;
}

static const char *real_path(const char *id, const char *user, const char *path)
{
    const char *digits = run_script(id, user, resolve_script, path, -1);

    if (!digits)
        return NULL;

    string_list bytes = text_split(digits, " \n");
    char *real = arena_alloc(bytes.count + 1);
    /* The last is readlink's line feed. */
    for (size_t i = 0; i + 1 < bytes.count; i++)
        real[i] = (char)strtoul(bytes.items[i], NULL, 16);
    if (*real == '/')
        return real;
    error_new("cannot resolve %s: the sandbox needs readlink and od", path);
    return NULL;
}

static int open_copy(const char *id, const char *real, const char *copy, uint64_t limit)
{
    struct stat status;

    if (!call_text(WORDS("cp", arena_printf("--max-size=%" PRIu64, limit), "--max-files=1", "--",
                         arena_printf("%s:%s", id, real), copy))) {
        if (strstr(error_message(), "raise --max-size"))
            error_record(EFBIG, "%s is over the limit of %" PRIu64 " bytes", real, limit);
        else if (strstr(error_message(), copy))
            error_new("copy %s%s", real, strstr(error_message(), copy) + strlen(copy));
        return -1;
    }
    /* The workload may have put something else there since the script looked. */
    if (lstat(copy, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new("%s is not a plain file", real);

    int file = chmod(copy, 0400) < 0 ? -1 : open(copy, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    return file < 0 ? error_errno("open the copy of %s", real) : file;
}

int sandbox_file_open(const char *id, const char *user, const char *path, uint64_t limit)
{
    const char *real = real_path(id, user, path), *folder = real ? sandbox_folder(id) : NULL;

    if (!folder)
        return -1;

    const char *copy = arena_printf("%s/copy-%08x%08x", folder, arc4random(), arc4random());
    int file = open_copy(id, real, copy, limit);
    const struct error error = error_save();
    dir_remove(AT_FDCWD, copy);
    error_restore(&error);
    return file;
}

int sandbox_file_write(const char *id, const char *user, const char *path, int input)
{
    return run_script(id, user, write_script, path, input) ? 0 : -1;
}
