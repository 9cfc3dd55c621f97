#include "table/kept_columns.h"

#include "formats/dataset_choice.h"
#include "formats/space.h"
#include "formats/text/typing.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_CELL_BYTES = 1 << 20, TYPED_ROWS = 1024 };

typedef struct gpc_copy {
    struct gpc_copy *next;
    char bytes[];
} gpc_copy;

const char *gpc_kept_columns_copy(gpc_kept_columns *kept, gpc_span bytes) {
    gpc_copy *copy = calloc(1, sizeof *copy + gpc_span_size(bytes) + 1);
    if (!copy) return NULL;
    copy->next = kept->copies;
    kept->copies = copy;
    return memcpy(copy->bytes, bytes.begin, gpc_span_size(bytes));
}

void gpc_kept_columns_free(gpc_kept_columns *kept) {
    for (gpc_copy *next; kept->copies; kept->copies = next) {
        next = kept->copies->next;
        free(kept->copies);
    }
    free(kept->columns);
    *kept = (gpc_kept_columns){0};
}

static gpc_status own_text(gpc_kept_columns *kept, const char **text, gpc_error *err) {
    if (!*text) return GPC_OK;
    *text = gpc_kept_columns_copy(kept, gpc_span_of(*text));
    return *text ? GPC_OK : GPC_NO_MEMORY(err);
}

static gpc_status own_names(gpc_kept_columns *kept, gpc_dimensions *dimensions, gpc_error *err) {
    for (uint32_t d = 0; d < dimensions->rank; d++) GPC_TRY(own_text(kept, &dimensions->names[d], err));
    return GPC_OK;
}

/* Makes a column outlive its file. */
static gpc_status own_column(gpc_kept_columns *kept, gpc_column *column, gpc_error *err) {
    const char **texts[] = {&column->name, &column->type_name, &column->units, &column->long_name, &column->calendar};
    for (size_t i = 0; i < GPC_COUNT(texts); i++) GPC_TRY(own_text(kept, texts[i], err));
    if (column->native.begin) {
        const char *copy = gpc_kept_columns_copy(kept, column->native);
        if (!copy) return GPC_NO_MEMORY(err);
        column->native = (gpc_span){copy, copy + gpc_span_size(column->native)};
    }
    return own_names(kept, &column->dimensions, err);
}

static void describe_cells(gpc_cell_form form, gpc_file_column *found) {
    gpc_column *cell = &found->cell;
    bool is_number = gpc_column_type_is_number(cell->type) && cell->dimensions.rank == 1 && !cell->is_rounded;
    cell->dimensions = (gpc_dimensions){0};
    if (!cell->is_opaque) return;
    found->as_bytes = form == GPC_CELLS_NATIVE || (form == GPC_CELLS_PLAIN && is_number);
    if (!found->as_bytes) *cell = (gpc_column){cell->name, GPC_COLUMN_TEXT, .nullable = true};
    if (found->as_bytes && !is_number) cell->type = GPC_COLUMN_BYTES;
}

/* Sets `obstacle` if the column cannot be kept. */
static gpc_status describe(const gpc_metadata *file, gpc_cell_form form, gpc_file_column *found, const char **obstacle,
                           gpc_error *err) {
    gpc_dataset *dataset = file->dataset;
    const gpc_column *column = &dataset->columns[found->index];
    bool as_float = column->is_rounded && column->dimensions.rank == 1 && form == GPC_CELLS_PLAIN;
    *found =
        (gpc_file_column){found->index, dataset->ops->read_cells && !column->is_part && !as_float, .cell = *column};
    *obstacle = NULL;
    if (found->by_cells) {
        describe_cells(form, found);
        if (column->type == GPC_COLUMN_OTHER) *obstacle = "is of a type that cannot be read";
        return GPC_OK;
    }
    gpc_placement placement = gpc_place_column(&column->dimensions, &file->space);
    uint64_t width = gpc_dimensions_size(&placement.cell);
    if (column->type == GPC_COLUMN_OTHER || (!gpc_column_type_is_number(column->type) && width != 1))
        *obstacle = "is of a type that cannot be read";
    else if (!width || (!placement.shared && width > 1))
        *obstacle = "has no value for each row";
    else if (placement.is_ambiguous)
        *obstacle = "fits the rows in several ways, as its dimensions have no names";
    else if (width > MAX_CELL_BYTES / sizeof(double))
        *obstacle = "has over 2^17 values for each row";
    if (*obstacle) return GPC_OK;
    GPC_TRY(gpc_dataset_prepare(dataset, found->index, err));
    found->cell = *column;
    found->cell.dimensions = gpc_place_column(&column->dimensions, &file->space).cell;
    return GPC_OK;
}

static gpc_status refuse(const gpc_open_file *file, const gpc_column *column, const char *obstacle, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' %s, so it cannot be kept", file->rows->name,
                    gpc_column_name(column).text, obstacle);
}

