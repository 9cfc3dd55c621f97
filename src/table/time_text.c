#include "table/time_text.h"

#include <stdio.h>
#include <time.h>

static bool cut_off(gpc_span *text, const char *end) {
    size_t size = strlen(end);
    bool has = gpc_span_size(*text) > size && memcmp(text->end - size, end, size) == 0;
    if (has) text->end -= size;
    return has;
}

gpc_span gpc_time_text_trim(gpc_span text) {
    cut_off(&text, "Z");
    bool has_fraction = memchr(text.begin, '.', gpc_span_size(text));
    while (has_fraction && cut_off(&text, "0")) continue;
    cut_off(&text, ".");
    cut_off(&text, " 00:00:00");
    return text;
}

/* Moves past a part of a time, if it is there. */
static bool take(const char **at, const char *format, struct tm *time) {
    struct tm tried = *time;
    const char *end = strptime(*at, format, &tried);
    if (end) *at = end, *time = tried;
    return end;
}

bool gpc_time_text_parse(gpc_span text, bool has_date, gpc_short_text *to) {
    gpc_short_text given = gpc_excerpt(text.begin, text.end);
    struct tm time = {.tm_mday = 1};
    const char *at = given.text;
    if (has_date && !take(&at, "%Y-%m-%d", &time)) return false;
    if (has_date && (*at == 'T' || *at == ' ')) at++;
    if (!take(&at, "%H:%M", &time) && !has_date) return false;
    const char *fraction = take(&at, ":%S", &time) && *at == '.' ? at : "";
    size_t fraction_size = *fraction ? 1 + strspn(fraction + 1, "0123456789") : 0;
    at += fraction_size;
    if (has_date) take(&at, "%z", &time);
    int day = time.tm_mday;
    time_t seconds = -time.tm_gmtoff;
    seconds += timegm(&time);
    if (*at || time.tm_mday != day || !gmtime_r(&seconds, &time)) return false;
    size_t size = strftime(to->text, sizeof to->text, has_date ? "%F %T" : "%T", &time);
    snprintf(to->text + size, sizeof to->text - size, "%.*s", (int)fraction_size, fraction);
    to->text[gpc_span_size(gpc_time_text_trim(gpc_span_of(to->text)))] = 0;
    return true;
}
