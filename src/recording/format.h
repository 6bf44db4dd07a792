/* What the writer and the reader of a recording agree on, beside schema.sql. */
#pragma once

#include <fcntl.h>
#include <sqlite3.h>

#include "topology/topology.h"

#define RECORDING_APPLICATION_ID 0x434d4150 /* "CMAP" */
#define RECORDING_VERSION 1

/* The columns that calls and requests share. The outcomes come first, in their enum's order. */
#define TALLY_COLUMNS                                                                        \
    "ok, unfinished, status_4xx, status_5xx, refused, unreachable, timeout, reset, closed, " \
    "hangup, first_seen, last_seen, latency_sum, latency_min, latency_max, latency_bins"

_Static_assert(OUTCOME_COUNT == 10, "a new outcome needs a column, and a new format version");

/* The writer holds this lock, on a byte that SQLite never locks, for as long as it lives. */
#define WRITER_LOCK ((struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1})

static inline bool has_live_writer(int descriptor)
{
    struct flock lock = WRITER_LOCK;

    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

/* For CLEANUP(). */
static inline void finalize_indirect(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}
