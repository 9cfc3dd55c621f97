/* Opens an input: finds its format, its layout and its chosen columns. gather.c reads it. */
#include "table/input.h"

#include "formats/foreign.h"
#include "formats/las.h"
#include "formats/text/read.h"
#include "io/zstd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

static void hash_bytes(gpc_input *reader, const void *bytes, size_t count) {
    reader->reading_hash = XXH3_64bits_withSeed(bytes, count, reader->reading_hash);
}

/* Options that are not set add nothing, so that checkpoints from before these options keep their hash. */
static void hash_text_options(gpc_input *reader, const gpc_text_options *text) {
    const uint64_t set[] = {(uint64_t)text->delimiter, text->quote == GPC_MARK_NONE, text->comment == GPC_MARK_NONE,
                            text->first_line > 1 ? text->first_line : 0, text->missing != NULL};
    if (set[0] || set[1] || set[2] || set[3] || set[4]) hash_bytes(reader, set, sizeof set);
    if (text->missing) hash_bytes(reader, text->missing, strlen(text->missing));
}

void gpc_input_hash_order(gpc_input *reader, const gpc_column_selection *picks) {
    hash_bytes(reader, picks->columns, picks->count * sizeof *picks->columns);
}

gpc_status gpc_follow_order(const gpc_names *names, gpc_column_selection *picks, const char *file,
                            const gpc_read_options *options, bool *reordered, gpc_error *err) {
    bool differs = false;
    if (options->order) GPC_TRY(gpc_names_match(names, options->order, options->columns ? NULL : picks, &differs, err));
    *reordered = differs && !options->columns;
    if (*reordered)
        gpc_note(options->callbacks,
                 "%s: its columns are matched to those of OBS by name; --ref-columns sets another order", file);
    else if (differs)
        gpc_note(options->callbacks,
                 "warning: %s: the chosen columns have the names of OBS's in another order, and are "
                 "compared as chosen; choose both by name to match them",
                 file);
    return GPC_OK;
}

static gpc_input *new_reader(const char *name, const gpc_read_options *options) {
    gpc_input *reader = calloc(1, sizeof *reader);
    if (!reader) return NULL;
    reader->name = name;
    reader->file = reader->unpacked = GPC_NO_SOURCE;
    reader->spool = gpc_spill_buffer_new(options->scratch, options->memory / 16);
    reader->skips.list = gpc_spill_buffer_new(options->scratch, options->memory / 64);
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        reader->labels[i] = gpc_labels_new(options->scratch, options->memory / 64);
    reader->values = &reader->file;
    const gpc_format *format = reader->format = options->format ? options->format : gpc_format_of_path(name);
    const char *const choices[] = {format ? format->extension : "", options->columns ? options->columns : "",
                                   options->header == GPC_UNSET ? "" : (options->header ? "yes" : "no")};
    for (size_t i = 0; i < GPC_COUNT(choices); i++)
        reader->reading_hash = XXH3_64bits_withSeed(choices[i], strlen(choices[i]), reader->reading_hash);
    /* A label's column is left out of the values. */
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        if (options->labels[i] && !options->columns)
            reader->reading_hash =
                XXH3_64bits_withSeed(options->labels[i], strlen(options->labels[i]), reader->reading_hash);
    hash_text_options(reader, &options->text);
    return reader;
}

void gpc_input_close(gpc_input **reader) {
    if (!*reader) return;
    gpc_text_close(&(*reader)->text);
    gpc_source_close(&(*reader)->unpacked);
    gpc_source_close(&(*reader)->file);
    gpc_spill_buffer_close(&(*reader)->spool);
    gpc_spill_buffer_close(&(*reader)->skips.list);
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) gpc_labels_close(&(*reader)->labels[i]);
    gpc_column_selection_free(&(*reader)->picks);
    gpc_names_free(&(*reader)->names);
    free(*reader);
    *reader = NULL;
}

size_t gpc_input_held_bytes(const gpc_input *reader) {
    size_t bytes = gpc_spill_buffer_held_bytes(&reader->skips.list);
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        bytes +=
            gpc_spill_buffer_held_bytes(&reader->labels[i].ends) + gpc_spill_buffer_held_bytes(&reader->labels[i].text);
    return bytes + (reader->unpacked.decompressor ? reader->unpacked.decompressor->window_bytes : 0);
}

static const char axes[] = "xyz";
static const gpc_span axis_names[] = {{axes, axes + 1}, {axes + 1, axes + 2}, {axes + 2, axes + 3}};

