#include "commands/option_values.h"

#include "base/numbers.h"
#include "core/problem.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

gpc_status gpc_refuse_value(const char *what, const char *text, const char *wanted, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' is not %s", what, gpc_excerpt_of(text).text, wanted);
}

gpc_status gpc_parse_word(const char *what, const char *text, const char *const *words, int *index, gpc_error *err) {
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *index = i;
        return GPC_OK;
    }
    gpc_refuse_value(what, text, "one of", err);
    for (int i = 0; words[i]; i++) gpc_error_append(err, "%s %s", i ? "," : "", words[i]);
    return GPC_EINPUT;
}

gpc_status gpc_parse_yes_no(const char *flag, const char *text, int *yes, gpc_error *err) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", NULL};
    GPC_TRY(gpc_parse_word(flag, text, words, yes, err));
    *yes %= 2;
    return GPC_OK;
}

static bool parse_digits(const char *text, char **end, uint64_t *value) {
    errno = 0;
    *value = strtoull(text, end, 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

bool gpc_parse_count(const char *text, uint64_t *count) {
    char *end;
    uint64_t base, power;
    if (!parse_digits(text, &end, &base)) return false;
    *count = base;
    if (*end == '^') {
        if (!parse_digits(end + 1, &end, &power) || *end || power > 64) return false;
        for (*count = 1; power; power--)
            if (__builtin_mul_overflow(*count, base, count)) return false;
    } else if (*end) {
        /* Without an exponent, 1.000 could be a thousand. */
        double value;
        if (!strpbrk(text, "eE") || !gpc_parse_double(text, text + strlen(text), &value) || value != floor(value) ||
            value > 0x1p53)
            return false;
        *count = (uint64_t)value;
    }
    return true;
}

bool gpc_parse_size(const char *text, uint64_t *size) {
    static const char units[] = "KMGTP";
    const char *end = text + strspn(text, "0123456789."), *rest = end + strspn(end, " ");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    double value;
    if (!gpc_parse_double(text, end, &value)) return false;
    if (unit) value = ldexp(value, 10 * (int)(unit - units + 1));
    rest += unit != NULL;
    if (value < 1 || value > 0x1p60 || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
        return false;
    *size = (uint64_t)value;
    return true;
}

bool gpc_parse_amount(const char *text, double *amount) {
    double value;
    if (!gpc_parse_double(text, text + strlen(text), &value) || !(value >= 0)) return false;
    *amount = value;
    return true;
}

bool gpc_parse_reach(const char *text, gpc_reach *reach) {
    size_t length = strlen(text);
    for (int i = 0; gpc_unit_names[i]; i++) {
        size_t digits = length - gpc_min(length, strlen(gpc_unit_names[i]));
        if (strcasecmp(text + digits, gpc_unit_names[i]) != 0) continue;
        gpc_span number = gpc_span_trim((gpc_span){text, text + digits});
        reach->unit = (gpc_unit)(GPC_UNIT_KM + i);
        if (gpc_parse_double(number.begin, number.end, &reach->distance) && reach->distance >= 0) return true;
    }
    reach->unit = GPC_USUAL_UNIT;
    return gpc_parse_amount(text, &reach->distance);
}

bool gpc_parse_periods(const char *text, gpc_periods *periods) {
    gpc_periods found = {0};
    for (const char *end = text; *end; text = end + 1) {
        end = strchrnul(text, ',');
        gpc_span item = gpc_span_trim((gpc_span){text, end});
        double length;
        if (found.count == GPC_MAX_PERIODS || !gpc_parse_double(item.begin, item.end, &length) || !(length >= 0) ||
            length > GPC_MAX_MAGNITUDE)
            return false;
        found.lengths[found.count++] = length;
    }
    *periods = found;
    return true;
}

gpc_status gpc_parse_metric(const char *flag, const char *text, int *field, gpc_error *err) {
    static const char *const aliases[][2] = {{"euclidean", "l2"},     {"manhattan", "l1"},    {"cityblock", "l1"},
                                             {"linf", "chebyshev"},   {"dot", "ip"},          {"mips", "ip"},
                                             {"inner_product", "ip"}, {"tanimoto", "jaccard"}};
    for (size_t i = 0; i < GPC_COUNT(aliases); i++)
        if (strcasecmp(text, aliases[i][0]) == 0) text = aliases[i][1];
    return gpc_parse_word(flag, text, gpc_metric_names, field, err);
}

/* One end of a slice. It stays as it is if the text is empty. */
static bool parse_bound(gpc_span text, int64_t *bound) {
    char digits[32];
    uint64_t size;
    text = gpc_span_trim(text);
    if (text.begin == text.end) return true;
    bool negative = *text.begin == '-';
    int length =
        snprintf(digits, sizeof digits, "%.*s", (int)(text.end - text.begin) - negative, text.begin + negative);
    if (length >= (int)sizeof digits || !gpc_parse_count(digits, &size) || size > INT64_MAX) return false;
    *bound = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool gpc_parse_slice(const char *text, gpc_slice *slice) {
    const char *colon = strchr(text, ':');
    *slice = (gpc_slice){.is_set = true, .end = INT64_MAX};
    return colon && parse_bound((gpc_span){text, colon}, &slice->begin) &&
           parse_bound((gpc_span){colon + 1, strchr(colon, 0)}, &slice->end);
}

bool gpc_parse_devices(const char *text, gpc_device_list *devices) {
    gpc_device_list list = {.all = strcasecmp(text, "all") == 0, .any_gpu = strcasecmp(text, "gpu") == 0};
    for (bool more = !list.all && strcasecmp(text, "auto") != 0; more; more = *text++) {
        char *end;
        uint64_t ordinal = 0;
        text += strspn(text, " ");
        bool cpu = strncasecmp(text, "cpu", 3) == 0;
        if ((!cpu && strncasecmp(text, "gpu", 3) != 0) || list.count == GPC_MAX_DEVICES) return false;
        text += 3;
        if (!cpu && *text == ':') {
            if (!parse_digits(text + 1, &end, &ordinal) || ordinal >= INT16_MAX) return false;
            text = end;
        }
        if (*text && *text != ',') return false;
        list.each[list.count++] = cpu ? GPC_DEVICE_CPU : (int)ordinal;
    }
    *devices = list;
    return true;
}
