/* .fvecs, .ivecs and .bvecs: each row is its number of columns as an int32, and then its values. */
#include "formats/ann.h"

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    const gpc_format *format = request->format;
    int32_t columns = 0;
    *layout = (gpc_layout){.type = format->dtype, .prefix = sizeof columns};
    if (source->bytes == 0) return GPC_OK;
    if (source->bytes >= sizeof columns) GPC_TRY(gpc_source_read(source, &columns, sizeof columns, 0, err));
    if (columns <= 0 || columns > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: row 0: a count of %d columns shows that this is no .%s file; give --format", source->name,
                        columns, format->extension);
    layout->columns = (uint64_t)columns;
    uint64_t row_bytes = layout->prefix + layout->columns * gpc_type_size(layout->type);
    layout->rows = source->bytes / row_bytes;
    if (source->bytes % row_bytes == 0) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: row %" PRIu64 ": the file ends mid-row, as its %" PRIu64 " bytes are no multiple of %" PRIu64
                    "; copy it again",
                    source->name, layout->rows, source->bytes, row_bytes);
}

static gpc_status open_vecs(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, parse_header, rows, err);
}

static char *encode_values(char *to, gpc_items items) {
    size_t size = gpc_dtype_size(items.table->dtype);
    for (size_t i = 0, column = items.first % items.columns, run; i < items.count; i += run, column = 0) {
        run = gpc_min(items.columns - column, items.count - i);
        if (column == 0) to = gpc_put_word(to, (uint32_t)items.columns);
        to = mempcpy(to, (const char *)items.values + i * size, run * size);
    }
    return to;
}

static gpc_status vecs_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                               gpc_error *err) {
    if (table->content == GPC_NEIGHBOUR_LISTS) return gpc_ann_neighbours(encoder, format, name, table, true, err);
    size_t size = gpc_dtype_size(table->dtype);
    gpc_encoder_add_section(encoder, encode_values, size + sizeof(uint32_t),
                            table->rows * (table->columns * size + sizeof(uint32_t)));
    return GPC_OK;
}

#define VECS_FORMAT(name, type, contents)                                                                              \
    { .extension = (name), .dtype = (type), .open = open_vecs, .writes = (contents), .encoder = vecs_encoder }

const gpc_format gpc_fvecs_format = VECS_FORMAT("fvecs", GPC_F32, GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS);
const gpc_format gpc_ivecs_format = VECS_FORMAT("ivecs", GPC_I32, GPC_WRITES_VALUES | GPC_WRITES_NEIGHBOURS);
const gpc_format gpc_bvecs_format = VECS_FORMAT("bvecs", GPC_U8, GPC_WRITES_VALUES);
