#include "formats/las/export.h"

#include "formats/dataset_choice.h"
#include "formats/las/fields.h"
#include "formats/las/laz.h"
#include "formats/las/points.h"

#include <stdio.h>
#include <stdlib.h>

/* The export's first columns. Those after them become extra bytes. */
static const char point_columns[] = "x,y,z," GPC_LAS_RECORD_COLUMN;
enum { RECORD = 3, FIRST_RESULT = 4, RETURNS_OFFSET = 14, MAX_EXTRAS = UINT16_MAX / sizeof(gpc_las_extra) };

/* Bytes of OBS's record that are copied to the new one. */
typedef struct run {
    size_t offset, bytes;
} run;

typedef struct writing {
    const gpc_export *out;
    gpc_las_header header;
    gpc_values vlrs;
    gpc_las_extra extras[MAX_EXTRAS];
    run runs[MAX_EXTRAS + 1];
    size_t extra_count, run_count, point_bytes;
    gpc_values records;
    double largest_move;        /* Of a point, to reach the first file's grid. In steps of that. */
    const gpc_laz_library *laz; /* Or NULL. */
    gpc_laz_encoder *encoder;
} writing;

static gpc_column_type stored_type(const gpc_column *column) {
    return column->nullable && column->type != GPC_COLUMN_F32 ? GPC_COLUMN_F64 : column->type;
}

static gpc_status add_extra(writing *w, const gpc_las_extra *extra, size_t bytes, gpc_error *err) {
    w->point_bytes += bytes;
    if (w->extra_count == MAX_EXTRAS || w->point_bytes > UINT16_MAX)
        return GPC_FAIL(err, GPC_EINPUT, "%s: LAS has no room for so many attributes; keep fewer", w->out->name);
    w->extras[w->extra_count++] = *extra;
    return GPC_OK;
}

static bool is_replaced(const writing *w, const char *name) {
    for (uint32_t c = FIRST_RESULT; c < w->out->column_count; c++)
        if (strcmp(name, w->out->columns[c].name) == 0) return true;
    return false;
}

/* Takes over OBS's extra bytes, but for those that a result replaces. Any that it does not describe get a description,
 * as readers could not find ours otherwise. */
static gpc_status keep_extras(writing *w, const gpc_las_vlr *vlr, gpc_error *err) {
    size_t offset = w->point_bytes = gpc_las_format_bytes(w->header.point_format);
    w->runs[w->run_count++] = (run){0, offset};
    for (size_t i = 0, bytes; offset < w->header.point_bytes; i++, offset += bytes) {
        gpc_las_field field;
        gpc_las_extra extra = {0};
        if (vlr && i < vlr->bytes / sizeof extra) extra = ((const gpc_las_extra *)(vlr + 1))[i];
        bytes = gpc_las_extra_field(&extra, offset, &field);
        if (!bytes || offset + bytes > w->header.point_bytes) {
            bytes = gpc_min(w->header.point_bytes - offset, UINT8_MAX);
            extra = (gpc_las_extra){.options = (uint8_t)bytes};
            snprintf(extra.name, sizeof extra.name, "bytes_%zu", offset);
            vlr = NULL;
        } else if (is_replaced(w, field.name)) {
            continue;
        }
        GPC_TRY(add_extra(w, &extra, bytes, err));
        w->runs[w->run_count++] = (run){offset, bytes};
    }
    return GPC_OK;
}

static gpc_status add_results(writing *w, gpc_error *err) {
    for (const gpc_column *column = w->out->columns + FIRST_RESULT; column < w->out->columns + w->out->column_count;
         column++) {
        gpc_las_extra extra = {.type = gpc_las_extra_type(stored_type(column))};
        if (strlen(column->name) > sizeof extra.name)
            return GPC_FAIL(err, GPC_EINPUT, "%s: the name '%s' is past LAS's limit of 32 bytes; write .ply",
                            w->out->name, gpc_column_name(column).text);
        memcpy(extra.name, column->name, strlen(column->name));
        GPC_TRY(add_extra(w, &extra, gpc_column_type_size(stored_type(column)), err));
    }
    return GPC_OK;
}

