#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/clock.h"

#define ERASE_LINE "\r\033[K"

struct progress progress_start(void)
{
    int64_t now = clock_monotonic();

    return (struct progress){now, now};
}

/* 0 where nothing should be drawn: in a pipe, on a dumb terminal, or from the background. */
static size_t terminal_width(void)
{
    const char *terminal = getenv("TERM");
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || (terminal && strcmp(terminal, "dumb") == 0) ||
        (foreground > 0 && foreground != getpgrp()))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

void progress_update(struct progress *progress, const struct assembler_totals *totals)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    size_t width = terminal_width();
    int64_t now = clock_monotonic();
    int64_t seconds = (now - progress->start + SECOND / 2) / SECOND;
    double rate = (double)(totals->calls - progress->calls) * (double)SECOND /
                  (double)(now - progress->updated_at + 1);

    progress->calls = totals->calls;
    progress->updated_at = now;
    if (!width)
        return;
    buffer_printf(&line,
                  "recording %" PRId64 ":%02" PRId64 "   %" PRIu64 " calls (%.0f/s)   %" PRIu64
                  " lost   %zu process%s   Ctrl-C ends it",
                  seconds / 60, seconds % 60, totals->calls, rate, totals->lost, totals->processes,
                  totals->processes == 1 ? "" : "es");
    buffer_truncate(&line, width - 1);
    /* The cursor goes back, so that what COMMAND prints starts at the margin. */
    fprintf(stderr, ERASE_LINE "%s\r", buffer_string(&line));
    progress->is_showing = true;
}

void progress_clear(struct progress *progress)
{
    if (progress->is_showing)
        fputs(ERASE_LINE, stderr);
    progress->is_showing = false;
}
