#include "table/condition.h"

#include "formats/text/records.h"
#include "formats/text/typing.h"
#include "table/time_text.h"

#include <stdio.h>

static const struct {
    const char *sign;
    unsigned comparison;
} comparisons[] = {{"<=", GPC_IF_LESS | GPC_IF_EQUAL},
                   {">=", GPC_IF_GREATER | GPC_IF_EQUAL},
                   {"!=", GPC_IF_LESS | GPC_IF_GREATER},
                   {"<>", GPC_IF_LESS | GPC_IF_GREATER},
                   {"==", GPC_IF_EQUAL},
                   {"=", GPC_IF_EQUAL},
                   {"<", GPC_IF_LESS},
                   {">", GPC_IF_GREATER}};
static const char SIGNS[] = "<>=!";

static bool is_quoted(gpc_span text) {
    return gpc_span_size(text) >= 2 && strchr("'\"`", *text.begin) && text.end[-1] == *text.begin &&
           !memchr(text.begin + 1, *text.begin, gpc_span_size(text) - 2);
}

static gpc_span unquoted(gpc_span text) { return is_quoted(text) ? (gpc_span){text.begin + 1, text.end - 1} : text; }

/* A second sign more likely belongs to a second condition than to the value. */
gpc_status gpc_condition_parse(gpc_condition *c, const char *flag, const char *text, gpc_error *err) {
    const char *start = text + strspn(text, " "),
               *closing = *start && strchr("'\"`", *start) ? strchr(start + 1, *start) : NULL;
    const char *sign = closing ? closing : start;
    sign += strcspn(sign, SIGNS);
    gpc_span column = unquoted(gpc_span_trim((gpc_span){text, sign})), value = {0};
    *c = (gpc_condition){0};
    for (size_t i = 0; i < GPC_COUNT(comparisons) && !c->comparison; i++) {
        if (strncmp(sign, comparisons[i].sign, strlen(comparisons[i].sign)) != 0) continue;
        c->comparison = comparisons[i].comparison;
        value = gpc_span_trim(gpc_span_of(sign + strlen(comparisons[i].sign)));
    }
    c->value = unquoted(value);
    if (!gpc_span_size(column) || gpc_span_size(column) >= sizeof c->column || !gpc_span_size(c->value) ||
        (!is_quoted(value) && strpbrk(value.begin, SIGNS)))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: '%s' is not one condition such as 'stars >= 4'; use =, !=, <, <=, > or >=, repeat the "
                        "option for each condition, and put a value that holds such a sign in quotes",
                        flag, gpc_excerpt_of(text).text);
    snprintf(c->column, sizeof c->column, "%.*s", (int)gpc_span_size(column), column.begin);
    double number = NAN;
    c->is_number = gpc_typing_number(c->value, false, &c->number);
    if (!c->is_number && gpc_parse_double(c->value.begin, c->value.end, &number) && !isnan(number))
        c->is_number = true, c->number = number;
    return GPC_OK;
}

static gpc_status bind_time(gpc_condition *c, const gpc_column_reader *reader, gpc_error *err) {
    if (!gpc_time_text_parse(c->value, reader->has_date, &c->time))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: the column '%s' holds times, so it cannot be compared with '%s'; write one as %s",
                        reader->input->name, reader->name.text, gpc_excerpt(c->value.begin, c->value.end).text,
                        reader->has_date ? "2020-12-31 or 2020-12-31 23:59:00" : "23:59:00");
    c->value = gpc_span_of(c->time.text);
    return GPC_OK;
}

/* As in NumPy, a float32 column is compared in float32, so that it can equal 0.1. */
gpc_status gpc_condition_bind(gpc_condition *c, const gpc_column_reader *reader, gpc_error *err) {
    if (reader->is_time) return bind_time(c, reader, err);
    if (!gpc_column_type_is_number(reader->column.type)) return GPC_OK;
    if (gpc_span_is(c->value, "true") || gpc_span_is(c->value, "false"))
        c->is_number = true, c->number = gpc_span_is(c->value, "true");
    c->number = gpc_column_reader_round(reader, c->number);
    if (c->is_number) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: the column '%s' holds numbers, so it cannot be compared with '%s'",
                    reader->input->name, reader->name.text, gpc_excerpt(c->value.begin, c->value.end).text);
}

static unsigned compare_numbers(long double a, long double b) {
    return a < b ? GPC_IF_LESS : (a > b ? GPC_IF_GREATER : GPC_IF_EQUAL);
}

static unsigned compare_texts(gpc_span a, gpc_span b) {
    int order = memcmp(a.begin, b.begin, gpc_min(gpc_span_size(a), gpc_span_size(b)));
    return order ? compare_numbers(order, 0) : compare_numbers(gpc_span_size(a), gpc_span_size(b));
}

/* One stray word makes a column of numbers text, and then 10 must not come before 9. */
gpc_status gpc_condition_test(const gpc_condition *c, const gpc_column_reader *reader, size_t index, uint64_t row,
                              bool *holds, gpc_error *err) {
    gpc_datum datum = gpc_column_reader_at(reader, index);
    bool is_order = !(c->comparison & GPC_IF_LESS) != !(c->comparison & GPC_IF_GREATER);
    bool as_numbers = !datum.text.begin || (c->is_number && is_order);
    *holds = false;
    if (datum.is_missing || (datum.text.begin && as_numbers && gpc_field_is_missing(datum.text))) return GPC_OK;
    if (datum.text.begin && as_numbers) {
        double number;
        if (!gpc_field_number(datum.text, reader->column.decimal_comma, &number))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: row %" PRIu64 ": '%s' in the column '%s' is no number, so it cannot be compared with "
                            "%s; correct it, or give it as --missing",
                            reader->input->name, row, gpc_excerpt(datum.text.begin, datum.text.end).text,
                            reader->name.text, gpc_excerpt(c->value.begin, c->value.end).text);
        if (!gpc_typing_number(datum.text, reader->column.decimal_comma, &datum.number)) datum.number = number;
    }
    *holds =
        c->comparison & (as_numbers ? compare_numbers(datum.number, c->number) : compare_texts(datum.text, c->value));
    return GPC_OK;
}
