#include "formats/encoding.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

static char *put_word(char *to, uint32_t word) { return mempcpy(to, &word, sizeof word); }

GPC_INLINE char *encode_words(char *to, gpc_items cells, bool ids, bool counted) {
    const gpc_neighbour *found = cells.values;
    for (size_t i = 0, rank = cells.first % cells.columns; i < cells.count; i++) {
        if (counted && rank == 0) to = put_word(to, (uint32_t)cells.columns);
        to = put_word(to, ids ? (uint32_t)found[i].ref : gpc_float_bits((float)found[i].distance));
        if (++rank == cells.columns) rank = 0;
    }
    return to;
}

static char *encode_ids(char *to, gpc_items cells) { return encode_words(to, cells, true, false); }
static char *encode_distances(char *to, gpc_items cells) { return encode_words(to, cells, false, false); }
static char *encode_id_vecs(char *to, gpc_items cells) { return encode_words(to, cells, true, true); }
static char *encode_distance_vecs(char *to, gpc_items cells) { return encode_words(to, cells, false, true); }

static char *put_field(char *to, int64_t value) {
    to = gpc_write_integer(to, value);
    *to = ',';
    return to + 1;
}

static char *end_line(char *to, const gpc_table *table, int64_t obs, int64_t ref) {
    for (size_t role = 0; role < GPC_COUNT(table->labels) && to; role++) {
        if (!table->labels[role]) continue;
        *to = ',';
        to = gpc_labels_write(table->labels[role], (uint64_t)(role ? ref : obs), to + 1);
    }
    if (to) *to++ = '\n';
    return to;
}

static char *encode_neighbour_lines(char *to, gpc_items cells) {
    const gpc_neighbour *found = cells.values;
    int64_t row = (int64_t)(cells.first / cells.columns), rank = (int64_t)(cells.first % cells.columns);
    for (size_t i = 0; i < cells.count && to; i++) {
        if (found[i].ref >= 0) {
            to = put_field(put_field(put_field(to, row), rank + 1), found[i].ref);
            to = end_line(gpc_write_double(to, found[i].distance), cells.table, row, found[i].ref);
        }
        if ((uint64_t)++rank < cells.columns) continue;
        rank = 0;
        row++;
    }
    return to;
}

static char *encode_pair_lines(char *to, gpc_items cells) {
    for (const gpc_pair *pair = cells.values, *end = pair + cells.count; pair < end && to; pair++) {
        to = gpc_write_double(put_field(put_field(to, pair->obs), pair->ref), pair->distance);
        to = end_line(to, cells.table, pair->obs, pair->ref);
    }
    return to;
}

static char *encode_count_lines(char *to, gpc_items cells) {
    for (size_t i = 0; i < cells.count && to; i++) {
        int64_t row = (int64_t)(cells.first + i);
        to = end_line(gpc_write_integer(put_field(to, row), ((const int64_t *)cells.values)[i]), cells.table, row, 0);
    }
    return to;
}

static char *encode_value_vecs(char *to, gpc_items cells) {
    size_t size = gpc_dtype_size(cells.table->dtype);
    for (size_t i = 0, column = cells.first % cells.columns, run; i < cells.count; i += run, column = 0) {
        run = gpc_min(cells.columns - column, cells.count - i);
        if (column == 0) to = put_word(to, (uint32_t)cells.columns);
        to = mempcpy(to, (const char *)cells.values + i * size, run * size);
    }
    return to;
}

/* Text is read as float64, so a float32 gets all the digits of its float64. */
static char *encode_value_lines(char *to, gpc_items cells, char separator) {
    for (size_t i = 0, column = cells.first % cells.columns; i < cells.count; i++) {
        double value = gpc_value(cells.values, cells.table->dtype, i);
        to = gpc_dtype_is_float(cells.table->dtype) ? gpc_write_double(to, value)
                                                    : gpc_write_integer(to, (int64_t)value);
        if (++column == cells.columns) column = 0;
        *to++ = (char)(column ? separator : '\n');
    }
    return to;
}

static char *encode_doubles(char *to, gpc_items cells) {
    for (size_t i = 0; i < cells.count; i++)
        to = mempcpy(to, &(double){gpc_value(cells.values, cells.table->dtype, i)}, sizeof(double));
    return to;
}

static char *encode_commas(char *to, gpc_items cells) { return encode_value_lines(to, cells, ','); }
static char *encode_tabs(char *to, gpc_items cells) { return encode_value_lines(to, cells, '\t'); }
static char *encode_spaces(char *to, gpc_items cells) { return encode_value_lines(to, cells, ' '); }

static void add_section(gpc_encoding *e, char *(*encode)(char *, gpc_items), size_t max_item_bytes, uint64_t bytes) {
    if (e->section_count == 0) e->bytes = e->header_bytes;
    e->sections[e->section_count++] = (gpc_section){encode, max_item_bytes, e->bytes};
    e->bytes += bytes;
}