/* A point cloud's columns have names, so they are matched like a table's. */
static gpc_status name_axes(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    gpc_heading heading = {reader->name, axis_names, GPC_COUNT(axis_names)};
    bool reordered;
    if (!options->columns) GPC_TRY(gpc_column_selection_range(&reader->picks, 0, heading.width, err));
    GPC_TRY(gpc_names_of(&reader->names, &reader->picks, heading, err));
    GPC_TRY(gpc_follow_order(&reader->names, &reader->picks, reader->name, options, &reordered, err));
    if (reordered) gpc_input_hash_order(reader, &reader->picks);
    return GPC_OK;
}

static gpc_status choose_columns(gpc_input *reader, const char *list, gpc_error *err) {
    const gpc_layout *layout = &reader->layout;
    if (layout->columns > GPC_MAX_COLUMNS)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %" PRIu64 " columns are past the limit of %d; is it transposed?",
                        reader->name, layout->columns, GPC_MAX_COLUMNS);
    if (layout->rows && !layout->columns)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its rows have no columns; save it again", reader->name);
    if (list && layout->columns)
        GPC_TRY(gpc_column_selection_parse(
            &reader->picks, list,
            (gpc_heading){reader->name, layout->type == GPC_SCALED ? axis_names : NULL, (uint32_t)layout->columns},
            err));
    reader->rows = layout->rows;
    reader->columns = reader->picks.count ? reader->picks.count : (uint32_t)layout->columns;
    reader->dtype = layout->type < GPC_DTYPE_COUNT ? (gpc_dtype)layout->type : GPC_F64;
    return GPC_OK;
}

static gpc_status open_text(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    GPC_TRY(gpc_text_open(reader, options, err));
    reader->values = &reader->spool.source;
    reader->bytes_read = reader->file.bytes;
    return choose_columns(reader, NULL, err);
}

static gpc_status find_layout(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    const gpc_format *format = reader->format;
    bool plain_bin = format->container == GPC_BIN && format->dtype == GPC_UNSET;
    switch (plain_bin && options->purpose == GPC_TO_SCORE ? GPC_TRUTH : format->container) {
    case GPC_NPY: return gpc_npy_layout(reader->values, &reader->layout, err);
    case GPC_VECS: return gpc_vecs_layout(reader->values, format, &reader->layout, err);
    case GPC_LAS: return gpc_las_layout(reader->values, &reader->layout, err);
    case GPC_PGM: return gpc_pgm_layout(reader->values, &reader->layout, err);
    case GPC_TRUTH: return gpc_truth_layout(reader->values, &reader->layout, err);
    default: return gpc_bin_layout(reader->values, format, options->hints, &reader->layout, err);
    }
}

/* Unpacks the whole file, to learn its size and perhaps to keep its bytes. */
static gpc_status unpack_all(gpc_input *reader, gpc_spill_buffer *keep, const gpc_callbacks *callbacks,
                             gpc_error *err) {
    char buffer[128 << 10];
    uint64_t done = 0;
    for (size_t got = sizeof buffer; got == sizeof buffer; done += got) {
        GPC_TRY(gpc_source_read_some(&reader->unpacked, buffer, sizeof buffer, done, &got, err));
        if (keep) GPC_TRY(gpc_spill_buffer_append(keep, buffer, got, err));
        GPC_TRY(gpc_report_progress(callbacks, "unpacking", (double)done, 0, "bytes", err));
    }
    reader->unpacked.bytes = done;
    if (keep) reader->values = &keep->source;
    return GPC_OK;
}

/* A header that agrees with the first frame's size spares a pass. gpc_input_verify sees that no more follows. */
static gpc_status find_streamed_layout(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    reader->unpacked.bytes = reader->unpacked.decompressor->likely_size;
    if (reader->unpacked.bytes != GPC_UNKNOWN_SIZE && find_layout(reader, options, err) == GPC_OK &&
        reader->layout.offset > 0 && reader->format->container != GPC_LAS)
        return GPC_OK;
    GPC_TRY(unpack_all(reader, NULL, options->callbacks, err));
    return find_layout(reader, options, err);
}

/* Whoever asks what a file holds cannot say that it is headerless. */
static gpc_status suspect_raw(gpc_input *reader, gpc_error *err) {
    char start[1024 + 1] = "";
    size_t bytes;
    GPC_TRY(gpc_source_read_some(reader->values, start, sizeof start - 1, 0, &bytes, err));
    for (size_t i = 0; i < bytes; i++)
        if ((unsigned char)start[i] < '\t') reader->format = gpc_format_named("raw");
    return GPC_OK;
}

