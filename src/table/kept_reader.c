#include "table/kept_reader.h"

#include "formats/dataset_choice.h"
#include "formats/space.h"
#include "formats/text/typing.h"

#include <stdlib.h>

void gpc_kept_reader_close(gpc_kept_reader *r) {
    gpc_open_file_close(&r->file);
    gpc_values_free_all(r->stored, r->stored ? r->kept->count : 0);
    free(r->found);
    free(r->cell_reads);
    free(r->column_reads);
    *r = (gpc_kept_reader){0};
}

static gpc_status open_file(gpc_kept_reader *r, size_t number, gpc_error *err) {
    uint32_t count = r->kept->count;
    if (r->file.path && r->file_number == number) return GPC_OK;
    if (!r->found) {
        r->found = calloc(count, sizeof *r->found);
        r->stored = calloc(count, sizeof *r->stored);
        r->cell_reads = calloc(count, sizeof *r->cell_reads);
        r->column_reads = calloc(count, sizeof *r->column_reads);
    }
    if (!r->found || !r->stored || !r->cell_reads || !r->column_reads) return GPC_NO_MEMORY(err);
    gpc_open_file_close(&r->file);
    r->file_number = number;
    GPC_TRY(gpc_input_open_columns(r->kept->input, number, &r->file, err));
    for (uint32_t c = 0; c < count; c++) GPC_TRY(gpc_kept_column_in(r->kept, c, &r->file, &r->found[c], err));
    return GPC_OK;
}

static bool needs_converting(const gpc_column *from, const gpc_column *to) {
    return from->type != to->type || from->fixed_bytes != to->fixed_bytes;
}

/* To texts from texts of a fixed size, or from a column that has only missing values. */
static gpc_status convert_texts(const gpc_column *from, const gpc_values *stored, gpc_values *values, gpc_error *err) {
    for (size_t i = 0; i < stored->count; i++) {
        gpc_span text = stored->missing[i] ? (gpc_span){0} : gpc_values_at(stored, from->fixed_bytes, i);
        if (text.begin) text.end = text.begin + strnlen(text.begin, gpc_span_size(text));
        GPC_TRY(gpc_values_add(values, text, err));
    }
    return GPC_OK;
}

static gpc_status convert_numbers(const gpc_kept_reader *r, uint32_t c, uint64_t first, gpc_values *values,
                                  gpc_error *err) {
    const gpc_column *from = &r->found[c].cell, *to = &r->kept->columns[c];
    const gpc_values *stored = &r->stored[c];
    size_t size = gpc_column_value_bytes(to);
    void *room;
    GPC_TRY(gpc_values_extend(values, stored->count, size, &room, err));
    uint8_t *missing = memcpy(values->missing + values->count - stored->count, stored->missing, stored->count);
    memset(room, 0, stored->count * size);
    for (size_t i = 0; i < stored->count; i++) {
        if (missing[i]) continue;
        if (from->is_untyped) {
            missing[i] =
                !gpc_typing_parse(gpc_values_at(stored, 0, i), from->decimal_comma, to->type, (char *)room + i * size);
            continue;
        }
        double value = gpc_column_value(stored->bytes, from->type, i);
        if (!gpc_column_value_is_exact(stored->bytes, from->type, i))
            return GPC_FAIL(
                err, GPC_EINPUT,
                "%s: row %" PRIu64
                ": '%s' is past 2^53, so the float64 of the other files cannot hold it; save them with one type",
                r->file.rows->name, first + i / gpc_dimensions_size(&to->dimensions), gpc_column_name(to).text);
        if (to->type == GPC_COLUMN_I64) ((int64_t *)room)[i] = (int64_t)value;
        if (to->type == GPC_COLUMN_F32) ((float *)room)[i] = (float)value;
        if (to->type == GPC_COLUMN_F64) ((double *)room)[i] = value;
    }
    return GPC_OK;
}

/* `first` is a row of the open file. */
static gpc_status read_file(gpc_kept_reader *r, gpc_threads threads, uint64_t first, size_t count, gpc_values *values,
                            gpc_error *err) {
    gpc_dataset *dataset = r->file.metadata.dataset;
    size_t cell_reads = 0, column_reads = 0;
    for (uint32_t c = 0; c < r->kept->count; c++) {
        const gpc_file_column *found = &r->found[c];
        gpc_values *to = needs_converting(&found->cell, &r->kept->columns[c]) ? &r->stored[c] : &values[c];
        gpc_values_clear(&r->stored[c]);
        if (found->by_cells) {
            r->cell_reads[cell_reads++] = (gpc_cell_read){found->index, found->as_bytes, to};
            continue;
        }
        size_t added = count * gpc_dimensions_size(&found->cell.dimensions);
        void *room;
        GPC_TRY(gpc_values_extend(to, added, gpc_column_value_bytes(&found->cell), &room, err));
        r->column_reads[column_reads++] = (gpc_column_read){found->index, room, to->missing + to->count - added};
    }
    if (cell_reads) GPC_TRY(dataset->ops->read_cells(dataset, threads, r->cell_reads, cell_reads, first, count, err));
    if (column_reads)
        GPC_TRY(gpc_space_read(dataset, &r->file.metadata.space, threads, r->column_reads, column_reads, first, count,
                               err));
    for (uint32_t c = 0; c < r->kept->count; c++) {
        if (!r->stored[c].count) continue;
        GPC_TRY(gpc_column_value_bytes(&r->kept->columns[c])
                    ? convert_numbers(r, c, first, &values[c], err)
                    : convert_texts(&r->found[c].cell, &r->stored[c], &values[c], err));
    }
    return GPC_OK;
}

gpc_status gpc_kept_read(gpc_kept_reader *r, gpc_threads threads, uint64_t first, size_t count, gpc_values *values,
                         gpc_error *err) {
    for (uint64_t end = first + count, rows; r->kept->count && first < end; first += rows) {
        const gpc_file_set *files = &r->kept->input->files;
        size_t number = gpc_file_set_find(files, first);
        rows = gpc_min(end, files->first_rows[number + 1]) - first;
        GPC_TRY(open_file(r, number, err));
        GPC_TRY(read_file(r, threads, first - files->first_rows[number], rows, values, err));
    }
    return GPC_OK;
}
