#include "formats/text/escape.h"

#include "formats/text/records.h"

#include <ctype.h>

/* Whether a spreadsheet would run the text as a formula. It may skip spaces first, and it takes -5 for a number. */
static bool is_formula(gpc_span text) {
    if (text.begin < text.end && (*text.begin == '\t' || *text.begin == '\r')) return true;
    while (text.begin < text.end && isspace((unsigned char)*text.begin)) text.begin++;
    if (text.begin == text.end || !strchr("=+-@", *text.begin)) return false;
    for (const char *at = text.begin; at < text.end; at++)
        if (*at == 'D' || *at == 'd') return true; /* they know no Fortran exponent */
    return !isdigit((unsigned char)text.end[-1]) || !gpc_field_is_number(text);
}

char *gpc_csv_escape(char *to, gpc_span field) {
    static const bool special[256] = {[','] = 1, ['"'] = 1, ['\n'] = 1, ['\r'] = 1, [';'] = 1, ['\t'] = 1};
    bool quoted = field.begin < field.end && (*field.begin == ' ' || field.end[-1] == ' ');
    for (const char *at = field.begin; at < field.end; at++) quoted |= special[(unsigned char)*at];
    if (quoted) *to++ = '"';
    if (is_formula(field)) *to++ = '\'';
    if (!quoted) return mempcpy(to, field.begin, (size_t)(field.end - field.begin));
    for (const char *at = field.begin; at < field.end; at++) {
        if (*at == '"') *to++ = '"';
        *to++ = *at;
    }
    *to++ = '"';
    return to;
}