static gpc_status open_file(gpc_input *reader, const gpc_read_options *options, gpc_error *err) {
    bool packed = gpc_is_compressed(reader->name);
    GPC_TRY(gpc_source_open_input(&reader->file, reader->name, options->scratch, options->callbacks, err));
    reader->name = reader->file.name;
    if (packed) {
        GPC_TRY(gpc_zstd_open(&reader->unpacked, &reader->file, options->memory, err));
        reader->values = &reader->unpacked;
    }
    if (!reader->format || reader->format->container == GPC_TEXT) GPC_TRY(gpc_refuse_foreign_text(reader->values, err));
    if (!reader->format && options->purpose == GPC_TO_DESCRIBE) GPC_TRY(suspect_raw(reader, err));
    if (!reader->format || reader->format->container == GPC_TEXT) return open_text(reader, options, err);
    gpc_status found = (gpc_input_streams(reader) ? find_streamed_layout : find_layout)(reader, options, err);
    if (!options->format || options->format->container != GPC_RAW)
        found = gpc_refuse_foreign_binary(reader->values, reader->format, &reader->layout, found, err);
    GPC_TRY(found);
    if (reader->layout.type == GPC_SCALED)
        GPC_TRY(gpc_las_note_withheld(reader->values, &reader->layout, options->threads, options->callbacks, err));
    if (reader->layout.neighbours && options->purpose < GPC_TO_SCORE)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it holds neighbours, not points; name the points' file", reader->name);
    if (reader->layout.grid[0] && options->purpose != GPC_TO_WEIGH && options->purpose != GPC_TO_DESCRIBE)
        return GPC_FAIL(err, GPC_EINPUT, "%s: the array has more than 2 dimensions; reshape it to (rows, columns)",
                        reader->name);
    if (packed && reader->layout.by_column) { /* a row's values lie in as many frames as it has columns */
        GPC_TRY(unpack_all(reader, &reader->spool, options->callbacks, err));
        GPC_TRY(gpc_layout_check_size(&reader->unpacked, &reader->layout, err));
    }
    return choose_columns(reader, options->columns, err);
}

gpc_status gpc_input_verify(const gpc_input *reader, gpc_error *err) {
    if (reader->values == &reader->unpacked) {
        char byte;
        size_t more;
        GPC_TRY(gpc_source_read_some(reader->values, &byte, 1, reader->values->bytes, &more, err));
        if (more)
            return GPC_FAIL(err, GPC_EINPUT, "%s: it holds more than its header says; pack it again", reader->name);
    }
    return gpc_source_verify(&reader->file, err);
}

gpc_status gpc_input_skip(gpc_input *reader, uint64_t row, const gpc_callbacks *callbacks, gpc_error *err) {
    if (!gpc_input_streams(reader) || !row) return GPC_OK;
    void *passed = malloc(gpc_input_row_bytes(reader));
    if (!passed) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    uint64_t step = gpc_ceil_div(GPC_MIB, gpc_input_row_bytes(reader));
    for (uint64_t at = 0; at < row && status == GPC_OK; at += step) {
        status = gpc_report_progress(callbacks, "skipping", (double)at, (double)row, "rows", err);
        if (status == GPC_OK) status = gpc_input_read(reader, (gpc_threads){NULL, 1}, at, 1, passed, err);
    }
    free(passed);
    return status;
}

static gpc_status copy_rows(gpc_input *reader, gpc_threads threads, const gpc_callbacks *callbacks, void *buffer,
                            size_t step, gpc_error *err) {
    for (uint64_t row = 0; row < reader->rows; row += step) {
        size_t count = gpc_min(step, reader->rows - row);
        GPC_TRY(gpc_report_progress(callbacks, "spooling", (double)row, (double)reader->rows, "rows", err));
        GPC_TRY(gpc_input_read(reader, threads, row, count, buffer, err));
        GPC_TRY(gpc_spill_buffer_append(&reader->spool, buffer, count * gpc_input_row_bytes(reader), err));
    }
    return gpc_input_verify(reader, err);
}

