/* Cuts text into records, and a record into fields. The text must be followed by GPC_TEXT_PADDING NULs. */
#pragma once

#include "formats/columns.h"

enum { GPC_TEXT_PADDING = 16 };

/* The characters that give a text its shape. */
typedef struct gpc_syntax {
    char separator; /* a space stands for any run of spaces and tabs */
    char quote;     /* '"', or 0 if that is an ordinary character */
    char comment;   /* '#', or 0 likewise */
} gpc_syntax;

typedef struct gpc_record {
    gpc_span text; /* without its line end */
    uint64_t line; /* where it starts, from 1 */
} gpc_record;

typedef struct gpc_scanner {
    const char *at, *end;
    uint64_t line;
    gpc_syntax syntax;
    bool final; /* no more text follows `end` */
} gpc_scanner;

typedef enum gpc_scan_result {
    GPC_RECORD,
    GPC_NO_WHOLE_RECORD,
    GPC_OPEN_QUOTE, /* never closed, or closed lines later in the middle of a field */
    GPC_ZERO_BYTE
} gpc_scan_result;

/* Finds the next record. Only GPC_RECORD moves the scanner. Programs seldom quote what they separate by tabs or spaces,
 * so there a quote that closes no field, or would take in a row, is an ordinary character. */
gpc_scan_result gpc_scan_record(gpc_scanner *scanner, gpc_record *record);

/* Whether a line starts with "# " or "##", or is a lone "#". Others, such as "#N/A,1,2", may be rows. */
bool gpc_is_comment(gpc_span text, gpc_syntax syntax);
/* Whether a line has nothing but separators, spaces and empty quotes. */
bool gpc_is_empty_row(gpc_span text, gpc_syntax syntax);

/* Takes the next field from `rest`, which starts as the record's text, or gives false at its end. The field comes
 * without its quotes and outer spaces. */
bool gpc_next_field(gpc_span *rest, gpc_syntax syntax, gpc_span *field);

/* What a record's fields are like. */
typedef struct gpc_field_counts {
    uint32_t fields;
    uint32_t width; /* the fields up to the last that is not empty */
    uint32_t numbers;
    uint64_t number_bytes;
    bool starts_with_number;
} gpc_field_counts;

/* Counts the fields and the numbers. It parses every field, so it is too slow for every row. */
gpc_field_counts gpc_count_fields(gpc_span text, gpc_syntax syntax);

/* The field that gpc_next_field took from `start`, when it left `rest`, with its quotes. */
gpc_span gpc_field_as_written(const char *start, gpc_span rest);
/* Copies such a field. If it is in quotes, it loses them, and doubled quotes become single. Returns the end. */
char *gpc_field_unquote(char *to, gpc_span field);

/* Whether a field is empty, or is a usual mark for that, such as NA. */
bool gpc_field_is_missing(gpc_span field);
/* Parses a field, or gives false. With `decimal_comma`, a point makes it no number. An exponent may start with
 * Fortran's D. */
bool gpc_field_number(gpc_span field, bool decimal_comma, double *value);
/* Whether a field is a number, with either decimal mark. */
bool gpc_field_is_number(gpc_span field);
