/* The verb `watch`: inotify, with the names that E2B gives its events. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/guest/guest.h"
#include "base/arena.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"

static const struct {
    uint32_t mask;
    const char *name;
} events[] = {
    {IN_CREATE | IN_MOVED_TO, "CREATE"},
    {IN_MODIFY, "WRITE"},
    {IN_DELETE | IN_DELETE_SELF, "REMOVE"},
    {IN_MOVED_FROM | IN_MOVE_SELF, "RENAME"},
    {IN_ATTRIB, "CHMOD"},
};

struct watch {
    int inotify;
    const char *top;
    bool recursive;
    /* Each watched folder's path below `top`, by its watch descriptor. Not in the arena, which is
     * released after each event. */
    char **folders;
    size_t count;
};

static const char *name_below(const char *folder, const char *name)
{
    return *folder && *name ? guest_child(folder, name) : *name ? name : folder;
}

static int report(const struct watch *watch, const char *event, const char *name)
{
    string_list fields;

    /* A file that has gone is reported all the same. */
    entry_describe(*name ? guest_child(watch->top, name) : watch->top, &fields);
    if (text_equal(event, "REMOVE") || text_equal(event, "RENAME"))
        fields.count = ENTRY_MODE;
    fields.items[ENTRY_EVENT] = event;
    fields.items[ENTRY_NAME] = *name ? name : ".";
    return envelope_send_fields(GUEST_OUTPUT_FD, GUEST_ENTRY, fields);
}

static void set_folder(struct watch *watch, size_t descriptor, const char *name)
{
    if (descriptor >= watch->count) {
        size_t count = descriptor * 2 + 1;

        watch->folders = reallocarray(watch->folders, count, sizeof(*watch->folders));
        if (!watch->folders)
            abort();
        memset(watch->folders + watch->count, 0, (count - watch->count) * sizeof(*watch->folders));
        watch->count = count;
    }
    free(watch->folders[descriptor]);
    watch->folders[descriptor] = name ? strdup(name) : NULL;
}

/* With `announce`, what the folder already holds is reported: it may have been made before the
 * watch began. */
static int add_folder(struct watch *watch, const char *name, bool announce)
{
    const char *path = *name ? guest_child(watch->top, name) : watch->top;
    uint32_t mask = IN_ONLYDIR | IN_EXCL_UNLINK | (*name ? IN_DONT_FOLLOW : 0);
    string_list children = {0};

    FOR_EACH_IN_ARRAY(event, events)
        mask |= event->mask;

    int descriptor = inotify_add_watch(watch->inotify, path, mask);
    if (descriptor < 0 && *name && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return 0;
    if (descriptor < 0)
        return error_errno("watch %s", path);
    set_folder(watch, (size_t)descriptor, name);
    if (!watch->recursive || dir_list(AT_FDCWD, path, &children) < 0)
        return 0;
    FOR_EACH(child, children) {
        struct arena_block *mark = arena_mark();

        if ((announce && report(watch, "CREATE", name_below(name, *child)) < 0) ||
            add_folder(watch, name_below(name, *child), announce) < 0)
            return -1;
        arena_release(mark);
    }
    return 0;
}

static void forget_tree(struct watch *watch, const char *name)
{
    const char *prefix = guest_child(name, "");

    for (size_t i = 0; i < watch->count; i++)
        if (watch->folders[i] &&
            (text_equal(watch->folders[i], name) || text_after(watch->folders[i], prefix))) {
            inotify_rm_watch(watch->inotify, (int)i);
            set_folder(watch, i, NULL);
        }
}

static int handle(struct watch *watch, const struct inotify_event *change)
{
    if (change->mask & IN_Q_OVERFLOW)
        return error_new("events in %s came faster than they were read: watch it again",
                         watch->top);
    if ((size_t)change->wd >= watch->count || !watch->folders[change->wd])
        return 0;

    const char *folder = arena_strdup(watch->folders[change->wd]);
    const char *name = name_below(folder, change->len ? change->name : "");
    if (change->mask & IN_IGNORED)
        set_folder(watch, (size_t)change->wd, NULL);
    /* What happens to a subfolder itself is reported by its parent. */
    if (*folder && !change->len)
        return 0;
    FOR_EACH_IN_ARRAY(event, events)
        if (change->mask & event->mask && report(watch, event->name, name) < 0)
            return -1;
    if (!watch->recursive || !(change->mask & IN_ISDIR))
        return 0;
    if (change->mask & IN_MOVED_FROM)
        forget_tree(watch, name);
    return change->mask & (IN_CREATE | IN_MOVED_TO)
               ? add_folder(watch, name, change->mask & IN_CREATE)
               : 0;
}

int guest_watch(string_list operands)
{
    static char changes[16 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
    static struct watch watch;

    watch = (struct watch){.inotify = inotify_init1(IN_CLOEXEC),
                           .top = operands.items[0],
                           .recursive = text_equal(operands.items[1], "true")};
    if (watch.inotify < 0)
        return error_errno("start a watch (see fs.inotify.max_user_instances)");
    if (add_folder(&watch, "", false) < 0 ||
        envelope_send(GUEST_OUTPUT_FD, GUEST_BEGIN, NULL, 0) < 0)
        return -1;

    struct pollfd watched[] = {{GUEST_INPUT_FD, POLLIN, 0}, {watch.inotify, POLLIN, 0}};
    while (poll(watched, ARRAY_SIZE(watched), -1) > 0 && !watched[0].revents) {
        ssize_t size = read(watch.inotify, changes, sizeof(changes));

        if (size < 0)
            return error_errno("read the watch");
        for (size_t at = 0; at < (size_t)size;) {
            const struct inotify_event *change = (const void *)(changes + at);
            struct arena_block *mark = arena_mark();

            if (handle(&watch, change) < 0)
                return -1;
            at += sizeof(*change) + change->len;
            arena_release(mark);
        }
    }
    return 0;
}
