// The only C++ in src/: from_chars and to_chars are exact, and several times as fast as strtod and printf.
#include "base/numbers.h"

#include <charconv>
#include <cstdio>
#include <string_view>

// Whether a number that even long double cannot hold is too small for it, and not too large.
static bool underflows(std::string_view number) {
    size_t exponent = number.find_first_of("eE");
    return exponent != number.npos ? number[exponent + 1] == '-' : number.find('.') < number.find_first_of("123456789");
}

bool gpc_parse_double(const char *begin, const char *end, double *value) {
    if (end - begin > 1 && begin[0] == '+' && begin[1] != '-') begin++;
    auto [stop, error] = std::from_chars(begin, end, *value);
    if (error == std::errc::result_out_of_range) { // the wider type tells too large from too small
        long double wide =
            copysignl(underflows({begin, static_cast<size_t>(stop - begin)}) ? 0 : HUGE_VALL, *begin == '-' ? -1 : 1);
        std::from_chars(begin, end, wide);
        *value = static_cast<double>(wide);
    }
    return error != std::errc::invalid_argument && stop == end;
}

// Up to 15 digits and their power of ten are both exact in a double, so one division rounds rightly. That is most
// tables, and three times as fast.
const char *gpc_parse_leading_double(const char *begin, const char *end, bool *long_ones, double *value) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *first = begin + (begin < end && *begin == '-'), *at = first, *point = nullptr;
    const char *last = first + gpc_min(static_cast<size_t>(end - first), GPC_COUNT(powers));
    int64_t digits = 0;
    for (; at < last && !*long_ones; at++) {
        if (unsigned digit = static_cast<unsigned char>(*at - '0'); digit < 10)
            digits = digits * 10 + digit;
        else if (*at == '.' && !point)
            point = at;
        else
            break;
    }
    if (at > first + (point != nullptr) && at < first + GPC_COUNT(powers) && (at == end || (*at | ' ') != 'e')) {
        *value = copysign(static_cast<double>(digits) / powers[point ? at - point - 1 : 0], first > begin ? -1 : 1);
        return at;
    }
    auto [stop, error] = std::from_chars(begin, end, *value);
    *long_ones = stop >= first + GPC_COUNT(powers);
    return error == std::errc() ? stop : nullptr;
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