gpc_status gpc_kept_column_in(const gpc_kept_columns *kept, uint32_t column, const gpc_open_file *file,
                              gpc_file_column *found, gpc_error *err) {
    const gpc_dataset *dataset = file->metadata.dataset;
    const gpc_column *wanted = &kept->columns[column];
    const char *obstacle = "is in the input's first file, but not in this one";
    for (found->index = 0; dataset && found->index < dataset->column_count; found->index++) {
        if (strcmp(dataset->columns[found->index].name, wanted->name) != 0) continue;
        GPC_TRY(describe(&file->metadata, kept->form, found, &obstacle, err));
        break;
    }
    return obstacle ? refuse(file, wanted, obstacle, err) : GPC_OK;
}

static void note_left_out(const gpc_kept_columns *kept, const gpc_column *column, const char *obstacle) {
    gpc_note(kept->input->options.callbacks, "%s: '%s' %s, so it is not kept", kept->input->name,
             gpc_column_name(column).text, obstacle);
}

static gpc_status add_column(gpc_kept_columns *kept, const gpc_open_file *file, uint32_t index, bool by_name,
                             gpc_error *err) {
    gpc_file_column found = {index};
    const char *obstacle;
    GPC_TRY(describe(&file->metadata, kept->form, &found, &obstacle, err));
    for (uint32_t c = 0; c < index; c++)
        if (strcmp(file->metadata.dataset->columns[c].name, found.cell.name) == 0)
            obstacle = "is the name of an earlier column too";
    if (obstacle && by_name) return refuse(file, &found.cell, obstacle, err);
    if (obstacle) note_left_out(kept, &found.cell, obstacle);
    if (obstacle) return GPC_OK;
    kept->columns[kept->count] = found.cell;
    return own_column(kept, &kept->columns[kept->count++], err);
}

static gpc_status choose(gpc_kept_columns *kept, const gpc_open_file *file, gpc_keep_request request, gpc_error *err) {
    const gpc_dataset *dataset = file->metadata.dataset;
    bool all = strcasecmp(request.list, "all") == 0;
    if (!dataset || !dataset->column_count)
        return request.is_optional ? GPC_OK
                                   : GPC_FAIL(err, GPC_EINPUT, "%s: it has no named columns to keep", file->rows->name);
    kept->space = file->metadata.space;
    GPC_TRY(own_names(kept, &kept->space, err));
    gpc_column_selection chosen = {0};
    gpc_status status = all ? gpc_column_selection_range(&chosen, 0, dataset->column_count, err)
                            : gpc_dataset_find_columns(dataset, request.list, &chosen, err);
    kept->count = 0;
    kept->columns = calloc(chosen.count + (size_t)1, sizeof *kept->columns);
    if (!kept->columns) status = GPC_NO_MEMORY(err);
    for (uint32_t i = 0; i < chosen.count && status == GPC_OK; i++)
        if (!all || !dataset->columns[chosen.columns[i]].is_part)
            status = add_column(kept, file, chosen.columns[i], !all, err);
    gpc_column_selection_free(&chosen);
    return status;
}

static const char *type_name(const gpc_column *column) {
    return column->type_name ? column->type_name : gpc_column_type_name(column->type);
}

/* Makes a kept column's type hold that of one more file. */
static gpc_status widen(gpc_kept_columns *kept, gpc_column *column, const gpc_column *own, const char *file,
                        gpc_error *err) {
    column->nullable |= own->nullable;
    if (own->is_all_null) return GPC_OK;
    if (column->is_all_null) {
        *column = *own;
        column->nullable = true;
        return own_column(kept, column, err);
    }
    bool plain = !column->is_opaque && !own->is_opaque;
    bool agree = gpc_dimensions_agree(&column->dimensions, &own->dimensions) && column->is_untyped == own->is_untyped;
    if (agree && column->type == own->type && (plain || strcmp(type_name(column), type_name(own)) == 0)) return GPC_OK;
    if (!agree || !plain || !gpc_column_type_is_number(column->type) || !gpc_column_type_is_number(own->type))
        return GPC_FAIL(
            err, GPC_EINPUT,
            "%s: '%s' differs in type or shape from that of earlier files (%s, not %s), so it cannot be kept", file,
            gpc_column_name(column).text, gpc_excerpt_of(type_name(own)).text, gpc_excerpt_of(type_name(column)).text);
    bool integers = column->type < GPC_COLUMN_U64 && own->type < GPC_COLUMN_U64;
    gpc_column_type wide = integers ? GPC_COLUMN_I64 : GPC_COLUMN_F64;
    if (column->type != wide)
        gpc_note(kept->input->options.callbacks, "%s: '%s' has another type than in earlier files, so it is kept as %s",
                 file, gpc_column_name(column).text, gpc_column_type_name(wide));
    column->type = wide;
    column->type_name = NULL;
    column->native = (gpc_span){0};
    return GPC_OK;
}

