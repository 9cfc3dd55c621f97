#include "table/export_batches.h"

#include "table/kept_reader.h"
#include "table/kept_store.h"
#include "table/result_lines.h"

#include <stdlib.h>

enum { MAX_BATCH_BYTES = 8 << 20, LINE_BYTES = 64, AXES = 3 };

struct gpc_export_batches {
    const gpc_export_columns *columns;
    const gpc_table *table;
    const gpc_export *out;
    gpc_input *obs;
    size_t batch_bytes;
    gpc_values *values; /* Of the batch, for each column. */

    gpc_lines lines;
    size_t first, count; /* The batch's lines among those. */
    int64_t *obs_rows;   /* Whose cells the batch has: one for each line, or in arrays one for each OBS row. */
    size_t obs_row_count;

    /* The window is the OBS rows whose cells have been read. */
    gpc_kept_reader obs_reader;
    gpc_values *window; /* For each of OBS's kept columns, and then for each axis. */
    uint64_t window_first;
    size_t window_rows, window_bytes, longest_obs_row;

    gpc_kept_store ref_store;
    gpc_line_reader reader;
};

/* A search's latitude comes first, and is a point's y. A row that was skipped has no position. */
static gpc_status place_coordinates(gpc_export_batches *b, const void *searched, uint64_t first_index, gpc_error *err) {
    const gpc_input *obs = b->obs;
    bool swapped = gpc_metric_takes_lat_lon(obs->options.metric.id);
    void *axes[AXES];
    for (size_t axis = 0; axis < AXES; axis++)
        GPC_TRY(gpc_values_extend(&b->window[b->columns->kept[0].count + axis], b->window_rows, sizeof(double),
                                  &axes[axis], err));
    for (size_t i = 0; i < b->window_rows; i++) {
        uint64_t index;
        GPC_TRY(gpc_skipped_rows_index_of(&obs->skipped, b->window_first - obs->first_row + i, &index, err));
        for (uint32_t c = 0; c < AXES; c++) {
            double *to = (double *)axes[swapped && c < 2 ? 1 - c : c] + i;
            *to = index == GPC_SKIPPED ? NAN : 0;
            if (index != GPC_SKIPPED && c < obs->columns)
                *to = gpc_value(searched, obs->dtype, (index - first_index) * obs->columns + c);
        }
    }
    return GPC_OK;
}

static gpc_status read_coordinates(gpc_export_batches *b, gpc_error *err) {
    uint64_t row = b->window_first - b->obs->first_row, first, end;
    GPC_TRY(gpc_skipped_rows_kept_before(&b->obs->skipped, row, &first, err));
    GPC_TRY(gpc_skipped_rows_kept_before(&b->obs->skipped, row + b->window_rows, &end, err));
    void *searched = calloc(b->window_rows, AXES * sizeof(double));
    if (!searched) return GPC_NO_MEMORY(err);
    gpc_status status =
        first < end ? gpc_input_read(b->obs, b->out->threads, first, end - first, searched, err) : GPC_OK;
    if (status == GPC_OK) status = place_coordinates(b, searched, first, err);
    free(searched);
    return status;
}

static size_t longest_cell(const gpc_column *column, const gpc_values *values) {
    size_t longest = gpc_dimensions_size(&column->dimensions) * gpc_column_value_bytes(column);
    for (size_t i = 0; !gpc_column_value_bytes(column) && i < values->count; i++)
        longest = gpc_max(longest, gpc_span_size(gpc_values_at(values, 0, i)));
    return longest + 1 + sizeof(uint64_t);
}

static gpc_status move_window(gpc_export_batches *b, uint64_t first, gpc_error *err) {
    const gpc_kept_columns *kept = &b->columns->kept[0];
    uint64_t rows_left = b->table->obs_first + b->table->rows - first;
    b->window_first = first;
    b->window_rows = gpc_min(gpc_kept_next_rows(b->window_rows, b->window_bytes, b->batch_bytes), rows_left);
    for (uint32_t c = 0; c < kept->count + AXES; c++) gpc_values_clear(&b->window[c]);
    GPC_TRY(gpc_kept_read(&b->obs_reader, b->out->threads, first, b->window_rows, b->window, err));
    b->window_bytes = b->window_rows * AXES * sizeof(double);
    b->longest_obs_row = 0;
    for (uint32_t c = 0; c < kept->count; c++) {
        b->window_bytes += b->window[c].used + b->window[c].count * (1 + sizeof(uint64_t));
        b->longest_obs_row += longest_cell(&kept->columns[c], &b->window[c]);
    }
    return b->columns->has_coordinates ? read_coordinates(b, err) : GPC_OK;
}

