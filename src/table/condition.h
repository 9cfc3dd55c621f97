/* A condition of --where: a column, a comparison and a value. It is only ever compared with, and never run. */
#pragma once

#include "table/column_reader.h"

/* Each comparison is the set of outcomes for which it holds. */
enum { GPC_IF_LESS = 1, GPC_IF_EQUAL = 2, GPC_IF_GREATER = 4 };

typedef struct gpc_condition {
    char column[256];
    unsigned comparison;
    gpc_span value; /* It points into the text that was parsed, or into `time`. */
    gpc_short_text time;
    bool is_number;
    long double number;
} gpc_condition;

/* Parses 'COLUMN OP VALUE'. `flag` starts the message. */
gpc_status gpc_condition_parse(gpc_condition *condition, const char *flag, const char *text, gpc_error *err);

/* Fits the value to a column's type, or refuses one that cannot be compared with it. */
gpc_status gpc_condition_bind(gpc_condition *condition, const gpc_column_reader *reader, gpc_error *err);

/* Tests one of the rows that were fetched last, whose number in the file is `row`. A missing value meets
 * no condition. */
gpc_status gpc_condition_test(const gpc_condition *condition, const gpc_column_reader *reader, size_t index,
                              uint64_t row, bool *holds, gpc_error *err);
