#include "base/progress.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"

#define WIPE "\r\033[K"
#define REDRAW_TIME (100 * MILLISECOND)

/* Our own descriptor, since a child that does the work may have another standard error. */
static int terminal = -1;
static const char *label;
static uint64_t done, expected;
static int64_t drawn;

static void draw(void)
{
    dprintf(terminal, WIPE "%s: %.1f MiB", label, (double)done / (1 << 20));
    if (expected)
        dprintf(terminal, " (%.0f%%)", 100 * (double)MIN(done, expected) / (double)expected);
    /* So that a warning starts at the left edge. */
    dprintf(terminal, "\r");
    drawn = clock_monotonic();
}

void progress_begin(const char *step, uint64_t total)
{
    if (terminal < 0 && isatty(STDERR_FILENO))
        terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    label = step;
    expected = total;
    done = 0;
    if (terminal >= 0)
        draw();
}

void progress_add(uint64_t bytes)
{
    done += bytes;
    if (terminal >= 0 && clock_monotonic() - drawn >= REDRAW_TIME)
        draw();
}

void progress_end(void)
{
    if (terminal >= 0)
        dprintf(terminal, WIPE);
    fd_close(&terminal);
}
