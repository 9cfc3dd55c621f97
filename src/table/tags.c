#include "table/tags.h"

#include "formats/spmat.h"

#include <stdlib.h>

enum { BATCH = 1 << 14, MAX_TAGS_IN_ROW = 1 << 20 };

/* The tags stay in their file unless rows are skipped. Then those of the other rows are copied. */
typedef struct reading {
    gpc_input *file, *starts_file, *input;
    gpc_tag_counts counts;
    gpc_skipped_cursor skipped;
    gpc_spill_buffer starts, tags;
    uint64_t kept_rows, in_block, first_tag;
    gpc_range uncopied;
    uint64_t given[BATCH + 1], kept[BATCH];
    uint32_t buffer[BATCH];
} reading;

static gpc_status copy_tags(reading *r, gpc_error *err) {
    for (size_t count; (count = gpc_min(gpc_range_size(r->uncopied), BATCH)) > 0; r->uncopied.first += count) {
        GPC_TRY(gpc_input_read(r->file, (gpc_threads){NULL, 1}, r->uncopied.first, count, r->buffer, err));
        GPC_TRY(gpc_spill_buffer_append(&r->tags, r->buffer, count * sizeof *r->buffer, err));
    }
    return GPC_OK;
}

static gpc_status check_row(const reading *r, uint64_t row, gpc_range tags, gpc_error *err) {
    if (tags.end < tags.first || tags.end > r->file->rows)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: row %" PRIu64 ": its tags end before they start, or after the last; the file is damaged",
                        r->file->name, row);
    if (gpc_range_size(tags) <= MAX_TAGS_IN_ROW) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": its %" PRIu64 " tags are past the limit of %d",
                    r->file->name, row, gpc_range_size(tags), MAX_TAGS_IN_ROW);
}

static gpc_status keep_row(reading *r, gpc_range tags, gpc_error *err) {
    uint64_t count = gpc_range_size(tags);
    r->in_block = (r->kept_rows++ % GPC_TAG_BLOCK_ROWS ? r->in_block : 0) + count;
    r->counts = (gpc_tag_counts){r->counts.total + count, gpc_max(r->counts.most_in_row, count),
                                 gpc_max(r->counts.most_in_block, r->in_block)};
    if (!r->input->skipped.count) return GPC_OK;
    if (tags.first != r->uncopied.end) {
        GPC_TRY(copy_tags(r, err));
        r->uncopied.first = tags.first;
    }
    r->uncopied.end = tags.end;
    return GPC_OK;
}

/* `first` counts within the input's slice. */
static gpc_status read_batch(reading *r, uint64_t first, size_t count, gpc_error *err) {
    size_t kept = 0;
    GPC_TRY(gpc_input_read(r->starts_file, (gpc_threads){NULL, 1}, r->input->first_row + first + 1, count, r->given + 1,
                           err));
    for (size_t i = 0; i < count; i++) {
        gpc_range tags = {r->given[i], r->given[i + 1]};
        GPC_TRY(check_row(r, r->input->first_row + first + i, tags, err));
        if (first + i == r->skipped.row) {
            GPC_TRY(gpc_skipped_cursor_advance(&r->skipped, err));
            continue;
        }
        GPC_TRY(keep_row(r, tags, err));
        r->kept[kept++] = r->first_tag + r->counts.total;
    }
    r->given[0] = r->given[count];
    return gpc_spill_buffer_append(&r->starts, r->kept, kept * sizeof *r->kept, err);
}

static gpc_status read_all(reading *r, gpc_row_attributes *attributes, gpc_error *err) {
    gpc_input *input = r->input;
    const gpc_read_options *options = &r->file->options;
    gpc_read_options for_starts = *options;
    for_starts.format = &gpc_spmat_starts_format;
    GPC_TRY(gpc_input_open_again(r->file, &for_starts, &r->starts_file, err));
    GPC_TRY(gpc_input_check_length(r->file->name, r->starts_file->rows - 1, input, err));
    GPC_TRY(gpc_input_spool(r->file, options->threads, options->callbacks, err));
    GPC_TRY(gpc_skipped_cursor_begin(&r->skipped, &input->skipped, 0, err));
    GPC_TRY(gpc_input_read(r->starts_file, options->threads, input->first_row, 1, r->given, err));
    r->first_tag = input->skipped.count ? 0 : r->given[0];
    GPC_TRY(gpc_spill_buffer_append(&r->starts, &r->first_tag, sizeof r->first_tag, err));
    for (uint64_t first = 0, rows = gpc_input_all_rows(input); first < rows; first += BATCH) {
        GPC_TRY(gpc_report_progress(options->callbacks, "checking", (double)first, (double)rows, "rows", err));
        GPC_TRY(read_batch(r, first, gpc_min(BATCH, rows - first), err));
    }
    GPC_TRY(copy_tags(r, err));
    GPC_TRY(gpc_input_keep_attribute(input, &r->starts, sizeof(uint64_t), false, &attributes->tag_starts, err));
    attributes->tags = gpc_input_rows(r->file);
    return input->skipped.count
               ? gpc_input_keep_attribute(input, &r->tags, sizeof(uint32_t), false, &attributes->tags, err)
               : GPC_OK;
}

gpc_status gpc_read_tags(gpc_input *file, gpc_input *input, gpc_row_attributes *attributes, gpc_tag_counts *counts,
                         gpc_error *err) {
    reading *r = calloc(1, sizeof *r);
    if (!r) return GPC_NO_MEMORY(err);
    r->file = file;
    r->input = input;
    r->starts = r->tags = gpc_input_attribute_buffer(input);
    gpc_status status = read_all(r, attributes, err);
    *counts = r->counts;
    gpc_input_close(&r->starts_file);
    gpc_spill_buffer_close(&r->starts);
    gpc_spill_buffer_close(&r->tags);
    free(r);
    return status;
}
