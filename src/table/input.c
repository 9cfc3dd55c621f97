#include "table/input.h"

#include "table/many_files.h"
#include "table/slice.h"
#include "table/spooled.h"
#include "table/unskipped.h"

#include <stdlib.h>

static gpc_input *new_input(const char *name, const gpc_read_options *options) {
    gpc_input *input = calloc(1, sizeof *input);
    if (!input) return NULL;
    gpc_metadata_init(&input->metadata, options->format ? options->format : gpc_format_of_path(name), options);
    input->skipped.list = gpc_spill_buffer_new(options->scratch, options->memory / 64);
    input->options = *options;
    return input;
}

void gpc_input_close(gpc_input **input) {
    if (!*input) return;
    gpc_rows_close(&(*input)->source);
    for (size_t i = 0; i < GPC_MAX_OWN_ATTRIBUTES; i++) gpc_rows_close(&(*input)->own_attributes[i]);
    gpc_spill_buffer_close(&(*input)->skipped.list);
    gpc_metadata_free(&(*input)->metadata);
    gpc_file_set_free(&(*input)->files);
    free(*input);
    *input = NULL;
}

gpc_status gpc_input_skip_rows(gpc_input *input, gpc_selection selection, gpc_error *err) {
    GPC_TRY(gpc_find_skipped(input->source, selection, &input->metadata, &input->options, &input->skipped,
                             &input->invalid_rows, err));
    /* The first release gave empty rows no number, so its checkpoints of such a file must not be resumed. */
    if (input->skipped.count && !input->options.skip_invalid)
        gpc_metadata_hash(&input->metadata, &input->skipped.count, sizeof input->skipped.count);
    input->rows -= input->skipped.count;
    return gpc_leave_out_skipped(&input->source, &input->skipped, err);
}

gpc_status gpc_input_check_length(const char *name, uint64_t rows, const gpc_input *input, gpc_error *err) {
    if (rows == input->rows_before_slicing) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: it has %" PRIu64 " rows, but %s has %" PRIu64 "; it needs one for each of those", name, rows,
                    input->name, input->rows_before_slicing);
}

gpc_status gpc_input_keep_attribute(gpc_input *input, gpc_spill_buffer *buffer, size_t value_bytes, bool has_skipped,
                                    gpc_rows **rows, gpc_error *err) {
    gpc_rows **own = input->own_attributes;
    while (*own) own++;
    input->attribute_bytes += gpc_spill_buffer_held_bytes(buffer);
    GPC_TRY(gpc_attribute_rows(buffer, value_bytes, input->source, own, err));
    if (has_skipped) GPC_TRY(gpc_leave_out_skipped(own, &input->skipped, err));
    *rows = *own;
    return GPC_OK;
}

/* The steps that follow once a file or an array has become a row source. */
static gpc_status finish_opening(gpc_input *input, const gpc_read_options *options, gpc_error *err) {
    if ((options->labels[0] || options->labels[1]) && input->source->count && !gpc_metadata_is_text(&input->metadata))
        return GPC_FAIL(err, GPC_EINPUT, "%s: only a text has labels; give --%s-keep for its columns",
                        input->source->name, options->labels[0] ? "obs" : "ref");
    input->rows_before_slicing = input->source->count;
    GPC_TRY(gpc_slice_rows(&input->source, options->rows, &input->first_row, err));
    const uint64_t slice[] = {input->first_row, input->source->count};
    if (input->source->count < input->rows_before_slicing) gpc_metadata_hash(&input->metadata, slice, sizeof slice);
    input->name = input->source->name;
    input->rows = input->source->count;
    input->columns = input->source->columns;
    input->dtype = input->source->dtype;
    return options->defers_skipping ? GPC_OK : gpc_input_skip_rows(input, (gpc_selection){0}, err);
}

static gpc_status open_files(gpc_input *input, const char *name, const gpc_source *same, gpc_error *err) {
    gpc_open_request request = {
        .options = &input->options, .metadata = &input->metadata, .bytes_read = &input->bytes_read};
    gpc_file_set *files = &input->files;
    const gpc_read_options *options = &input->options;
    for (size_t i = 0; i < options->path_count; i++) GPC_TRY(gpc_file_set_add(files, options->paths[i], err));
    if (!files->count && !options->supplied && gpc_names_file_set(name))
        GPC_TRY(gpc_file_set_list(files, name, options->format, options->callbacks, err));
    if (files->count) return gpc_many_files_rows(name, files, request, &input->source, err);
    GPC_TRY(gpc_file_set_add(files, name, err));
    GPC_TRY(gpc_file_rows(name, same ? same : options->supplied, request, &input->source, err));
    files->first_rows = calloc(2, sizeof *files->first_rows);
    if (!files->first_rows) return GPC_NO_MEMORY(err);
    files->first_rows[1] = input->source->count;
    return GPC_OK;
}

