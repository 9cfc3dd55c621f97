#include "formats/las/points.h"

#include "formats/las/fields.h"
#include "formats/las/laz.h"
#include "formats/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { BUFFER_BYTES = 128 << 10, USUAL_CHUNK_POINTS = 50000, DECODER_BYTES = 2 << 20 };

typedef struct las_points {
    gpc_dataset dataset;
    const gpc_source *source;
    gpc_las_header header;
    gpc_values vlrs; /* The first is the header. */
    gpc_las_field *fields;
    gpc_column *columns;
    char record_type[80];
    size_t span_points; /* What one thread reads. Of a LAZ file, that is a chunk. */
    unsigned max_threads;
    const gpc_laz_library *laz; /* Or NULL. */
    gpc_laz_decoder *decoder;
} las_points;

/* One call of read_columns. */
typedef struct reading {
    const las_points *from;
    const gpc_column_read *reads;
    size_t read_count;
    uint64_t first, end;
} reading;

static void extract(const gpc_las_field *field, const char *records, size_t point_bytes, size_t count, char *to) {
    size_t size = gpc_column_type_size(field->type), width = gpc_max(field->width, 1);
    const char *from = records + field->offset;
    if (field->is_scaled && field->type == GPC_COLUMN_I32 && width == 1) {
        for (size_t i = 0; i < count; i++) {
            int32_t stored;
            memcpy(&stored, from + i * point_bytes, sizeof stored);
            ((double *)to)[i] = stored * field->scale[0] + field->shift[0];
        }
        return;
    }
    for (size_t i = 0; i < count * width; i++) {
        _Alignas(8) uint8_t stored[8] = {0};
        memcpy(stored, from + i / width * point_bytes + i % width * size, size);
        if (field->bits) *stored = (uint8_t)(*stored >> field->first_bit & ((1 << field->bits) - 1));
        if (field->is_scaled)
            ((double *)to)[i] =
                gpc_column_value(stored, field->type, 0) * field->scale[i % width] + field->shift[i % width];
        else
            memcpy(to + i * size, stored, size);
    }
}

static gpc_status read_points(const reading *r, uint64_t first, size_t count, char *records, gpc_error *err) {
    const las_points *p = r->from;
    size_t point_bytes = p->header.point_bytes;
    GPC_TRY(p->laz ? p->laz->decode(p->decoder, first, count, records, err)
                   : gpc_source_read(p->source, records, count * point_bytes,
                                     p->header.points_offset + first * point_bytes, err));
    for (const gpc_column_read *read = r->reads; read < r->reads + r->read_count; read++) {
        const gpc_column *column = &p->columns[read->column];
        const gpc_las_field *field = &p->fields[read->column];
        char *to =
            (char *)read->values + (first - r->first) * gpc_max(field->width, 1) * gpc_column_value_bytes(column);
        if (column->type == GPC_COLUMN_BYTES)
            memcpy(to, records, count * point_bytes);
        else
            extract(field, records, point_bytes, count, to);
    }
    return GPC_OK;
}

static gpc_status read_span(void *context, size_t span, size_t next, gpc_error *err) {
    const reading *r = context;
    const las_points *p = r->from;
    uint64_t start = (r->first / p->span_points + span) * p->span_points, end = gpc_min(r->end, start + p->span_points);
    size_t step = gpc_ceil_div(BUFFER_BYTES, p->header.point_bytes);
    char *records = malloc(step * p->header.point_bytes);
    gpc_status status = records ? GPC_OK : GPC_NO_MEMORY(err);
    for (uint64_t first = gpc_max(r->first, start); first < end && status == GPC_OK; first += step)
        status = read_points(r, first, gpc_min(step, end - first), records, err);
    free(records);
    return status;
}

static gpc_status read_columns(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads,
                               size_t read_count, const gpc_box *box, gpc_error *err) {
    const las_points *p = (const las_points *)dataset;
    reading r = {p, reads, read_count, box->start[0], box->start[0] + box->count[0]};
    threads.count = (unsigned)gpc_min(threads.count, p->max_threads);
    return gpc_parallel_try(threads, gpc_ceil_div(r.end, p->span_points) - r.first / p->span_points, 1, read_span, &r,
                            err);
}