/* Takes the next lines, as far as the window reaches and as many as fit a batch. */
static gpc_status choose_lines(gpc_export_batches *b, gpc_error *err) {
    const gpc_lines *lines = &b->lines;
    b->first += b->count;
    b->count = b->obs_row_count = 0;
    if (b->first == lines->count) {
        b->first = 0;
        GPC_TRY(gpc_read_lines(&b->reader, &b->lines, err));
        if (!lines->count) return GPC_OK;
    }
    uint64_t row = (uint64_t)lines->obs[b->first];
    GPC_TRY(gpc_report_progress(b->out->callbacks, "writing", (double)(row - b->table->obs_first),
                                (double)b->table->rows, "rows", err));
    if (row >= b->window_first + b->window_rows) GPC_TRY(move_window(b, row, err));
    size_t line_bytes =
        LINE_BYTES + b->longest_obs_row + b->ref_store.longest_record + b->columns->kept[1].count * sizeof(uint64_t);
    for (size_t role = 0; role < GPC_LABEL_ROLES; role++)
        line_bytes += b->table->labels[role] ? b->table->labels[role]->longest_in_csv : 0;
    size_t end = gpc_min(lines->count, b->first + gpc_ceil_div(b->batch_bytes, line_bytes));
    bool once_a_row = b->columns->layout == GPC_EXPORT_GRID && b->table->content == GPC_NEIGHBOUR_LISTS;
    for (size_t i = b->first; i < end && (uint64_t)lines->obs[i] < b->window_first + b->window_rows; i++, b->count++)
        if (!once_a_row || lines->rank[i] == 1) b->obs_rows[b->obs_row_count++] = lines->obs[i];
    return GPC_OK;
}

/* `from` has 8 bytes for each line. Only integers are ever narrowed. */
static gpc_status fill_results(const gpc_export_batches *b, uint32_t c, const void *from, gpc_error *err) {
    const gpc_column *column = &b->columns->columns[c];
    gpc_values *values = &b->values[c];
    const int64_t *numbers = (const int64_t *)from + b->first;
    void *room;
    GPC_TRY(gpc_values_extend(values, b->count, gpc_column_type_size(column->type), &room, err));
    if (column->type != GPC_COLUMN_I32) memcpy(room, numbers, values->used);
    for (size_t i = 0; column->type == GPC_COLUMN_I32 && i < b->count; i++) ((int32_t *)room)[i] = (int32_t)numbers[i];
    for (size_t i = 0; column->nullable && i < b->count; i++) values->missing[i] = b->lines.ref[b->first + i] < 0;
    return GPC_OK;
}

static gpc_status fill_labels(const gpc_export_batches *b, uint32_t role, gpc_values *values, gpc_error *err) {
    const int64_t *rows = (role ? b->lines.ref : b->lines.obs) + b->first;
    for (size_t i = 0; i < b->count; i++) {
        char buffer[GPC_MAX_LABEL_BYTES];
        gpc_span label = {0};
        if (rows[i] >= 0 && !gpc_labels_get(b->table->labels[role], (uint64_t)rows[i], buffer, &label))
            return GPC_FAIL(err, GPC_EIO,
                            "the labels: cannot read them back from scratch; name another folder with --scratch");
        GPC_TRY(gpc_values_add(values, label, err));
    }
    return GPC_OK;
}

static gpc_status fill_column(void *context, size_t number, size_t end, gpc_error *err) {
    gpc_export_batches *b = context;
    uint32_t c = (uint32_t)number, index = b->columns->origins[c].index;
    const gpc_kept_columns *kept = b->columns->kept;
    gpc_values *values = &b->values[c];
    switch (b->columns->origins[c].origin) {
    case GPC_FROM_OBS_NUMBER: return fill_results(b, c, b->lines.obs, err);
    case GPC_FROM_RANK:
    case GPC_FROM_COUNT: return fill_results(b, c, b->lines.rank, err);
    case GPC_FROM_REF_NUMBER: return fill_results(b, c, b->lines.ref, err);
    case GPC_FROM_DISTANCE: return fill_results(b, c, b->lines.distance, err);
    case GPC_FROM_LABEL: return fill_labels(b, index, values, err);
    case GPC_FROM_OBS:
        return gpc_values_take(values, &b->window[index], gpc_dimensions_size(&kept->columns[index].dimensions),
                               gpc_column_value_bytes(&kept->columns[index]), b->obs_rows, b->obs_row_count,
                               b->window_first, err);
    case GPC_FROM_COORDINATE:
        return gpc_values_take(values, &b->window[kept->count + index], 1, sizeof(double), b->obs_rows,
                               b->obs_row_count, b->window_first, err);
    default: /* REF's first column fetches them all. */
        return index ? GPC_OK
                     : gpc_kept_store_fetch(&b->ref_store, b->out->threads, b->lines.ref + b->first, b->count, values,
                                            err);
    }
}

