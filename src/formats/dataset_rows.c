#include "formats/dataset_rows.h"

#include "base/arena.h"
#include "formats/dataset_choice.h"
#include "formats/space.h"
#include "io/codec.h"

#include <stdlib.h>

enum { MAX_BATCH_BYTES = 32 << 20, SPAN_VALUES = 1 << 15 };

typedef struct dataset_rows {
    gpc_rows rows;
    gpc_spill_buffer copy; /* The content of a compressed stream, since columns are not read in the file's order. */
    gpc_dataset *dataset;
    gpc_column_selection selection;
    gpc_dimensions space;
    size_t batch_rows;
} dataset_rows;

static const gpc_column *chosen(const dataset_rows *d, uint32_t i) {
    return &d->dataset->columns[d->selection.columns[i]];
}

/* The values that a chosen column has for each row. */
static uint64_t width_of(const dataset_rows *d, uint32_t i) {
    const gpc_dimensions *shape = &chosen(d, i)->dimensions;
    return shape->rank > d->space.rank ? shape->sizes[shape->rank - 1] : 1;
}

/* The dtype that holds a column as it is, with NaN for its missing values; or GPC_UNSET. */
static int own_dtype(const gpc_column *column) {
    return column->nullable && !gpc_column_type_is_float(column->type) ? GPC_UNSET
                                                                       : gpc_column_type_dtype(column->type);
}

/* The columns' own type, if they share one that devices take. Else a float that holds them all. */
static gpc_dtype common_dtype(const dataset_rows *d) {
    int dtype = own_dtype(chosen(d, 0));
    bool fits_f32 = true;
    for (uint32_t i = 0; i < d->selection.count; i++) {
        gpc_column_type type = chosen(d, i)->type;
        if (own_dtype(chosen(d, i)) != dtype) dtype = GPC_UNSET;
        fits_f32 &= type == GPC_COLUMN_F32 || gpc_column_type_size(type) <= 2;
    }
    return dtype != GPC_UNSET ? (gpc_dtype)dtype : (fits_f32 ? GPC_F32 : GPC_F64);
}

/* Some rows on their way from the columns' buffers to their place. */
typedef struct batch {
    const dataset_rows *d;
    uint64_t first;
    const gpc_column_read *reads; /* One for each chosen column. */
    char *to;
} batch;

GPC_INLINE void spread(const char *from, size_t count, size_t size, char *to, size_t stride) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * stride, from + i * size, size);
}

/* Puts chosen column `i` into some rows, from their value `first_value` on. */
static gpc_status place_column(const batch *b, uint32_t i, size_t first_value, size_t begin, size_t end,
                               gpc_error *err) {
    const gpc_rows *rows = &b->d->rows;
    const char *values = b->reads[i].values;
    gpc_column_type type = chosen(b->d, i)->type;
    size_t size = gpc_dtype_size(rows->dtype), width = width_of(b->d, i);
    const uint8_t *missing = b->reads[i].missing;
    size_t row_bytes = gpc_rows_row_bytes(rows), cell_bytes = width * size;
    char *to = b->to + begin * row_bytes + first_value * size;
    if (own_dtype(chosen(b->d, i)) == (int)rows->dtype) {
        switch (cell_bytes) {
        case 4: spread(values + begin * 4, end - begin, 4, to, row_bytes); break;
        case 8: spread(values + begin * 8, end - begin, 8, to, row_bytes); break;
        default: spread(values + begin * cell_bytes, end - begin, cell_bytes, to, row_bytes);
        }
        return GPC_OK;
    }
    for (size_t row = begin; row < end; row++, to += row_bytes) {
        for (size_t c = 0; c < width; c++) {
            double value = missing && missing[row * width + c] ? NAN : gpc_column_value(values, type, row * width + c);
            if (!isnan(value) && !gpc_column_value_is_exact(values, type, row * width + c))
                return GPC_FAIL(err, GPC_EINPUT,
                                "%s: row %" PRIu64 ": an integer past 2^53 has no exact float64; subtract an offset, "
                                "or save as float",
                                rows->name, b->first + row);
            if (rows->dtype == GPC_F32)
                ((float *)to)[c] = (float)value;
            else
                ((double *)to)[c] = value;
        }
    }
    return GPC_OK;
}

static gpc_status place_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const batch *b = context;
    size_t first_value = 0;
    for (uint32_t i = 0; i < b->d->selection.count; first_value += width_of(b->d, i++))
        GPC_TRY(place_column(b, i, first_value, begin, end, err));
    return GPC_OK;
}

/* Gives the bytes that a batch needs. With `memory`, it also fills the array of reads at its start. */
static size_t lay_out_batch(const dataset_rows *d, size_t rows, void *memory) {
    gpc_arena arena = gpc_arena_at(memory);
    gpc_column_read *reads = GPC_TAKE(&arena, gpc_column_read, d->selection.count);
    for (uint32_t i = 0; i < d->selection.count; i++) {
        void *values = gpc_arena_take(&arena, rows * width_of(d, i) * gpc_column_type_size(chosen(d, i)->type));
        bool needs_flags = chosen(d, i)->nullable && !gpc_column_type_is_float(chosen(d, i)->type);
        uint8_t *missing = needs_flags ? gpc_arena_take(&arena, rows * width_of(d, i)) : NULL;
        if (missing) memset(missing, 0, rows * width_of(d, i));
        if (memory) reads[i] = (gpc_column_read){d->selection.columns[i], values, missing};
    }
    return arena.used;
}

