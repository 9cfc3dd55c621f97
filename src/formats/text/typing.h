/* A text's columns have no types. Where every field of one is a number that loses nothing as such, it is kept as
 * numbers. So 007 and an id of 20 digits stay text. */
#pragma once

#include "formats/values.h"

/* What the fields seen so far rule out. It starts as zeros. */
typedef struct gpc_typing {
    bool has_number, has_fraction, has_large_integer, has_text;
} gpc_typing;

/* Takes in more fields. */
void gpc_typing_add(gpc_typing *typing, const gpc_values *fields, bool decimal_comma);

/* GPC_COLUMN_I64, GPC_COLUMN_F64 or GPC_COLUMN_TEXT. */
gpc_column_type gpc_typing_result(gpc_typing typing);

/* Parses a field as one of those two types of numbers. False if it marks a missing value. */
bool gpc_typing_parse(gpc_span field, bool decimal_comma, gpc_column_type type, void *to);

/* Parses a field that would be kept as a number, or is a uint64, exactly even if it is a large integer. False for any
 * other. */
bool gpc_typing_number(gpc_span field, bool decimal_comma, long double *value);
