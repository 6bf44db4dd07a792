/* The ways in which a trace is printed. Each is one file, and one row of format.c's table. */
#pragma once

#include <stdio.h>

#include "probe/ledger.h"
#include "probe/values.h"

struct totals {
    uint64_t seen, matched, lost;
    uint64_t unreadable, no_endpoint;
    uint64_t skipped, late_processes;
    uint64_t unlisted, overwritten, missing; /* ust's parts of `lost` */
};

struct printer {
    const struct trace_format *format;
    const struct query *query;
    FILE *stream;
    bool names_probes; /* there may be more than one */

    int64_t wall_offset; /* from CLOCK_MONOTONIC */
    struct buffer lines; /* events that have not been written yet */
    bool has_printed;    /* an event, since the last rows */
    struct {
        int64_t second;
        char text[16];
    } clock;
};

struct trace_format {
    const char *name;
    /* NULL where it prints only rows. It appends to the printer's lines. */
    void (*add_event)(struct printer *printer, const struct trace_record *record,
                      const struct plan *plan, const struct value *values);
    void (*spell_key)(struct buffer *key, const struct value *values, size_t count);
    /* Takes `const struct row *`. `time` is the end of an interval, on the wall clock, or 0. */
    void (*print_rows)(struct printer *printer, const struct buffer *rows, int64_t time);
    /* NULL where standard error has them alone. */
    void (*print_totals)(struct printer *printer, const struct totals *totals);
};

extern const struct trace_format trace_text_format, trace_json_format, trace_folded_format;

const struct trace_format *trace_format_named(const char *name, struct error *error);

/* For the formats. */

void append_unsigned(struct buffer *buffer, uint64_t number);
void append_signed(struct buffer *buffer, int64_t number);
/* With zeroes before it, up to that many digits. */
void append_digits(struct buffer *buffer, uint64_t number, int width);
/* Anything but a stack, for people. */
void append_scalar(struct buffer *buffer, const struct value *value);
/* The least value in a bucket that is not the negative one. The greatest is the next one's - 1. */
uint64_t bucket_start(unsigned bucket);