static gpc_status add_bin_header(gpc_encoding *e, const char *name, const gpc_table *table, gpc_error *err) {
    if (table->rows > UINT32_MAX)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its header cannot count %" PRIu64 " rows; write .npy", name, table->rows);
    put_word(put_word(e->header, (uint32_t)table->rows), (uint32_t)table->columns);
    e->header_bytes = 2 * sizeof(uint32_t);
    return GPC_OK;
}

static gpc_status for_words(gpc_encoding *e, const char *name, const gpc_format *format, const gpc_table *table,
                            gpc_error *err) {
    bool ids = format->dtype != GPC_F32, distances = format->dtype != GPC_I32, counted = format->container == GPC_VECS;
    if (ids && table->ref_rows > (distances ? UINT32_MAX : (uint64_t)INT32_MAX + 1))
        return GPC_FAIL(err, GPC_EINPUT, "%s: its 32-bit ids cannot number %" PRIu64 " rows; write .npy or .csv", name,
                        table->ref_rows);
    if (!counted) GPC_TRY(add_bin_header(e, name, table, err));
    uint64_t bytes = table->rows * (table->columns + counted) * sizeof(uint32_t);
    if (ids) add_section(e, counted ? encode_id_vecs : encode_ids, 2 * sizeof(uint32_t), bytes);
    if (distances) add_section(e, counted ? encode_distance_vecs : encode_distances, 2 * sizeof(uint32_t), bytes);
    return GPC_OK;
}

static void for_lines(gpc_encoding *e, const gpc_table *table) {
    static const struct {
        const char *names;
        char *(*encode)(char *, gpc_items);
        size_t usual_bytes;
    } kinds[] = {[GPC_NEIGHBOUR_LISTS] = {"obs,rank,ref,distance", encode_neighbour_lines, 36},
                 [GPC_PAIR_LIST] = {"obs,ref,distance", encode_pair_lines, 0},
                 [GPC_ROW_COUNTS] = {"obs,count", encode_count_lines, 12}};
    size_t label_bytes = 0;
    for (size_t role = 0; role < GPC_COUNT(table->labels); role++)
        if (table->labels[role]) label_bytes += table->labels[role]->longest + 1;
    e->text = true;
    e->header_bytes = (size_t)snprintf(e->header, sizeof e->header, "%s%s%s\n", kinds[table->content].names,
                                       table->labels[0] ? ",obs_label" : "", table->labels[1] ? ",ref_label" : "");
    add_section(e, kinds[table->content].encode, 4 * (GPC_NUMBER_CHARS + (size_t)1) + label_bytes,
                table->rows * table->filled * (kinds[table->content].usual_bytes + label_bytes / 2));
}

void gpc_encoding_count_pairs(gpc_encoding *e, uint64_t pairs) {
    e->header_bytes =
        gpc_npy_header(e->header, "[('obs', '<i8'), ('ref', '<i8'), ('distance', '<f8')]", pairs, GPC_ONE_DIMENSION);
}

static gpc_status for_radius(gpc_encoding *e, const char *name, const gpc_format *format, const gpc_table *table,
                             gpc_error *err) {
    bool pairs = table->content == GPC_PAIR_LIST;
    if (!format || (format->container != GPC_NPY && format->container != GPC_RAW))
        return GPC_FAIL(err, GPC_EINPUT, "%s: the extension picks the format; use .csv or .npy", name);
    e->late_header = pairs && format->container == GPC_NPY;
    if (e->late_header)
        gpc_encoding_count_pairs(e, 0);
    else if (format->container == GPC_NPY)
        e->header_bytes = gpc_npy_header(e->header, "'<i8'", table->rows, GPC_ONE_DIMENSION);
    add_section(e, NULL, gpc_item_bytes(table), pairs ? 0 : table->rows * sizeof(int64_t));
    return GPC_OK;
}

static gpc_status for_neighbours(gpc_encoding *e, const char *name, const gpc_format *format, const gpc_table *table,
                                 gpc_error *err) {
    if (format && (format->container == GPC_NPY || format->container == GPC_RAW)) {
        if (format->container == GPC_NPY)
            e->header_bytes = gpc_npy_header(e->header, GPC_NEIGHBOUR_DESCR, table->rows, table->columns);
        add_section(e, NULL, sizeof(gpc_neighbour), table->rows * table->columns * sizeof(gpc_neighbour));
        return GPC_OK;
    }
    if (format && format->container != GPC_TEXT && format->container != GPC_LAS && format->container != GPC_PGM &&
        (format->dtype == GPC_UNSET || format->dtype == GPC_F32 || format->dtype == GPC_I32))
        return for_words(e, name, format, table, err);
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the extension picks the format; use .csv, .npy, .ivecs, .ibin, .fvecs, .fbin, .gt or .bin",
                    name);
}

