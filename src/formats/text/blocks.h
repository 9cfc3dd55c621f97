/* Reads a text a block at a time, and finds its rows on all threads. */
#pragma once

#include "formats/text/dialect.h"

/* Whole records that one thread parses. */
typedef struct gpc_text_part {
    gpc_scanner scanner; /* At the first record that has not been taken. */
    size_t rows;
    const char *cut; /* The part ends with the record that reaches this point. */
    gpc_scanner after;
    gpc_scan_result stop;
    gpc_line_counters counters;
} gpc_text_part;

enum { GPC_MAX_TEXT_PARTS = 256 };

typedef struct gpc_text_blocks {
    const gpc_source *file;
    uint64_t memory; /* the job's cap */
    char *block;
    size_t capacity;
    uint64_t offset;            /* of the next byte to read */
    gpc_scanner scanner;        /* after the parts */
    gpc_line_counters counters; /* of the lines before the scanner */
    size_t next_part, part_count;
    gpc_text_part parts[GPC_MAX_TEXT_PARTS];
} gpc_text_blocks;

/* Starts zeroed blocks at the top of a text, and finds its dialect. The caller frees `block` and the dialect, also
 * after a failure. */
gpc_status gpc_blocks_open(gpc_text_blocks *blocks, const gpc_source *file, const gpc_read_options *options,
                           gpc_dialect *dialect, gpc_error *err);
/* Starts, or starts again, with a block that holds the text from `first_line` on. The caller frees `block`. */
gpc_status gpc_blocks_start(gpc_text_blocks *blocks, gpc_threads threads, gpc_syntax syntax, uint64_t first_line,
                            gpc_error *err);
/* Moves `next_part` to a part that has rows, reading on if need be. At the end of the text it equals `part_count`. */
gpc_status gpc_blocks_find_rows(gpc_text_blocks *blocks, gpc_threads threads, const gpc_dialect *dialect,
                                gpc_error *err);
/* Takes the next row of a part that still has one. */
gpc_record gpc_part_take_row(gpc_text_part *part, const gpc_dialect *dialect);

/* Puts the file and the line before the message. */
gpc_status gpc_text_error_at(const gpc_source *file, uint64_t line, gpc_error *err);
