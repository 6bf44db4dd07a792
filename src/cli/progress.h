/* One line on standard error that shows a capture's progress, where that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "assembly/assembler.h"

struct progress {
    int64_t start, updated_at;
    uint64_t calls;
    bool is_showing;
};

struct progress progress_start(void);
void progress_update(struct progress *progress, const struct assembler_totals *totals);
void progress_clear(struct progress *progress);
