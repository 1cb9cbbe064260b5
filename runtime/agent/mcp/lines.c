#include "agent/mcp/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum { READ_SIZE = 64 << 10 };

static const char id_member[] = "\"id\":";

static void keep(struct id_scanner *scanner, char byte)
{
    if (scanner->size < sizeof(scanner->member) - 1)
        scanner->member[scanner->size++] = byte;
}

static void end_member(struct id_scanner *scanner)
{
    scanner->member[scanner->size] = '\0';
    scanner->done =
        scanner->size < sizeof(scanner->member) - 1 && text_after(scanner->member, id_member);
    scanner->size = 0;
}

static void scan_byte(struct id_scanner *scanner, char byte)
{
    if (scanner->in_string) {
        scanner->in_string = scanner->escaped || byte != '"';
        scanner->escaped = !scanner->escaped && byte == '\\';
        keep(scanner, byte);
    } else if (scanner->depth == 1 && (byte == ',' || byte == '}')) {
        end_member(scanner);
    } else if (byte == '{' || byte == '[') {
        scanner->depth++;
    } else if (byte == '}' || byte == ']') {
        scanner->depth -= scanner->depth > 0;
    } else if (byte != ' ' && byte != '\t' && byte != '\r') {
        scanner->in_string = byte == '"';
        keep(scanner, byte);
    }
}

void id_scan(struct id_scanner *scanner, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size && !scanner->done; at++)
        scan_byte(scanner, bytes[at]);
}

const char *id_found(const struct id_scanner *scanner)
{
    return scanner->done ? text_after(scanner->member, id_member) : NULL;
}

static void make_room(struct line_reader *reader)
{
    size_t held = reader->end - reader->start, wanted = reader->capacity;

    if (reader->start)
        memmove(reader->bytes, reader->bytes + reader->start, held);
    reader->searched -= reader->start;
    reader->start = 0;
    reader->end = held;
    /* The memory of a long line goes back once the line is taken. */
    if (held == 0 || wanted < held + READ_SIZE)
        wanted = 2 * held + READ_SIZE;
    if (wanted == reader->capacity)
        return;

    char *bytes = realloc(reader->bytes, wanted);
    if (!bytes)
        abort();
    reader->bytes = bytes;
    reader->capacity = wanted;
}

ssize_t lines_fill(struct line_reader *reader, int fd)
{
    make_room(reader);

    ssize_t size = TEMP_FAILURE_RETRY(read(fd, reader->bytes + reader->end, READ_SIZE));
    if (size > 0)
        reader->end += (size_t)size;
    return size;
}

void lines_finish(struct line_reader *reader)
{
    make_room(reader);
    reader->bytes[reader->end++] = '\n';
}

bool lines_next(struct line_reader *reader, struct line *line)
{
    if (reader->searched == reader->end)
        return false;

    const char *text = reader->bytes + reader->start;
    const char *feed =
        memchr(reader->bytes + reader->searched, '\n', reader->end - reader->searched);
    size_t size = feed ? (size_t)(feed - text) : reader->end - reader->start;

    reader->searched = reader->start + size + (feed != NULL);
    reader->overlong |= size > reader->limit;
    if (reader->overlong)
        id_scan(&reader->scanner, text, size);
    if (reader->overlong || feed)
        reader->start = reader->searched;
    if (!feed)
        return false;
    *line = (struct line){reader->overlong ? NULL : text, size, reader->scanner};
    reader->overlong = false;
    reader->scanner = (struct id_scanner){0};
    return true;
}

void lines_free(struct line_reader *reader)
{
    free(reader->bytes);
    *reader = (struct line_reader){.limit = reader->limit};
}
