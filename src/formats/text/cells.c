#include "formats/text/cells.h"

#include "formats/text/blocks.h"

#include <stdlib.h>

typedef struct text_table {
    gpc_dataset dataset;
    gpc_rows owner;
    gpc_dialect dialect;
    gpc_column *columns;
    gpc_span *fields; /* Of one row, with their quotes. */
    uint64_t row;     /* The next one. */
    gpc_text_blocks blocks;
} text_table;

/* A row that has too many fields, or too few between spaces, may have shifted its columns. */
static gpc_status split(text_table *t, gpc_record record, gpc_error *err) {
    const gpc_dialect *dialect = &t->dialect;
    uint32_t fields = 0, width = 0;
    gpc_span rest = record.text, field;
    for (const char *start = rest.begin; gpc_next_field(&rest, dialect->syntax, &field); start = rest.begin, fields++) {
        if (field.begin < field.end) width = fields + 1;
        if (fields < dialect->width)
            t->fields[fields] = field.begin < field.end ? gpc_field_as_written(start, rest) : (gpc_span){0};
    }
    for (uint32_t c = fields; c < dialect->width; c++) t->fields[c] = (gpc_span){0};
    bool may_be_short = dialect->syntax.separator != ' ' || !width;
    if (width <= dialect->fields && (fields >= dialect->width || may_be_short)) return GPC_OK;
    gpc_error_set(err, "it has %u fields, but other rows have %u, so its columns cannot be kept; correct it", width,
                  dialect->width);
    return gpc_text_error_at(t->blocks.file, record.line, err);
}

static gpc_status add_field(const text_table *t, gpc_span field, gpc_values *values, gpc_error *err) {
    GPC_TRY(gpc_values_add(values, field, err));
    if (!field.begin || !t->dialect.syntax.quote) return GPC_OK;
    char *end = gpc_field_unquote(values->bytes + values->offsets[values->count - 1], field);
    values->offsets[values->count] = values->used = (size_t)(end - values->bytes);
    return GPC_OK;
}

static gpc_status read_cells(gpc_dataset *dataset, gpc_threads threads, const gpc_cell_read *reads, size_t read_count,
                             uint64_t first, size_t count, gpc_error *err) {
    text_table *t = (text_table *)dataset;
    gpc_text_blocks *blocks = &t->blocks;
    for (; t->row < first + count; t->row++) {
        GPC_TRY(gpc_blocks_find_rows(blocks, threads, &t->dialect, err));
        if (blocks->next_part == blocks->part_count) return gpc_source_changed(blocks->file, err);
        gpc_record record = gpc_part_take_row(&blocks->parts[blocks->next_part], &t->dialect);
        if (t->row < first) continue;
        GPC_TRY(split(t, record, err));
        for (size_t i = 0; i < read_count; i++) GPC_TRY(add_field(t, t->fields[reads[i].column], reads[i].values, err));
    }
    return GPC_OK;
}

static void close_table(gpc_dataset *dataset) {
    text_table *t = (text_table *)dataset;
    gpc_dialect_free(&t->dialect);
    free(t->blocks.block);
    free(t->columns);
    free(t->fields);
    free(t);
}

static void close_owner(gpc_rows *rows) { close_table((gpc_dataset *)((char *)rows - offsetof(text_table, owner))); }

gpc_status gpc_text_open_cells(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    static const gpc_dataset_ops ops = {.read_cells = read_cells, .close = close_table};
    static const gpc_rows_ops owner_ops = {.close = close_owner};
    text_table *t = calloc(1, sizeof *t);
    if (!t) return GPC_NO_MEMORY(err);
    t->owner = (gpc_rows){.ops = &owner_ops, .name = request->source->name};
    *rows = &t->owner;
    GPC_TRY(gpc_blocks_open(&t->blocks, request->source, request->options, &t->dialect, err));
    uint32_t width = t->dialect.heading ? t->dialect.width : 0;
    t->columns = calloc(width + (size_t)1, sizeof *t->columns);
    t->fields = calloc(width + (size_t)1, sizeof *t->fields);
    if (!t->columns || !t->fields) return GPC_NO_MEMORY(err);
    const char *name = t->dialect.heading;
    for (uint32_t c = 0; c < width; c++, name = strchr(name, 0) + 1)
        t->columns[c] = (gpc_column){name,
                                     GPC_COLUMN_TEXT,
                                     {1},
                                     .nullable = true,
                                     .is_untyped = true,
                                     .decimal_comma = t->dialect.decimal_comma};
    t->dataset = (gpc_dataset){&ops, request->source->name, t->columns, width, .is_table = true};
    request->metadata->dataset = &t->dataset;
    request->metadata->space = (gpc_dimensions){1};
    return GPC_OK;
}