gpc_status gpc_input_open_columns(gpc_input *input, size_t number, gpc_open_file *file, gpc_error *err) {
    gpc_open_file_init(file, input->files.paths[number], &input->options);
    file->options.callbacks = &gpc_no_callbacks;
    file->options.for_cells = file->options.is_later_file = true;
    return gpc_open_file_open(file, input->metadata.file, &input->bytes_read, err);
}

/* `same` is as for gpc_file_rows. */
static gpc_status open_path(gpc_input **input, const char *path, const gpc_source *same,
                            const gpc_read_options *options, gpc_error *err) {
    gpc_input *in = *input = new_input(path, options);
    if (!in) return GPC_NO_MEMORY(err);
    in->path = path;
    gpc_status status = open_files(in, path, same, err);
    if (status == GPC_OK) status = finish_opening(in, options, err);
    if (status != GPC_OK) gpc_input_close(input);
    return status;
}

gpc_status gpc_input_open(gpc_input **input, const char *path, const gpc_read_options *options, gpc_error *err) {
    return open_path(input, path, NULL, options, err);
}

gpc_status gpc_input_open_again(const gpc_input *input, const gpc_read_options *options, gpc_input **other,
                                gpc_error *err) {
    return input->path ? open_path(other, input->path, input->metadata.file, options, err)
                       : gpc_input_of_array(other, input->name, &input->view, input->copier, options, err);
}

gpc_status gpc_input_of_array(gpc_input **input, const char *name, const gpc_view *view, gpc_copier copier,
                              const gpc_read_options *options, gpc_error *err) {
    gpc_input *in = *input = new_input(name, options);
    if (!in) return GPC_NO_MEMORY(err);
    gpc_open_request request = {.options = options, .metadata = &in->metadata, .bytes_read = &in->bytes_read};
    in->view = *view;
    in->copier = copier;
    gpc_status status = gpc_array_rows(name, view, copier, request, &in->source, err);
    if (status == GPC_OK) status = finish_opening(in, options, err);
    if (status != GPC_OK) gpc_input_close(input);
    return status;
}

gpc_status gpc_input_skip(gpc_input *input, uint64_t row, const gpc_callbacks *callbacks, gpc_error *err) {
    if (!input->source->sequential || !row) return GPC_OK;
    void *passed = malloc(gpc_input_row_bytes(input));
    if (!passed) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    uint64_t step = gpc_ceil_div(GPC_MIB, gpc_input_row_bytes(input));
    for (uint64_t at = 0; at < row && status == GPC_OK; at += step) {
        status = gpc_report_progress(callbacks, "skipping", (double)at, (double)row, "rows", err);
        if (status == GPC_OK) status = gpc_input_read(input, (gpc_threads){NULL, 1}, at, 1, passed, err);
    }
    free(passed);
    return status;
}

gpc_status gpc_input_spool(gpc_input *input, gpc_threads threads, const gpc_callbacks *callbacks, gpc_error *err) {
    if (!input->source->sequential || !input->rows) return GPC_OK;
    return gpc_spool_rows(&input->source, input->options.scratch, input->options.memory / 16, threads, callbacks, err);
}

/* Sums a size over the buffers that lie outside the row source. */
static uint64_t sum_buffers(const gpc_input *input, uint64_t (*size)(const gpc_spill_buffer *)) {
    const gpc_labels *labels = input->metadata.labels;
    uint64_t bytes = size(&input->skipped.list);
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) bytes += size(&labels[i].ends) + size(&labels[i].text);
    return bytes;
}

size_t gpc_input_held_bytes(const gpc_input *input) {
    return gpc_rows_held_bytes(input->source) + input->attribute_bytes +
           sum_buffers(input, gpc_spill_buffer_held_bytes);
}

uint64_t gpc_input_scratch_bytes(const gpc_input *input) {
    uint64_t bytes = gpc_rows_scratch_bytes(input->source) + sum_buffers(input, gpc_spill_buffer_scratch_bytes);
    for (size_t i = 0; i < GPC_MAX_OWN_ATTRIBUTES; i++) bytes += gpc_rows_scratch_bytes(input->own_attributes[i]);
    return bytes;
}