/* The rows of convert and gen, as one list or as a column each. */
static gpc_status next_values(gpc_export_batches *b, gpc_error *err) {
    const gpc_table *table = b->table;
    size_t size = gpc_dtype_size(table->dtype), row_bytes = gpc_max(table->columns, 1) * size;
    b->first += b->count;
    b->count = gpc_min(gpc_ceil_div(b->batch_bytes / 4, row_bytes), table->rows - b->first);
    GPC_TRY(gpc_report_progress(b->out->callbacks, "writing", (double)b->first, (double)table->rows, "rows", err));
    GPC_TRY(gpc_values_reserve(b->window, 0, b->count * row_bytes, err));
    GPC_TRY(gpc_source_read(b->reader.items, b->window->bytes, b->count * row_bytes, b->first * row_bytes, err));
    for (uint32_t c = 0; c < b->columns->count; c++) {
        size_t width = gpc_dimensions_size(&b->columns->columns[c].dimensions);
        void *room;
        GPC_TRY(gpc_values_extend(&b->values[c], b->count * width, size, &room, err));
        for (size_t i = 0; i < b->count; i++)
            room = mempcpy(room, b->window->bytes + i * row_bytes + c * size, width * size);
    }
    return GPC_OK;
}

gpc_status gpc_export_batches_next(gpc_export_batches *b, const gpc_values **values, size_t *rows, gpc_error *err) {
    bool joins = b->table->content != GPC_VALUES;
    for (uint32_t c = 0; c < b->columns->count; c++) gpc_values_clear(&b->values[c]);
    GPC_TRY(joins ? choose_lines(b, err) : next_values(b, err));
    *values = b->values;
    *rows = b->count;
    return joins && b->count ? gpc_parallel_try(b->out->threads, b->columns->count, 1, fill_column, b, err) : GPC_OK;
}

gpc_status gpc_export_batches_new(gpc_export_batches **batches, const gpc_export_columns *columns,
                                  const gpc_table *table, const gpc_keeping *keeping, const gpc_source *items,
                                  const gpc_export *out, gpc_error *err) {
    gpc_export_batches *b = *batches = calloc(1, sizeof *b);
    if (!b) return GPC_NO_MEMORY(err);
    b->columns = columns;
    b->table = table;
    b->out = out;
    b->obs = keeping->inputs[0];
    b->batch_bytes = gpc_min(out->memory / 32 + LINE_BYTES, MAX_BATCH_BYTES);
    b->obs_reader.kept = &columns->kept[0];
    b->reader.table = table;
    b->reader.items = items;
    b->reader.every_rank = columns->layout != GPC_EXPORT_LINES;
    b->reader.first_rank = columns->layout == GPC_EXPORT_NEAREST;
    b->reader.every_row = keeping->unmatched;
    GPC_TRY(gpc_kept_store_fill(&b->ref_store, &columns->kept[1], out->threads, out->memory, b->batch_bytes, err));
    size_t lines = b->batch_bytes / LINE_BYTES;
    b->values = calloc(columns->count, sizeof *b->values);
    b->window = calloc(columns->kept[0].count + AXES, sizeof *b->window);
    b->obs_rows = calloc(4 * lines, sizeof *b->obs_rows);
    b->lines.distance = calloc(lines, sizeof(double));
    if (!b->values || !b->window || !b->obs_rows || !b->lines.distance) return GPC_NO_MEMORY(err);
    b->lines =
        (gpc_lines){0, lines, b->obs_rows + lines, b->obs_rows + 2 * lines, b->obs_rows + 3 * lines, b->lines.distance};
    return GPC_OK;
}

void gpc_export_batches_free(gpc_export_batches *b) {
    if (!b) return;
    gpc_kept_store_close(&b->ref_store);
    gpc_kept_reader_close(&b->obs_reader);
    gpc_values_free_all(b->values, b->columns->count);
    gpc_values_free_all(b->window, b->columns->kept[0].count + AXES);
    free(b->obs_rows);
    free(b->lines.distance);
    free(b);
}
