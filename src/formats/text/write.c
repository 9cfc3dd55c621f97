#include "formats/text/write.h"

#include "formats/text/escape.h"

#include <stdio.h>

static char *put_field(char *to, int64_t value) {
    to = gpc_write_integer(to, value);
    *to = ',';
    return to + 1;
}

static char *put_label(char *to, const gpc_labels *labels, int64_t row) {
    char buffer[GPC_MAX_LABEL_BYTES];
    gpc_span label;
    *to = ',';
    return gpc_labels_get(labels, (uint64_t)row, buffer, &label) ? gpc_csv_escape(to + 1, label) : NULL;
}

/* Adds the labels and the line's end. Gives NULL if a label cannot be read. */
static char *end_line(char *to, const gpc_table *table, int64_t obs, int64_t ref) {
    if (table->labels[0]) to = put_label(to, table->labels[0], obs);
    if (table->labels[1] && to) to = put_label(to, table->labels[1], ref);
    if (to) *to++ = '\n';
    return to;
}

static char *encode_neighbour_lines(char *to, gpc_items items) {
    const gpc_neighbour *found = items.values;
    int64_t row = (int64_t)(items.table->obs_first + items.first / items.columns),
            rank = (int64_t)(items.first % items.columns);
    for (size_t i = 0; i < items.count && to; i++) {
        if (found[i].ref >= 0) {
            to = put_field(put_field(put_field(to, row), rank + 1), found[i].ref);
            to = end_line(gpc_write_double(to, found[i].distance), items.table, row, found[i].ref);
        }
        if ((uint64_t)++rank < items.columns) continue;
        rank = 0;
        row++;
    }
    return to;
}

static char *encode_pair_lines(char *to, gpc_items items) {
    for (const gpc_pair *pair = items.values, *end = pair + items.count; pair < end && to; pair++) {
        to = gpc_write_double(put_field(put_field(to, pair->obs), pair->ref), pair->distance);
        to = end_line(to, items.table, pair->obs, pair->ref);
    }
    return to;
}

static char *encode_count_lines(char *to, gpc_items items) {
    for (size_t i = 0; i < items.count && to; i++) {
        int64_t row = (int64_t)(items.table->obs_first + items.first + i);
        to = end_line(gpc_write_integer(put_field(to, row), ((const int64_t *)items.values)[i]), items.table, row, 0);
    }
    return to;
}

/* Text is read as float64, so a float32 gets all the digits of its float64. */
static char *encode_value_lines(char *to, gpc_items items, char separator) {
    for (size_t i = 0, column = items.first % items.columns; i < items.count; i++) {
        double value = gpc_value(items.values, items.table->dtype, i);
        to = gpc_dtype_is_float(items.table->dtype) ? gpc_write_double(to, value)
                                                    : gpc_write_integer(to, (int64_t)value);
        if (++column == items.columns) column = 0;
        *to++ = (char)(column ? separator : '\n');
    }
    return to;
}

static char *encode_commas(char *to, gpc_items items) { return encode_value_lines(to, items, ','); }
static char *encode_tabs(char *to, gpc_items items) { return encode_value_lines(to, items, '\t'); }
static char *encode_spaces(char *to, gpc_items items) { return encode_value_lines(to, items, ' '); }

static void set_up_results(gpc_encoder *encoder, const gpc_table *table) {
    static const struct {
        const char *names;
        gpc_encode_function *encode;
        size_t usual_bytes;
    } kinds[] = {[GPC_NEIGHBOUR_LISTS] = {"obs,rank,ref,distance", encode_neighbour_lines, 36},
                 [GPC_PAIR_LIST] = {"obs,ref,distance", encode_pair_lines, 0},
                 [GPC_ROW_COUNTS] = {"obs,", encode_count_lines, 12}};
    size_t label_bytes = 0;
    for (size_t role = 0; role < GPC_COUNT(table->labels); role++)
        if (table->labels[role]) label_bytes += table->labels[role]->longest_in_csv + 1;
    encoder->text = true;
    encoder->header_bytes =
        (size_t)snprintf(encoder->header, sizeof encoder->header, "%s%s%s%s\n", kinds[table->content].names,
                         table->content == GPC_ROW_COUNTS ? gpc_count_name(table) : "",
                         table->labels[0] ? ",obs_label" : "", table->labels[1] ? ",ref_label" : "");
    gpc_encoder_add_section(encoder, kinds[table->content].encode, 4 * (GPC_NUMBER_CHARS + (size_t)1) + label_bytes,
                            table->rows * table->filled * (kinds[table->content].usual_bytes + label_bytes / 2));
}

static void set_up_values(gpc_encoder *encoder, const gpc_table *table, gpc_encode_function *encode) {
    enum { USUAL_NUMBER_BYTES = 20 };
    encoder->text = true;
    gpc_encoder_add_section(encoder, encode, GPC_NUMBER_CHARS + 1, table->rows * table->columns * USUAL_NUMBER_BYTES);
}

gpc_status gpc_csv_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                           gpc_error *err) {
    if (table->content == GPC_VALUES)
        set_up_values(encoder, table, encode_commas);
    else
        set_up_results(encoder, table);
    return GPC_OK;
}

gpc_status gpc_tabs_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                            gpc_error *err) {
    set_up_values(encoder, table, encode_tabs);
    return GPC_OK;
}

gpc_status gpc_spaces_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    set_up_values(encoder, table, encode_spaces);
    return GPC_OK;
}
