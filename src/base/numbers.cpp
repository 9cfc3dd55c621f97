// The only C++ outside cuda/: from_chars and to_chars are exact, and several times as fast as strtod and printf.
#include "base/numbers.h"

#include <charconv>
#include <cstdio>

bool gpc_parse_double(const char *begin, const char *end, double *value) {
    if (end - begin > 1 && begin[0] == '+' && begin[1] != '-') begin++;
    auto [stop, error] = std::from_chars(begin, end, *value);
    if (error == std::errc::result_out_of_range) { // the wider type tells too large from too small
        long double wide = HUGE_VALL;
        std::from_chars(begin, end, wide);
        *value = static_cast<double>(wide);
    }
    return error != std::errc::invalid_argument && stop == end;
}

char *gpc_write_double(char *to, double value) { return std::to_chars(to, to + GPC_NUMBER_CHARS, value).ptr; }

char *gpc_write_float(char *to, float value) { return std::to_chars(to, to + GPC_NUMBER_CHARS, value).ptr; }

char *gpc_write_integer(char *to, int64_t value) { return std::to_chars(to, to + GPC_NUMBER_CHARS, value).ptr; }

gpc_short_text gpc_bytes_text(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < GPC_COUNT(units); unit++) bytes /= 1024;
    gpc_short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return result;
}

gpc_short_text gpc_excerpt(const char *begin, const char *end) {
    gpc_short_text result{};
    size_t length = gpc_min(static_cast<size_t>(end - begin), 40);
    for (size_t i = 0; i < length; i++)
        result.text[i] = static_cast<unsigned char>(begin[i]) < ' ' || begin[i] == 0x7F ? '?' : begin[i];
    if (begin + length < end) memset(result.text + length, '.', 3);
    return result;
}