static void close_points(gpc_dataset *dataset) {
    las_points *p = (las_points *)dataset;
    if (p->laz) p->laz->close_decoder(p->decoder);
    gpc_values_free(&p->vlrs);
    free(p->fields);
    free(p->columns);
    free(p);
}

static const gpc_las_vlr *find_vlr(const las_points *p, const char *user, uint16_t id) {
    for (size_t i = 1; i < p->vlrs.count; i++) {
        const gpc_las_vlr *vlr = (const gpc_las_vlr *)gpc_values_at(&p->vlrs, 0, i).begin;
        if (gpc_las_vlr_is(vlr, user, id)) return vlr;
    }
    return NULL;
}

/* Two files' records are of one type if all their fields agree, but for the scales of the coordinates. */
static gpc_column record_column(las_points *p, size_t count) {
    uint64_t hash = 0;
    for (const gpc_las_field *field = p->fields + 3; field < p->fields + count; field++) {
        const double facts[] = {field->type, field->offset, field->scale[0], field->shift[0]};
        hash = XXH3_64bits_withSeed(field->name, strlen(field->name), XXH3_64bits_withSeed(facts, sizeof facts, hash));
    }
    snprintf(p->record_type, sizeof p->record_type, "point format %u of %u bytes, layout %04x",
             gpc_las_point_format(&p->header), p->header.point_bytes, (uint16_t)hash);
    return (gpc_column){GPC_LAS_RECORD_COLUMN,
                        GPC_COLUMN_BYTES,
                        {1, {gpc_las_points(&p->header)}},
                        .fixed_bytes = p->header.point_bytes,
                        .is_part = true,
                        .type_name = p->record_type,
                        .native = {p->vlrs.bytes, p->vlrs.bytes + p->vlrs.used},
                        .is_opaque = true};
}

static gpc_status list_columns(las_points *p, bool with_record, gpc_error *err) {
    const gpc_las_vlr *vlr = find_vlr(p, GPC_LAS_EXTRA_BYTES_VLR);
    size_t extras = vlr ? vlr->bytes / sizeof(gpc_las_extra) : 0,
           offset = gpc_las_format_bytes(gpc_las_point_format(&p->header));
    p->fields = calloc(GPC_LAS_MAX_OWN_FIELDS + extras + 1, sizeof *p->fields);
    p->dataset.columns = p->columns = calloc(GPC_LAS_MAX_OWN_FIELDS + extras + 1, sizeof *p->columns);
    if (!p->fields || !p->columns) return GPC_NO_MEMORY(err);
    size_t count = gpc_las_own_fields(&p->header, p->fields);
    for (size_t i = 0; i < extras; i++) {
        offset += gpc_las_extra_field((const gpc_las_extra *)(vlr + 1) + i, offset, &p->fields[count]);
        count += offset <= p->header.point_bytes && p->fields[count].type != GPC_COLUMN_OTHER;
    }
    for (size_t c = 0; c < count; c++) {
        const gpc_las_field *field = &p->fields[c];
        p->columns[c] = (gpc_column){field->name,
                                     field->is_scaled ? GPC_COLUMN_F64 : field->type,
                                     {field->width ? 2 : 1, {gpc_las_points(&p->header), field->width}},
                                     c < 3 ? (gpc_axis)(GPC_AXIS_X + c) : GPC_NO_AXIS};
    }
    p->fields[count] = (gpc_las_field){0};
    if (with_record) p->columns[count] = record_column(p, count);
    p->dataset.column_count = (uint32_t)count + with_record;
    return GPC_OK;
}

/* The points start with the offset of the table of chunks, or with -1 if the file ends with it. Without that table,
 * LASzip would go on in silence, and decode from the start for every seek. */
