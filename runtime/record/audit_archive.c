#include "record/audit_archive.h"

#include <fcntl.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "record/upkeep.h"

/* Each id may keep this part of the limit. If that is too much for all, the oldest entries go. */
enum { LEAST_SHARE_DIVISOR = 512 };

struct writer {
    const char *id;
    size_t index; /* in `sizes` */
};

struct archive {
    void *writers;
    size_list sizes; /* of each id's entries that are still to be read */
    uint64_t share, excess;
    FILE *output;
};

static int compare_ids(const void *left, const void *right)
{
    return strcmp(((const struct writer *)left)->id, ((const struct writer *)right)->id);
}

/* audit_entry puts the id before any text of the workload's, and an id needs no escapes. */
static uint64_t *size_of_writer(struct archive *archive, const char *line)
{
    const char *member = strstr(line, "\"id\":\"");
    char id[NAME_MAX + 1] = "";
    struct writer writer = {id, archive->sizes.count};

    if (member)
        sscanf(member, "\"id\":\"%255[^\"]", id);
    struct writer *const *known = tfind(&writer, &archive->writers, compare_ids);
    if (known)
        return &archive->sizes.items[(*known)->index];
    writer.id = arena_strdup(id);
    tsearch(arena_copy(&writer, sizeof(writer)), &archive->writers, compare_ids);
    LIST_APPEND(archive->sizes, 0);
    return &archive->sizes.items[writer.index];
}

static void count_line(struct archive *archive, const char *line, size_t size)
{
    *size_of_writer(archive, line) += size;
}

static void copy_line(struct archive *archive, const char *line, size_t size)
{
    uint64_t *unread = size_of_writer(archive, line);
    bool within_share = *unread <= archive->share;

    *unread -= size;
    if (within_share && archive->excess)
        archive->excess -= MIN(archive->excess, size);
    else if (within_share)
        fwrite(line, 1, size, archive->output);
}

static void each_line(struct archive *archive, const char *records,
                      void (*visit)(struct archive *, const char *line, size_t size))
{
    for (int number = 2; number >= 1; number--) {
        FILE *file = fopen(arena_printf("%s/audit.%d.jsonl", records, number), "re");
        size_t capacity = 0;
        char *line = NULL;

        for (ssize_t size; file && (size = getline(&line, &capacity, file)) > 0;)
            if (line[size - 1] == '\n')
                visit(archive, line, (size_t)size);
        free(line);
        if (file)
            fclose(file);
    }
}

static void keep_in_arena(void *writer)
{
    (void)writer;
}

int audit_archive(const char *records, uint64_t limit)
{
    const char *draft = arena_printf("%s/.audit.2.jsonl", records);
    struct archive archive = {0};
    uint64_t total = 0;

    each_line(&archive, records, count_line);
    if (archive.sizes.count == 0)
        return 0;
    archive.share = MAX(upkeep_fair_share(archive.sizes, limit), limit / LEAST_SHARE_DIVISOR);
    FOR_EACH(size, archive.sizes)
        total += MIN(*size, archive.share);
    archive.excess = total - MIN(total, limit);

    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || !(archive.output = fdopen(fd, "w")))
        return error_errno("write %s", draft);
    each_line(&archive, records, copy_line);
    tdestroy(archive.writers, keep_in_arena);
    bool failed = ferror(archive.output);
    if (fclose(archive.output) == 0 && !failed &&
        rename(draft, arena_printf("%s/audit.2.jsonl", records)) == 0)
        return 0;
    error_errno("write %s", draft);
    unlink(draft);
    return -1;
}