gpc_status gpc_input_spool(gpc_input *reader, gpc_threads threads, const gpc_callbacks *callbacks, gpc_error *err) {
    if (!gpc_input_streams(reader) || !reader->rows) return GPC_OK;
    size_t step = gpc_ceil_div(gpc_min(reader->spool.limit / 2 + 1, 4 * GPC_MIB), gpc_input_row_bytes(reader));
    void *buffer = malloc(step * gpc_input_row_bytes(reader));
    if (!buffer) return GPC_NO_MEMORY(err);
    gpc_status status = copy_rows(reader, threads, callbacks, buffer, step, err);
    free(buffer);
    GPC_TRY(status);
    gpc_text_close(&reader->text);
    gpc_source_close(&reader->unpacked);
    gpc_column_selection_free(&reader->picks);
    reader->sieves = reader->as_rows.sequential = false;
    reader->values = &reader->spool.source;
    reader->layout = (gpc_layout){.rows = reader->rows, .columns = reader->columns, .type = (int)reader->dtype};
    return GPC_OK;
}

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    return gpc_input_read((gpc_input *)rows, threads, first, count, to, err);
}

static const void *rows_on_device(gpc_rows *rows, uint64_t first, const void *device) {
    const gpc_input *input = (const gpc_input *)rows;
    return !device || input->values->copier.device == device ? gpc_input_rows_on_gpu(input, first) : NULL;
}

static gpc_status fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    GPC_TRY(gpc_skipped_rows_row_at(&((gpc_input *)rows)->skips, row, &row, err));
    return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", rows->name, row, cause);
}

static void describe_rows(gpc_input *input) {
    static const gpc_rows_ops ops = {read_rows, rows_on_device, fail_at};
    input->id = gpc_source_id(&input->file);
    input->as_rows = (gpc_rows){.ops = &ops,
                                .name = input->name,
                                .count = input->rows,
                                .columns = input->columns,
                                .dtype = input->dtype,
                                .sequential = gpc_input_streams(input),
                                .files = &input->id,
                                .file_count = input->file.opened.st_mode != 0,
                                .bytes_read = &input->bytes_read};
}

static uint64_t bytes_on_disk(const gpc_source *source) { return source->fd >= 0 ? source->bytes : 0; }

uint64_t gpc_input_scratch_bytes(const gpc_input *input) {
    uint64_t bytes = bytes_on_disk(&input->spool.source) + bytes_on_disk(&input->skips.list.source);
    for (const gpc_labels *labels = input->labels; labels < input->labels + GPC_LABEL_ROLES; labels++)
        bytes += bytes_on_disk(&labels->ends.source) + bytes_on_disk(&labels->text.source);
    return bytes + (input->file.opened.st_mode ? 0 : bytes_on_disk(&input->file));
}

gpc_status gpc_input_compare(const gpc_input *obs, const gpc_input *ref, const gpc_callbacks *callbacks,
                             gpc_error *err) {
    if (obs == ref || obs->layout.type != GPC_SCALED || ref->layout.type != GPC_SCALED) return GPC_OK;
    return gpc_las_compare_crs(obs->values, ref->values, callbacks, err);
}

static gpc_status conclude(gpc_input **reader, gpc_status status, const gpc_read_options *options, gpc_error *err) {
    if (status == GPC_OK && (options->labels[0] || options->labels[1]) && (*reader)->rows &&
        !(*reader)->preview.separator)
        status = GPC_FAIL(err, GPC_EINPUT, "%s: only a text has labels; leave out --%s-label", (*reader)->name,
                          options->labels[0] ? "obs" : "ref");
    if (status == GPC_OK && (*reader)->layout.type == GPC_SCALED) status = name_axes(*reader, options, err);
    if (status == GPC_OK) status = gpc_input_find_skips(*reader, options, err);
    /* The first release gave empty rows no number, so its checkpoints of such a file must not be resumed. */
    if (status == GPC_OK && (*reader)->skips.count && !options->skip_invalid)
        hash_bytes(*reader, &(*reader)->skips.count, sizeof(uint64_t));
    if (status == GPC_OK) describe_rows(*reader);
    if (status != GPC_OK) gpc_input_close(reader);
    return status;
}

gpc_status gpc_input_open(gpc_input **reader, const char *path, const gpc_read_options *options, gpc_error *err) {
    *reader = new_reader(path, options);
    if (!*reader) return GPC_NO_MEMORY(err);
    return conclude(reader, open_file(*reader, options, err), options, err);
}

gpc_status gpc_input_of_array(gpc_input **reader, gpc_source values, gpc_layout layout, const gpc_read_options *options,
                              gpc_error *err) {
    *reader = new_reader(values.name, options);
    if (!*reader) return GPC_NO_MEMORY(err);
    (*reader)->file = values;
    (*reader)->layout = layout;
    return conclude(reader, choose_columns(*reader, options->columns, err), options, err);
}