/* These describe how the old file was compressed or indexed. */
static bool is_outdated(const gpc_las_vlr *vlr) {
    enum { WAVEFORM_DATA = 65535, LAX_INDEX = 30 };
    return gpc_las_vlr_is(vlr, GPC_LAZ_VLR) || gpc_las_vlr_is(vlr, "copc", vlr->id) ||
           gpc_las_vlr_is(vlr, "LAStools", LAX_INDEX) || gpc_las_vlr_is(vlr, "LASF_Spec", WAVEFORM_DATA);
}

/* Starts from the header and the VLRs of OBS's first file. */
static gpc_status plan(writing *w, gpc_error *err) {
    gpc_span native = w->out->columns[RECORD].native;
    gpc_las_header *h = memcpy(&w->header, native.begin, sizeof w->header);
    const gpc_las_vlr *extras = NULL;
    h->point_format = (uint8_t)gpc_las_point_format(h);
    for (const char *at = native.begin + sizeof *h, *end; at < native.end; at = end) {
        const gpc_las_vlr *vlr = (const gpc_las_vlr *)at;
        end = at + sizeof *vlr + vlr->bytes;
        if (gpc_las_vlr_is(vlr, GPC_LAS_EXTRA_BYTES_VLR))
            extras = extras ? extras : vlr;
        else if (!is_outdated(vlr))
            GPC_TRY(gpc_values_add(&w->vlrs, (gpc_span){at, end}, err));
    }
    GPC_TRY(keep_extras(w, extras, err));
    GPC_TRY(add_results(w, err));
    const gpc_las_vlr vlr = {0, GPC_LAS_EXTRA_BYTES_VLR, (uint16_t)(w->extra_count * sizeof *w->extras)};
    h->vlr_count = (uint32_t)w->vlrs.count + 1;
    GPC_TRY(gpc_values_add(&w->vlrs, (gpc_span){(const char *)&vlr, (const char *)(&vlr + 1)}, err));
    GPC_TRY(gpc_values_add(&w->vlrs, (gpc_span){(const char *)w->extras, (const char *)w->extras + vlr.bytes}, err));
    if (w->out->obs_rows > UINT32_MAX || h->point_format >= GPC_LAS_FIRST_EXTENDED_FORMAT) h->minor = 4;
    h->header_bytes = h->minor == 4   ? sizeof *h
                      : h->minor == 3 ? offsetof(gpc_las_header, evlr_offset)
                                      : offsetof(gpc_las_header, waveform_offset);
    h->points_offset = (uint32_t)(h->header_bytes + w->vlrs.used);
    h->point_bytes = (uint16_t)w->point_bytes;
    h->encoding &= (uint16_t)~GPC_LAS_WAVEFORMS_INSIDE;
    memset((char *)h + offsetof(gpc_las_header, bounds), 0, sizeof *h - offsetof(gpc_las_header, bounds));
    return GPC_OK;
}

/* Tiles may differ in scale and offset, so each point is put on the grid of the first. */
static gpc_status place_point(writing *w, const gpc_values *values, size_t row, char *record, gpc_error *err) {
    gpc_las_header *h = &w->header;
    for (size_t axis = 0; axis < 3; axis++) {
        double steps = (((const double *)values[axis].bytes)[row] - h->shift[axis]) / h->scale[axis],
               whole = rint(steps);
        if (!(whole >= INT32_MIN && whole <= INT32_MAX))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: point %" PRIu64
                            " is beyond the reach of the scale and the offset of OBS's first file; write .ply",
                            w->out->name, h->points);
        w->largest_move = gpc_greater(w->largest_move, fabs(steps - whole));
        memcpy(record + axis * sizeof(int32_t), &(int32_t){(int32_t)whole}, sizeof(int32_t));
        double value = whole * h->scale[axis] + h->shift[axis];
        h->bounds[axis][0] = h->points ? gpc_greater(h->bounds[axis][0], value) : value;
        h->bounds[axis][1] = h->points ? gpc_lesser(h->bounds[axis][1], value) : value;
    }
    unsigned return_number = record[RETURNS_OFFSET] & (h->point_format < GPC_LAS_FIRST_EXTENDED_FORMAT ? 7 : 15);
    if (return_number) h->by_return[return_number - 1]++;
    h->points++;
    return GPC_OK;
}