static gpc_status read_batch(batch *b, gpc_threads threads, size_t count, gpc_error *err) {
    const dataset_rows *d = b->d;
    GPC_TRY(gpc_space_read(d->dataset, &d->space, threads, b->reads, d->selection.count, b->first, count, err));
    return gpc_parallel_try(threads, count, gpc_ceil_div(SPAN_VALUES, d->rows.columns), place_span, b, err);
}

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    const dataset_rows *d = (const dataset_rows *)rows;
    if (!count) return GPC_OK;
    *rows->bytes_read += count * gpc_rows_row_bytes(rows);
    if (d->selection.count == 1 && own_dtype(chosen(d, 0)) == (int)rows->dtype)
        return gpc_space_read(d->dataset, &d->space, threads, &(gpc_column_read){d->selection.columns[0], to}, 1, first,
                              count, err);
    size_t step = gpc_min(count, d->batch_rows);
    void *memory = malloc(lay_out_batch(d, step, NULL));
    if (!memory) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (size_t done = 0; done < count && status == GPC_OK; done += step) {
        lay_out_batch(d, step, memory);
        batch b = {.d = d, .first = first + done, .reads = memory, .to = (char *)to + done * gpc_rows_row_bytes(rows)};
        status = read_batch(&b, threads, gpc_min(step, count - done), err);
    }
    free(memory);
    return status;
}

static uint64_t scratch_bytes(const gpc_rows *rows) {
    const dataset_rows *d = (const dataset_rows *)rows;
    return gpc_spill_buffer_scratch_bytes(&d->copy) + d->dataset->scratch_bytes;
}

static size_t held_bytes(const gpc_rows *rows) { return ((const dataset_rows *)rows)->dataset->held_bytes; }

static void close_rows(gpc_rows *rows) {
    dataset_rows *d = (dataset_rows *)rows;
    gpc_column_selection_free(&d->selection);
    gpc_dataset_close(&d->dataset);
    gpc_spill_buffer_close(&d->copy);
    free(d);
}

static gpc_status find_shape(dataset_rows *d, const gpc_open_request *request, gpc_error *err) {
    uint64_t columns = 0;
    for (uint32_t i = 0; i < d->selection.count; i++) {
        if (width_of(d, i) > GPC_MAX_COLUMNS - columns)
            return GPC_FAIL(err, GPC_EINPUT, "%s: its rows are past the limit of %d columns; is it transposed?",
                            d->rows.name, GPC_MAX_COLUMNS);
        columns += width_of(d, i);
        int dtype = own_dtype(chosen(d, i));
        if (dtype != GPC_UNSET) request->metadata->stored_dtypes |= 1U << dtype;
    }
    d->rows.count = gpc_dimensions_size(&d->space);
    if (d->rows.count && !columns)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its rows have no columns; save it again", d->rows.name);
    d->rows.columns = (uint32_t)columns;
    d->rows.dtype = common_dtype(d);
    request->metadata->decodes_blocks = d->dataset->decodes_blocks;
    d->batch_rows =
        gpc_ceil_div(gpc_min(request->options->memory / 64 + 1, MAX_BATCH_BYTES), gpc_max(columns, 1) * sizeof(double));
    if (d->selection.count == 1 && own_dtype(chosen(d, 0)) == GPC_UNSET)
        request->metadata->stored_type = gpc_column_type_name(chosen(d, 0)->type);
    return GPC_OK;
}

gpc_status gpc_dataset_rows(const gpc_open_request *request, gpc_dataset_opener *open, gpc_rows **rows,
                            gpc_error *err) {
    static const gpc_rows_ops ops = {
        .read = read_rows, .held_bytes = held_bytes, .scratch_bytes = scratch_bytes, .close = close_rows};
    const gpc_read_options *options = request->options;
    dataset_rows *d = calloc(1, sizeof *d);
    if (!d) return GPC_NO_MEMORY(err);
    d->rows = (gpc_rows){.ops = &ops, .name = request->source->name, .bytes_read = request->bytes_read};
    d->copy = gpc_spill_buffer_new(options->scratch, options->memory / 64);
    *rows = &d->rows;
    const gpc_source *source = request->source;
    if (gpc_source_is_sequential(source)) {
        GPC_TRY(gpc_decompress_all(request->source, &d->copy, options->callbacks, err));
        d->copy.source.name = source->name;
        source = &d->copy.source;
    }
    gpc_status status = open(source, options, &d->dataset, err);
    request->metadata->format_in_doubt = status == GPC_EINPUT;
    GPC_TRY(status);
    request->metadata->dataset = d->dataset;
    status = gpc_dataset_choose(request, d->dataset, &d->selection, err);
    d->space = request->metadata->space;
    request->metadata->shape_unknown = status == GPC_EINPUT && options->accept_unknown && !options->columns;
    if (request->metadata->shape_unknown && d->dataset->is_table && d->dataset->column_count)
        d->rows.count = d->dataset->columns->dimensions.sizes[0];
    if (request->metadata->shape_unknown) return GPC_OK;
    return status == GPC_OK ? find_shape(d, request, err) : status;
}
