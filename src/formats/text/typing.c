#include "formats/text/typing.h"

#include "base/numbers.h"
#include "formats/text/records.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_NUMBER_BYTES = 40 };

typedef enum kind { MISSING, INTEGER, FRACTION, TEXT } kind;

static kind parse(gpc_span field, bool decimal_comma, int64_t *integer, double *number) {
    field = gpc_span_trim(field);
    size_t size = gpc_span_size(field);
    if (!size || gpc_field_is_missing(field)) return MISSING;
    if (size >= MAX_NUMBER_BYTES || (decimal_comma && memchr(field.begin, '.', size))) return TEXT;
    char text[MAX_NUMBER_BYTES] = "", *end;
    for (size_t i = 0; i < size; i++) text[i] = (char)(decimal_comma && field.begin[i] == ',' ? '.' : field.begin[i]);
    const char *digits = text + (*text == '-');
    bool padded = *text == '+' || (digits[0] == '0' && isdigit((unsigned char)digits[1]));
    if (padded || !gpc_parse_double(text, text + size, number)) return TEXT;
    if (isinf(*number) && isdigit((unsigned char)*digits)) return TEXT; /* Such as the hash 12e4567. */
    errno = 0;
    *integer = strtoll(text, &end, 10);
    if (*end) return FRACTION;
    return errno ? TEXT : INTEGER;
}

void gpc_typing_add(gpc_typing *typing, const gpc_values *fields, bool decimal_comma) {
    for (size_t i = 0; i < fields->count && !typing->has_text; i++) {
        int64_t integer;
        double number;
        kind found = parse(gpc_values_at(fields, 0, i), decimal_comma, &integer, &number);
        typing->has_number |= found != MISSING;
        typing->has_fraction |= found == FRACTION;
        typing->has_large_integer |= found == INTEGER && fabs(number) >= 0x1p53;
        typing->has_text |= found == TEXT;
    }
}

gpc_column_type gpc_typing_result(gpc_typing typing) {
    if (!typing.has_number || typing.has_text || (typing.has_fraction && typing.has_large_integer))
        return GPC_COLUMN_TEXT;
    return typing.has_fraction ? GPC_COLUMN_F64 : GPC_COLUMN_I64;
}

/* For the whole numbers from 2^63 on, which no kept column of a text holds. */
static bool parse_unsigned(gpc_span field, long double *value) {
    uint64_t number = 0;
    for (const char *at = field.begin; at < field.end; at++)
        if (!isdigit((unsigned char)*at) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return false;
    if (number > INT64_MAX) *value = (long double)number;
    return number > INT64_MAX;
}

bool gpc_typing_number(gpc_span field, bool decimal_comma, long double *value) {
    int64_t integer = 0;
    double number = NAN;
    kind found = parse(field, decimal_comma, &integer, &number);
    *value = found == INTEGER ? (long double)integer : number;
    return found == INTEGER || found == FRACTION || parse_unsigned(field, value);
}

bool gpc_typing_parse(gpc_span field, bool decimal_comma, gpc_column_type type, void *to) {
    int64_t integer = 0;
    double number = NAN;
    kind found = parse(field, decimal_comma, &integer, &number);
    memcpy(to, type == GPC_COLUMN_I64 ? (void *)&integer : (void *)&number, sizeof number);
    return found != MISSING;
}