static gpc_status check_chunks(const las_points *p, uint32_t chunk_points, gpc_error *err) {
    const gpc_source *source = p->source;
    uint64_t offset, points = gpc_las_points(&p->header);
    uint32_t table[2]; /* A version and a count. */
    GPC_TRY(gpc_source_read(source, &offset, sizeof offset, p->header.points_offset, err));
    if (offset == UINT64_MAX)
        GPC_TRY(gpc_source_read(source, &offset, sizeof offset, source->bytes - sizeof offset, err));
    if (offset <= p->header.points_offset || offset > source->bytes - sizeof table)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is cut short, or was never finished; copy or export it again",
                        source->name);
    GPC_TRY(gpc_source_read(source, table, sizeof table, offset, err));
    bool vary = chunk_points == UINT32_MAX || !chunk_points;
    if (table[1] && table[1] <= offset / sizeof(uint64_t) && (vary || table[1] == gpc_ceil_div(points, chunk_points)))
        return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: its %u chunks cannot hold the %" PRIu64 " points that its header counts; export it again",
                    source->name, table[1], points);
}

static gpc_status open_laz(las_points *p, const gpc_read_options *options, gpc_error *err) {
    typedef struct __attribute__((packed)) settings {
        uint16_t compressor;
        char versions[10];
        uint32_t chunk_points;
    } settings;
    enum { FIRST_CHUNKED_COMPRESSOR = 2 };
    const gpc_las_vlr *vlr = find_vlr(p, GPC_LAZ_VLR);
    if (!vlr || vlr->bytes < sizeof(settings))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it is marked as LAZ, but does not say how it is compressed; export it again",
                        p->source->name);
    const settings *s = (const settings *)(vlr + 1);
    bool chunked = s->compressor >= FIRST_CHUNKED_COMPRESSOR;
    if (chunked && gpc_las_points(&p->header)) GPC_TRY(check_chunks(p, s->chunk_points, err));
    p->span_points = s->chunk_points && s->chunk_points < UINT32_MAX ? s->chunk_points : USUAL_CHUNK_POINTS;
    p->max_threads = chunked ? (unsigned)gpc_clamp(options->memory / 8 / DECODER_BYTES, 1, options->threads.count) : 1;
    p->dataset.decodes_blocks = true;
    p->dataset.held_bytes = (size_t)p->max_threads * DECODER_BYTES;
    void *library;
    GPC_TRY(gpc_module_symbol(&gpc_laszip_module, "gpc_laz", p->source->name, &library, err));
    p->laz = library;
    return p->laz->open_decoder(p->source, &p->header, !options->columns && !options->for_cells, &p->decoder, err);
}

gpc_status gpc_las_open_points(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                               gpc_error *err) {
    static const gpc_dataset_ops ops = {.read = read_columns, .close = close_points};
    las_points *p = malloc(sizeof *p);
    if (!p) return GPC_NO_MEMORY(err);
    *p = (las_points){{&ops, source->name, .is_table = true},
                      source,
                      .span_points = USUAL_CHUNK_POINTS / 2,
                      .max_threads = UINT16_MAX};
    *dataset = &p->dataset;
    const gpc_las_header *h = &p->header;
    GPC_TRY(gpc_las_read_header(source, &p->header, err));
    GPC_TRY(gpc_las_check_header(source, h, err));
    if (gpc_las_point_format(h) >= GPC_LAS_FORMATS || h->point_bytes < gpc_las_format_bytes(gpc_las_point_format(h)))
        return GPC_FAIL(err, GPC_EINPUT, "%s: there is no point format %u of %u bytes; export it again", source->name,
                        gpc_las_point_format(h), h->point_bytes);
    GPC_TRY(gpc_values_add(&p->vlrs, (gpc_span){(const char *)h, (const char *)(h + 1)}, err));
    GPC_TRY(gpc_las_read_vlrs(source, h, &p->vlrs, err));
    GPC_TRY(list_columns(p, options->for_cells, err));
    return h->point_format & GPC_LAS_COMPRESSED ? open_laz(p, options, err) : GPC_OK;
}
