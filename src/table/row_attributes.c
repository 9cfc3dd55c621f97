#include "table/row_attributes.h"

#include "formats/strided.h"

#include <stdlib.h>

static const gpc_threads ONE_THREAD = {NULL, 1};

gpc_status gpc_attribute_rows(gpc_spill_buffer *buffer, size_t value_bytes, const gpc_rows *like, gpc_rows **rows,
                              gpc_error *err) {
    gpc_rows shape = {.name = like->name,
                      .count = buffer->source.bytes / value_bytes,
                      .columns = 1,
                      .dtype = value_bytes == sizeof(uint32_t) ? GPC_I32 : GPC_F64,
                      .bytes_read = like->bytes_read};
    *rows = gpc_buffered_rows(buffer, &shape);
    return *rows ? GPC_OK : GPC_NO_MEMORY(err);
}

gpc_status gpc_tags_of_rows(const gpc_row_attributes *attributes, gpc_range rows, gpc_range *tags, gpc_error *err) {
    GPC_TRY(gpc_rows_read(attributes->tag_starts, ONE_THREAD, rows.first, 1, &tags->first, err));
    return gpc_rows_read(attributes->tag_starts, ONE_THREAD, rows.end, 1, &tags->end, err);
}

/* A tile of one row, whose `tags` the caller frees. */
typedef struct lone_row {
    gpc_attributes attributes;
    uint32_t group;
    uint64_t tag_starts[2];
} lone_row;

static gpc_status read_row(const gpc_row_attributes *from, uint64_t row, lone_row *to, gpc_error *err) {
    gpc_range tags;
    to->attributes = (gpc_attributes){&to->group, to->tag_starts};
    if (from->groups) GPC_TRY(gpc_rows_read(from->groups, ONE_THREAD, row, 1, &to->group, err));
    if (!from->tags) return GPC_OK;
    GPC_TRY(gpc_tags_of_rows(from, (gpc_range){row, row + 1}, &tags, err));
    to->tag_starts[1] = gpc_range_size(tags);
    to->attributes.tags = calloc(gpc_range_size(tags) + 1, sizeof(uint32_t));
    if (!to->attributes.tags) return GPC_NO_MEMORY(err);
    return gpc_rows_read(from->tags, ONE_THREAD, tags.first, gpc_range_size(tags), to->attributes.tags, err);
}

gpc_status gpc_rows_pass(const gpc_filter *filter, const gpc_row_attributes sides[2], uint64_t obs_row,
                         uint64_t ref_row, bool *passes, gpc_error *err) {
    lone_row obs = {0}, ref = {0};
    gpc_status status = read_row(&sides[GPC_OBS], obs_row, &obs, err);
    if (status == GPC_OK) status = read_row(&sides[GPC_REF], ref_row, &ref, err);
    if (status == GPC_OK) *passes = gpc_filter_passes(filter, &obs.attributes, 0, &ref.attributes, 0);
    free(obs.attributes.tags);
    free(ref.attributes.tags);
    return status;
}