static gpc_status for_values(gpc_encoding *e, const char *name, const gpc_format *format, const gpc_table *table,
                             gpc_error *err) {
    enum { USUAL_NUMBER_BYTES = 20 };
    if (!format || format->container == GPC_TRUTH || format->container == GPC_LAS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the extension picks the format; use .npy, .bin, .fbin, .fvecs or .csv",
                        name);
    if (format->dtype != GPC_UNSET && format->dtype != (int)table->dtype)
        return GPC_FAIL(err, GPC_EINPUT, "%s: .%s holds only %s, not %s; change --dtype, or write .npy", name,
                        format->extension, gpc_dtype_names[format->dtype], gpc_dtype_names[table->dtype]);
    if (format->container == GPC_BIN && format->dtype == GPC_UNSET && !gpc_dtype_is_float(table->dtype))
        return GPC_FAIL(err, GPC_EINPUT, "%s: .bin cannot tell that it holds %s; write .npy, .u8bin, .i8bin or .ibin",
                        name, gpc_dtype_names[table->dtype]);
    size_t size = gpc_dtype_size(table->dtype);
    uint64_t cells = table->rows * table->columns;
    if (format->container == GPC_BIN) GPC_TRY(add_bin_header(e, name, table, err));
    if (format->container == GPC_NPY)
        e->header_bytes = gpc_npy_header(e->header, gpc_npy_descr(table->dtype), table->rows, table->columns);
    e->text = format->container == GPC_TEXT;
    e->picture = format->container == GPC_PGM;
    if (e->picture) {
        e->header_bytes = (size_t)snprintf(e->header, sizeof e->header, "P5\n%" PRIu64 " %" PRIu64 "\n255\n",
                                           table->columns, table->rows);
        add_section(e, encode_doubles, sizeof(double), cells);
    } else if (e->text) {
        bool commas = format == gpc_format_named("csv"), tabs = format == gpc_format_named("tsv");
        add_section(e, commas ? encode_commas : (tabs ? encode_tabs : encode_spaces), GPC_NUMBER_CHARS + 1,
                    cells * USUAL_NUMBER_BYTES);
    } else if (format->container == GPC_VECS) {
        add_section(e, encode_value_vecs, size + sizeof(uint32_t), cells * size + table->rows * sizeof(uint32_t));
    } else {
        add_section(e, NULL, size, cells * size);
    }
    return GPC_OK;
}

gpc_status gpc_encoding_for(gpc_encoding *encoding, const char *name, const gpc_format *format, const gpc_table *table,
                            gpc_error *err) {
    *encoding = (gpc_encoding){0};
    if ((double)table->rows * (double)table->columns > 0x1p56)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %" PRIu64 " rows of %" PRIu64 " are past the limit of 2^56 values", name,
                        table->rows, table->columns);
    if (table->content == GPC_VALUES) return for_values(encoding, name, format, table, err);
    if (format == gpc_format_named("csv")) {
        for_lines(encoding, table);
        return GPC_OK;
    }
    return (table->content == GPC_NEIGHBOUR_LISTS ? for_neighbours : for_radius)(encoding, name, format, table, err);
}

const char *const gpc_field_names[] = {"obs", "ref", "distance", "count", NULL};

GPC_INLINE char *encode_field(char *to, gpc_items cells, size_t place) {
    const char *from = (const char *)cells.values + place * sizeof(uint64_t);
    for (size_t i = 0, step = gpc_item_bytes(cells.table); i < cells.count; i++)
        to = mempcpy(to, from + i * step, sizeof(uint64_t));
    return to;
}

static char *encode_first(char *to, gpc_items cells) { return encode_field(to, cells, 0); }
static char *encode_second(char *to, gpc_items cells) { return encode_field(to, cells, 1); }
static char *encode_third(char *to, gpc_items cells) { return encode_field(to, cells, 2); }

gpc_status gpc_encoding_keep_field(gpc_encoding *e, const gpc_table *table, const char *field, int *place,
                                   gpc_error *err) {
    static const char *const fields[][4] = {[GPC_NEIGHBOUR_LISTS] = {"ref", "distance"},
                                            [GPC_PAIR_LIST] = {"obs", "ref", "distance"},
                                            [GPC_ROW_COUNTS] = {"count"}};
    char *(*const encoders[])(char *, gpc_items) = {encode_first, encode_second, encode_third};
    for (*place = 0; fields[table->content][*place]; ++*place) {
        if (strcmp(field, fields[table->content][*place]) != 0) continue;
        e->sections[0] = (gpc_section){encoders[*place], sizeof(uint64_t)};
        e->bytes = e->bytes / gpc_item_bytes(table) * sizeof(uint64_t);
        return GPC_OK;
    }
    return GPC_FAIL(err, GPC_EINPUT, "this job's result has no field '%s'", field);
}
