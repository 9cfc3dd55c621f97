/* The first records of a text, and what they show of its separator and its width. */
#pragma once

#include "formats/text/records.h"

enum { GPC_SAMPLE_ROWS = 256 };

typedef struct gpc_sampled {
    gpc_record record;
    gpc_record comment; /* the one just above; its line is 0 if there is none */
    gpc_field_counts counts;
} gpc_sampled;

/* The sample leaves out comments, empty rows and the count line. */
typedef struct gpc_sample {
    gpc_syntax syntax;
    uint32_t fields; /* of a usual row */
    uint32_t width;  /* the same, less the empty ones that end every row */

    /* A line above the rows that gives their number, as in PTS, and perhaps that of their values, as in word2vec. */
    uint64_t count_line, stated_rows, stated_columns; /* each is 0 if it is not there */

    uint32_t count;
    gpc_sampled rows[GPC_SAMPLE_ROWS];
} gpc_sample;

/* Samples the text at `start`. With `find_separator` it tries the usual ones, and else keeps that of `start`. */
void gpc_sample_take(gpc_sample *sample, gpc_scanner start, bool find_separator);
/* Whether the row is as wide as the usual one. */
bool gpc_sample_fits(const gpc_sample *sample, const gpc_sampled *row);
