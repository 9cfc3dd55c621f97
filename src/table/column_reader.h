/* Reads one column of an input as numbers or texts, in the order of its rows, for a filter. */
#pragma once

#include "table/kept_reader.h"

_Static_assert(__LDBL_MANT_DIG__ >= 64, "a long double holds every int64 and float64 exactly");

/* One row's value. */
typedef struct gpc_datum {
    bool is_missing;
    long double number;
    gpc_span text; /* It begins at NULL for a number. */
} gpc_datum;

/* It starts as zeros, and must not be moved. */
typedef struct gpc_column_reader {
    gpc_input *input;
    gpc_column column;
    gpc_short_text name;    /* For messages. */
    bool is_time, has_date; /* Its values are given as in table/time_text.h. */
    double missing;         /* The number of --missing, or NaN. */

    /* A column with a name is read as a kept one is, */
    gpc_kept_columns kept;
    gpc_kept_reader kept_reader;
    /* and one of a plain array as an input of its own. */
    gpc_input *plain;
    gpc_values values;
} gpc_column_reader;

/* Finds a column, by its name or its number from 1. NULL stands for the only column of an input that was opened with
 * `keeps_integers`. The reader must be closed, also after a failure. */
gpc_status gpc_column_reader_open(gpc_column_reader *reader, gpc_input *input, const char *name, gpc_error *err);

/* Frees it. */
void gpc_column_reader_close(gpc_column_reader *reader);

/* Reads some rows, counted from the file's first. Each call starts at or after the row where the last one ended. */
gpc_status gpc_column_reader_fetch(gpc_column_reader *reader, uint64_t first, size_t count, gpc_error *err);

/* The value of one of the rows that were fetched last. A text lasts until the next fetch. */
gpc_datum gpc_column_reader_at(const gpc_column_reader *reader, size_t index);

/* A number as the column would hold it, if its type is a narrow float; else the number itself. */
long double gpc_column_reader_round(const gpc_column_reader *reader, long double number);
