#include "stream/cap.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/error.h"

/* The most bytes by which a cut moves to fall between UTF-8 characters. */
enum { CUT_SLACK = 3 };
enum { TAR_MAGIC_OFFSET = 257 };

int cap_open(struct cap *cap, uint64_t limit, uint64_t tail_limit, cap_sink *sink, void *context)
{
    *cap = (struct cap){.limit = limit, .newline = "\n", .sink = sink, .context = context};
    if (limit == UINT64_MAX)
        return 0;
    cap->tail_limit = MIN(tail_limit, CAP_TAIL_LIMIT);
    cap->ring_size = cap->tail_limit + CUT_SLACK;
    void *ring =
        mmap(NULL, cap->ring_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED)
        return error_errno("reserve memory for output-tail");
    cap->ring = ring;
    return 0;
}

void cap_close(struct cap *cap)
{
    if (cap->ring)
        munmap(cap->ring, cap->ring_size);
    cap->ring = NULL;
}

/* How long the character that starts with this byte says that it is. */
static size_t announced_length(unsigned char byte)
{
    return byte < 0xc2 || byte > 0xf4 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

/* How many of the bytes belong to the head, which ends before a character that would not fit. */
static size_t head_length(const struct cap *cap, const char *bytes, size_t size)
{
    if (cap->seen > cap->passed)
        return 0;
    uint64_t room = cap->limit - cap->passed;

    for (uint64_t at = room - MIN(room, CUT_SLACK); at < MIN(room, size); at++)
        if (announced_length((unsigned char)bytes[at]) > room - at)
            return at;
    return MIN(room, size);
}

static void pass(struct cap *cap, const char *bytes, size_t size)
{
    if (!size)
        return;
    cap->in_line = bytes[size - 1] != '\n';
    cap->sink(cap->context, bytes, size);
}

/* The ring keeps each byte at its distance from the head's end, modulo its size. */
static size_t ring_offset(const struct cap *cap, uint64_t position)
{
    return (position - cap->passed) % cap->ring_size;
}

static void keep(struct cap *cap, const char *bytes, size_t size)
{
    size_t kept = MIN(size, cap->ring_size), offset = ring_offset(cap, cap->seen + size - kept);
    size_t before_wrap = MIN(kept, cap->ring_size - offset);

    bytes += size - kept;
    memcpy(cap->ring + offset, bytes, before_wrap);
    memcpy(cap->ring, bytes + before_wrap, kept - before_wrap);
    cap->seen += size;
}

void cap_write(struct cap *cap, const char *bytes, size_t size)
{
    size_t head = head_length(cap, bytes, size);

    for (uint64_t at = MAX(cap->total, TAR_MAGIC_OFFSET);
         at < MIN(cap->total + size, TAR_MAGIC_OFFSET + sizeof(cap->magic)); at++)
        cap->magic[at - TAR_MAGIC_OFFSET] = bytes[at - cap->total];
    cap->total += size;
    cap->seen += head;
    cap->passed += head;
    pass(cap, bytes, head);
    if (head < size)
        keep(cap, bytes + head, size - head);
    cap->overflowed |= cap->seen > cap->limit;
    cap->cut |= cap->seen > cap->limit && cap->seen - cap->limit > cap->tail_limit;
}

static uint64_t tail_start(const struct cap *cap)
{
    if (cap->seen <= cap->limit || cap->seen - cap->limit <= cap->tail_limit)
        return cap->passed;
    uint64_t start = cap->seen - cap->tail_limit, latest = MIN(start + CUT_SLACK, cap->seen);

    while (start < latest && (cap->ring[ring_offset(cap, start)] & 0xc0) == 0x80)
        start++;
    return start;
}

static void pass_marker(struct cap *cap, uint64_t lost)
{
    char marker[64];
    int length = snprintf(marker, sizeof(marker), "%s[agentsbx: %" PRIu64 " bytes dropped]%s",
                          cap->in_line ? cap->newline : "", lost, cap->newline);

    cap->dropped += lost;
    pass(cap, marker, (size_t)length);
}

/* Zeros end a tar archive. In the tail of a cut one they would make it look whole to a reader that
 * stops there, as `kubectl cp` does, without waiting for the exit code. */
static void pass_tail(struct cap *cap, char *bytes, size_t size)
{
    bool is_cut_archive = cap->dropped && memcmp(cap->magic, "ustar", sizeof(cap->magic)) == 0;

    for (size_t i = 0; is_cut_archive && i < size; i++)
        if (!bytes[i])
            bytes[i] = '?';
    pass(cap, bytes, size);
}

void cap_flush(struct cap *cap)
{
    if (cap->seen == cap->passed)
        return;
    uint64_t start = tail_start(cap);
    size_t size = cap->seen - start, offset = ring_offset(cap, start);
    size_t before_wrap = MIN(size, cap->ring_size - offset);

    if (start > cap->passed)
        pass_marker(cap, start - cap->passed);
    pass_tail(cap, cap->ring + offset, before_wrap);
    pass_tail(cap, cap->ring, size - before_wrap);
    cap->seen = cap->passed = MIN(cap->seen, cap->limit);
}

void cap_renew(struct cap *cap)
{
    cap_flush(cap);
    cap->seen = cap->passed = 0;
}
