/* The guest's verbs, but for those that move contents or watch. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/guest/guest.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

static int stat_entry(string_list operands)
{
    return entry_send(operands.items[0]);
}

static int make_folder(string_list operands)
{
    const char *path = operands.items[0];
    struct stat status;

    if (stat(path, &status) == 0) {
        errno = S_ISDIR(status.st_mode) ? EEXIST : ENOTDIR;
        return error_errno("%s", path);
    }
    if (guest_make_parents(path) < 0)
        return -1;
    return mkdir(path, 0777) < 0 ? error_errno("make %s", path) : entry_send(path);
}

static int move(string_list operands)
{
    const char *from = operands.items[0], *to = guest_path(operands.items[1]);
    struct stat status;

    if (lstat(from, &status) < 0)
        return error_errno("%s", from);
    if (!to || guest_make_parents(to) < 0)
        return -1;
    if (rename(from, to) < 0 && (errno != EXDEV || guest_move_across(from, to) < 0))
        return error_errno("move %s to %s", from, to);
    return entry_send(to);
}

static int remove_tree(string_list operands)
{
    if (text_equal(operands.items[0], "/")) {
        errno = EINVAL;
        return error_errno("remove /");
    }
    return dir_remove(AT_FDCWD, operands.items[0]);
}

/* Below the top, a folder that has gone or cannot be read is listed as empty. */
static int list_folder(const char *path, uint64_t depth, bool top)
{
    string_list names = {0};

    if (dir_list(AT_FDCWD, path, &names) < 0)
        return top || (error_number() != ENOENT && error_number() != EACCES) ? -1 : 0;
    FOR_EACH(name, names) {
        struct arena_block *mark = arena_mark();
        const char *child = guest_child(path, *name);
        struct stat status;

        if (entry_send(child) < 0 && error_number() != ENOENT)
            return -1;
        if (depth > 1 && lstat(child, &status) == 0 && S_ISDIR(status.st_mode) &&
            list_folder(child, depth - 1, false) < 0)
            return -1;
        arena_release(mark);
    }
    return 0;
}

static int list(string_list operands)
{
    uint64_t depth;

    return text_to_uint(operands.items[1], UINT32_MAX, &depth) < 0
               ? -1
               : list_folder(operands.items[0], depth, true);
}

static int describe_user(string_list operands)
{
    const struct passwd *user = guest_find_user(operands.items[0]);
    string_list fields = {0};
    struct stat home;

    LIST_APPEND(fields, arena_printf("%u", getuid()));
    LIST_APPEND(fields, guest_path("~") ?: "/");
    LIST_APPEND(fields, guest_path(".") ?: "/");
    if (user) {
        bool homeless = stat(user->pw_dir, &home) < 0 && errno == ENOENT;

        LIST_APPEND(fields, arena_printf("%u", user->pw_uid));
        LIST_APPEND(fields, arena_printf("%u", user->pw_gid));
        LIST_APPEND(fields, user->pw_name);
        LIST_APPEND(fields, homeless ? "/tmp" : user->pw_dir);
    }
    return envelope_send_fields(GUEST_OUTPUT_FD, GUEST_USER, fields);
}

static const struct verb {
    const char *name;
    size_t min_operands;
    bool takes_path; /* as its first operand */
    int (*run)(string_list operands);
} verbs[] = {
    {"stat", 1, true, stat_entry},     {"mkdir", 1, true, make_folder},
    {"move", 2, true, move},           {"remove", 1, true, remove_tree},
    {"list", 2, true, list},           {"read", 1, true, guest_read},
    {"write", 0, false, guest_write},  {"watch", 2, true, guest_watch},
    {"user", 1, false, describe_user},
};

static int run(const char *name, string_list operands)
{
    FOR_EACH_IN_ARRAY(verb, verbs) {
        if (!text_equal(verb->name, name) || operands.count < verb->min_operands)
            continue;
        if (verb->takes_path && !(operands.items[0] = guest_path(operands.items[0])))
            return -1;
        return verb->run(operands);
    }
    return error_new("no verb %s with %zu operands", name, operands.count);
}

int main(int argc, char **argv)
{
    string_list fields = {0};

    /* So that a write that fails is cleaned up and reported. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2)
        return 2;
    if (run(argv[1], (string_list){(const char **)argv + 2, (size_t)argc - 2, 0}) == 0)
        return envelope_send(GUEST_OUTPUT_FD, GUEST_DONE, NULL, 0) < 0;
    LIST_APPEND(fields, arena_printf("%d", error_number()));
    LIST_APPEND(fields, error_message());
    envelope_send_fields(GUEST_OUTPUT_FD, GUEST_ERROR, fields);
    return 1;
}
