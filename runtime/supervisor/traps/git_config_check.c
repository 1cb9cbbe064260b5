#include "supervisor/traps/git_config_check.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/task.h"
#include "base/text.h"
#include "base/tree.h"
#include "linux/confine.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

enum { CONFIG_LIMIT = 256 << 10 };

/* What `git push -u`, `git remote add`, editors and the like write, as SECTION.KEY. */
static const char *const harmless[] = {"branch.remote",      "branch.pushremote", "branch.merge",
                                       "branch.description", "branch.*-base*",    "remote.url",
                                       "remote.pushurl",     "remote.fetch",      "remote.push",
                                       "remote.gh-resolved", "submodule.url",     "user.name",
                                       "user.email",         "user.signingkey",   "*.rebase",
                                       "push.default",       "pull.ff",           "color.*",
                                       "core.autocrlf",      "core.eol"};

struct line {
    const char *text;  /* with the lines that continue it */
    const char *entry; /* the same, trimmed, after its section's header */
    bool harmless;
};

typedef LIST(struct line) line_list;

static bool is_harmless(const char *header, const char *text)
{
    size_t length = strspn(text, NAME_LETTERS);
    const char *section = arena_copy(header + 1, strspn(header + 1, NAME_LETTERS));
    const char *name = arena_printf("%s.%.*s", section, (int)length, text);
    const char *value = text_trim(text + length);

    if (strchr(text, '\n') || text_ends_with(text, "\\"))
        return false;
    if (!*text || *text == '#' || *text == ';')
        return true;
    /* An extension can make git read another config. */
    if ((text_equal(value, "= true") || text_equal(value, "= false")) && length &&
        fnmatch("extensions.*", name, FNM_CASEFOLD) != 0)
        return true;
    FOR_EACH_IN_ARRAY(pattern, harmless)
        if (length && fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* A header that shares its line with a setting counts as a setting of the section before. */
static line_list parse(const char *config)
{
    const char *header = "[]";
    line_list lines = {0};

    for (const char *at = config, *end; *at; at = end + !!*end) {
        for (end = strchrnul(at, '\n'); *end && end > at && end[-1] == '\\';)
            end = strchrnul(end + 1, '\n');

        const char *text = arena_copy(at, (size_t)(end - at)), *trimmed = text_trim(text);
        bool is_header = *trimmed == '[' && text_equal(strpbrk(trimmed, "]\n"), "]");

        header = is_header ? trimmed : header;
        LIST_APPEND(lines, (struct line){text, arena_printf("%.200s%s", header, trimmed),
                                         is_header ||
                                             is_harmless(arena_printf("%.200s", header), trimmed)});
    }
    return lines;
}

struct check {
    int file, trusted;
    int mended; /* gets the new text, if it differs */
};

/* In a child, since no privileged process reads a workload's bytes. */
static int mend(void *context)
{
    static const struct confine_call calls[] = {CONFINE_ANY(read), CONFINE_ANY(write)};
    const struct check *check = context;
    size_t size;

    if (confine_process(calls, ARRAY_SIZE(calls)) < 0)
        return -1;

    const char *before = file_read_fd(check->trusted, CONFIG_LIMIT, NULL);
    const char *now = file_read_fd(check->file, CONFIG_LIMIT, &size);
    if (!before || (!now && error_number() != EFBIG))
        return -1;

    /* What is too long or no text is not the work of git. */
    int disabled = !now || strlen(now) != size;
    line_list old = parse(before), lines = parse(disabled ? before : now);
    string_list known = {0}, kept = {0};

    FOR_EACH(line, old)
        LIST_APPEND(known, line->entry);
    FOR_EACH(line, lines) {
        bool stays = line->harmless || text_listed(known, line->entry);

        disabled += !stays;
        LIST_APPEND(kept, stays ? line->text
                                : arena_printf("# agentsbx: %s #",
                                               text_join(text_split(line->text, "\n"), " ")));
    }
    if (!disabled)
        return 0;

    const char *text = arena_printf("%s\n", text_join(kept, "\n"));
    return fd_write_all(check->mended, text, strlen(text));
}

int git_config_check(int file, int trusted)
{
    struct stat status;
    struct task task;

    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return error_new("it is no longer a plain file");

    OWNED_FD int now = open(fd_path(file, NULL), O_RDONLY | O_CLOEXEC);
    OWNED_FD int before = open(fd_path(trusted, NULL), O_RDONLY | O_CLOEXEC);
    OWNED_FD int mended = memfd_create("config", MFD_CLOEXEC);
    if (now < 0 || before < 0 || mended < 0)
        return error_errno("read it");
    if (task_start(&task, mend, &(struct check){now, before, mended}) < 0 || task_finish(&task) < 0)
        return -1;
    if (lseek(mended, 0, SEEK_END) == 0)
        return 0;

    OWNED_FD int out = open(fd_path(file, NULL), O_WRONLY | O_TRUNC | O_CLOEXEC);
    return out < 0 || tree_copy_file(mended, out) < 0 ? error_errno("write it") : 1;
}