static gpc_status make_records(writing *w, const gpc_values *values, size_t rows, gpc_error *err) {
    const gpc_column *columns = w->out->columns;
    size_t offset = 0;
    GPC_TRY(gpc_values_reserve(&w->records, 0, rows * w->point_bytes, err));
    for (size_t row = 0; row < rows; row++) {
        char *record = w->records.bytes + row * w->point_bytes;
        const char *old = values[RECORD].bytes + row * columns[RECORD].fixed_bytes;
        offset = 0;
        for (const run *r = w->runs; r < w->runs + w->run_count; offset += r++->bytes)
            memcpy(record + offset, old + r->offset, r->bytes);
        GPC_TRY(place_point(w, values, row, record, err));
    }
    for (uint32_t c = FIRST_RESULT; c < w->out->column_count;
         offset += gpc_column_type_size(stored_type(&columns[c++])))
        if (!gpc_values_spread(&values[c], columns[c].type, stored_type(&columns[c]), w->records.bytes + offset,
                               w->point_bytes))
            return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' has integers past 2^53, which would be rounded; write .parquet",
                            w->out->name, gpc_column_name(&columns[c]).text);
    return GPC_OK;
}

static gpc_status write_header(writing *w, gpc_export *out, gpc_error *err) {
    enum { MARK_OF_LAZ = 0x80 };
    gpc_las_header *h = &w->header;
    bool has_legacy_counts = h->point_format < GPC_LAS_FIRST_EXTENDED_FORMAT && h->points <= UINT32_MAX;
    h->legacy_points = has_legacy_counts ? (uint32_t)h->points : 0;
    for (size_t i = 0; i < 5; i++) h->legacy_by_return[i] = has_legacy_counts ? (uint32_t)h->by_return[i] : 0;
    if (w->laz) h->point_format |= MARK_OF_LAZ;
    if (w->largest_move > 0.01)
        gpc_note(out->callbacks,
                 "warning: %s: OBS's files differ in scale or offset, so points have moved by up to %g to the grid of "
                 "the first; .ply keeps them",
                 out->name, w->largest_move * gpc_greater(h->scale[0], gpc_greater(h->scale[1], h->scale[2])));
    GPC_TRY(out->write(out, w->vlrs.bytes, w->vlrs.used, h->header_bytes, err));
    return out->write(out, h, h->header_bytes, 0, err);
}

static gpc_status write_points(writing *w, gpc_export *out, gpc_error *err) {
    if (w->laz) GPC_TRY(w->laz->open_encoder(out, &w->header, &w->encoder, err));
    for (size_t rows = 1; rows;) {
        const gpc_values *values;
        uint64_t offset = w->header.points_offset + w->header.points * w->point_bytes;
        GPC_TRY(out->next(out, &values, &rows, err));
        GPC_TRY(make_records(w, values, rows, err));
        GPC_TRY(w->laz ? w->laz->encode(w->encoder, w->records.bytes, rows, err)
                       : out->write(out, w->records.bytes, rows * w->point_bytes, offset, err));
    }
    return write_header(w, out, err);
}

/* Without `out`, it only plans. */
static gpc_status plan_and_write(const gpc_export *planned, gpc_export *out, const gpc_laz_library *laz,
                                 gpc_error *err) {
    writing *w = calloc(1, sizeof *w);
    if (!w) return GPC_NO_MEMORY(err);
    w->out = planned;
    w->laz = laz;
    gpc_status status = plan(w, err);
    if (status == GPC_OK && out) status = write_points(w, out, err);
    if (laz) laz->close_encoder(w->encoder);
    gpc_values_free(&w->vlrs);
    gpc_values_free(&w->records);
    free(w);
    return status;
}

static gpc_status check(const gpc_export *out, gpc_error *err) { return plan_and_write(out, NULL, NULL, err); }

static gpc_status write_las(gpc_export *out, gpc_error *err) { return plan_and_write(out, out, NULL, err); }

static gpc_status write_laz(gpc_export *out, gpc_error *err) {
    void *library;
    GPC_TRY(gpc_module_symbol(&gpc_laszip_module, "gpc_laz", out->name, &library, err));
    return plan_and_write(out, out, library, err);
}

#define EXPORTER(function)                                                                                             \
    {                                                                                                                  \
        .contents = GPC_WRITES_NEIGHBOURS | GPC_WRITES_COUNTS, .layout = GPC_EXPORT_POINTS, .form = GPC_CELLS_PLAIN,   \
        .seeks = true, .point_columns = point_columns, .check = check, .write = (function)                             \
    }

const gpc_exporter gpc_las_exporter = EXPORTER(write_las), gpc_laz_exporter = EXPORTER(write_laz);