/* What is learned of the kept columns, file by file. */
typedef struct survey {
    gpc_kept_columns *kept;
    gpc_typing *typings;
    gpc_cell_read *reads;
    gpc_values *fields;
} survey;

/* This also finds a row whose fields are out of place, so that it does not stop the run after the search. */
static gpc_status find_types(survey *s, gpc_dataset *text, uint64_t rows, gpc_error *err) {
    const gpc_read_options *options = &s->kept->input->options;
    for (uint64_t first = 0; first < rows; first += TYPED_ROWS) {
        GPC_TRY(gpc_report_progress(options->callbacks, "checking", (double)first, (double)rows, "rows", err));
        GPC_TRY(text->ops->read_cells(text, options->threads, s->reads, s->kept->count, first,
                                      gpc_min(TYPED_ROWS, rows - first), err));
        for (uint32_t c = 0; c < s->kept->count; c++) {
            if (s->kept->form != GPC_CELLS_AS_TEXT)
                gpc_typing_add(&s->typings[c], &s->fields[c], text->columns->decimal_comma);
            gpc_values_clear(&s->fields[c]);
        }
    }
    return GPC_OK;
}

static gpc_status survey_file(survey *s, const gpc_open_file *file, uint64_t rows, gpc_error *err) {
    gpc_kept_columns *kept = s->kept;
    for (uint32_t c = 0; c < kept->count; c++) {
        gpc_file_column found;
        GPC_TRY(gpc_kept_column_in(kept, c, file, &found, err));
        GPC_TRY(widen(kept, &kept->columns[c], &found.cell, file->rows->name, err));
        s->reads[c] = (gpc_cell_read){.column = found.index, .values = &s->fields[c]};
    }
    return kept->columns->is_untyped ? find_types(s, file->metadata.dataset, rows, err) : GPC_OK;
}

static gpc_status survey_files(survey *s, gpc_open_file *file, size_t first, gpc_error *err) {
    gpc_input *input = s->kept->input;
    for (size_t i = first; i < input->files.count; i++) {
        uint64_t rows = input->files.first_rows[i + 1] - input->files.first_rows[i];
        if (!rows) continue;
        GPC_TRY(gpc_report_progress(input->options.callbacks, "opening", (double)i, (double)input->files.count, "files",
                                    err));
        if (i > first) GPC_TRY(gpc_input_open_columns(input, i, file, err));
        GPC_TRY(survey_file(s, file, rows, err));
        gpc_open_file_close(file);
    }
    return GPC_OK;
}

/* Gives each column the type in which it is written, and leaves out those that the output cannot hold. */
static void settle_types(gpc_kept_columns *kept, const gpc_typing *typings, gpc_keep_request request) {
    uint32_t count = 0;
    for (uint32_t c = 0; c < kept->count; c++) {
        gpc_column column = kept->columns[c];
        if (column.is_untyped) column.type = gpc_typing_result(typings[c]);
        if (column.type == GPC_COLUMN_TEXT) column.fixed_bytes = 0;
        if (column.type == GPC_COLUMN_BF16 || (column.type == GPC_COLUMN_F16 && !column.native.begin))
            column.type = GPC_COLUMN_F32;
        if (!request.only_numbers || (gpc_column_type_is_number(column.type) && !column.dimensions.rank))
            kept->columns[count++] = column;
        else
            note_left_out(kept, &column, "is not one number a row, as a point's attribute must be");
    }
    kept->count = count;
}

static gpc_status survey_input(gpc_kept_columns *kept, gpc_open_file *file, size_t first, gpc_keep_request request,
                               gpc_error *err) {
    size_t count = kept->count;
    survey s = {kept, calloc(count, sizeof *s.typings), calloc(count, sizeof *s.reads),
                calloc(count, sizeof *s.fields)};
    gpc_status status = s.typings && s.reads && s.fields ? survey_files(&s, file, first, err) : GPC_NO_MEMORY(err);
    if (status == GPC_OK) settle_types(kept, s.typings, request);
    gpc_values_free_all(s.fields, count);
    free(s.typings);
    free(s.reads);
    return status;
}

gpc_status gpc_kept_columns_find(gpc_kept_columns *kept, gpc_input *input, gpc_keep_request request, gpc_error *err) {
    *kept = (gpc_kept_columns){.input = input, .form = request.form};
    if (!input->files.count)
        return request.is_optional
                   ? GPC_OK
                   : GPC_FAIL(err, GPC_EINPUT, "%s: an array has no named columns to keep", input->name);
    gpc_open_file file;
    size_t first = gpc_file_set_find(&input->files, 0);
    gpc_status status = gpc_input_open_columns(input, first, &file, err);
    if (status == GPC_OK) status = choose(kept, &file, request, err);
    if (status == GPC_OK && kept->count) status = survey_input(kept, &file, first, request, err);
    gpc_open_file_close(&file);
    return status;
}
