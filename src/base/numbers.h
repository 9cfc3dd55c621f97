/* Numbers to text and back, whatever the locale. */
#pragma once

#include "base/portable.h"

GPC_C_BEGIN

enum { GPC_NUMBER_CHARS = 24 }; /* the longest that a writer below makes */

/* True if all of the text is a number. "nan" and "inf" are. */
bool gpc_parse_double(const char *begin, const char *end, double *value);
/* Reads the number that the text starts with, and returns its end; or NULL, also for one with a plus sign or
 * beyond float64's range. `long_ones` starts as false, and tells the next call that this number had over 15 digits. */
const char *gpc_parse_leading_double(const char *begin, const char *end, bool *long_ones, double *value);

/* Writes the shortest form that reads back the same, and returns its end. */
char *gpc_write_double(char *to, double value);

/* Writes the shortest form that reads back as the same float, and returns its end. */
char *gpc_write_float(char *to, float value);

/* Writes a whole number, and returns its end. */
char *gpc_write_integer(char *to, int64_t value);

/* Short texts for messages, returned by value: printf("%s", gpc_bytes_text(n).text). */
typedef struct gpc_short_text {
    char text[64];
} gpc_short_text;

/* A size, such as "1.5 GiB". */
gpc_short_text gpc_bytes_text(double bytes);
/* Users' bytes, cut short and with control characters masked. */
gpc_short_text gpc_excerpt(const char *begin, const char *end);
/* The same for a string. */
static inline gpc_short_text gpc_excerpt_of(const char *text) { return gpc_excerpt(text, text + strlen(text)); }

GPC_C_END
