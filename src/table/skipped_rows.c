#include "table/skipped_rows.h"

enum { READ_AT_ONCE = 256 };

static void add_fence(gpc_skipped_rows *s, uint64_t kept_before) {
    if (!s->fence_step) s->fence_step = 1;
    if (s->count == s->fence_step * GPC_SKIP_FENCES) {
        for (size_t i = 0; i < GPC_SKIP_FENCES / 2; i++) s->fences[i] = s->fences[2 * i];
        s->fence_step *= 2;
    }
    if (s->count % s->fence_step == 0) s->fences[s->count / s->fence_step] = kept_before;
}

gpc_status gpc_skipped_rows_add(gpc_skipped_rows *s, const uint64_t *rows, size_t count, gpc_error *err) {
    uint64_t batch[READ_AT_ONCE];
    for (size_t done = 0, part; done < count; done += part) {
        part = gpc_min(count - done, READ_AT_ONCE);
        for (size_t i = 0; i < part; i++, s->count++) add_fence(s, batch[i] = rows[done + i] - s->count);
        GPC_TRY(gpc_spill_buffer_append(&s->list, batch, part * sizeof *batch, err));
    }
    return GPC_OK;
}

/* A search of the list. It counts the entries for which the entry plus `slope` times its position is at most `max`.
 * With a slope of 0 that sum is an index, and with 1 it is the skipped row. */
typedef struct probe {
    uint64_t slope, max;
} probe;

/* Searches `entries`, which are those at the positions first, first + step and so on. */
static uint64_t count_in(probe p, const uint64_t *entries, uint64_t count, uint64_t first, uint64_t step) {
    uint64_t low = 0;
    while (low < count) {
        uint64_t middle = (low + count) / 2;
        if (entries[middle] + p.slope * (first + middle * step) <= p.max)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static gpc_status count_all(const gpc_skipped_rows *s, probe p, uint64_t *count, gpc_error *err) {
    const gpc_source *list = &s->list.source;
    *count = s->count && list->fd < 0 ? count_in(p, (const uint64_t *)list->memory, s->count, 0, 1) : 0;
    if (!s->count || list->fd < 0) return GPC_OK;
    uint64_t fences = count_in(p, s->fences, gpc_ceil_div(s->count, s->fence_step), 0, s->fence_step);
    uint64_t high = gpc_min(fences * s->fence_step, s->count), entries[READ_AT_ONCE];
    for (*count = fences ? (fences - 1) * s->fence_step : 0; *count < high;) {
        uint64_t part = gpc_min(high - *count, READ_AT_ONCE), first = *count + (high - *count - part) / 2;
        GPC_TRY(gpc_source_read(list, entries, part * sizeof *entries, first * sizeof *entries, err));
        uint64_t passed = count_in(p, entries, part, first, 1);
        if (passed > 0) *count = first + passed;
        if (passed < part) high = first + passed;
    }
    return GPC_OK;
}

gpc_status gpc_skipped_rows_row_at(const gpc_skipped_rows *s, uint64_t index, uint64_t *row, gpc_error *err) {
    uint64_t before;
    GPC_TRY(count_all(s, (probe){0, index}, &before, err));
    *row = index + before;
    return GPC_OK;
}

gpc_status gpc_skipped_rows_index_of(const gpc_skipped_rows *s, uint64_t row, uint64_t *index, gpc_error *err) {
    uint64_t through, before = 0;
    GPC_TRY(count_all(s, (probe){1, row}, &through, err));
    if (row) GPC_TRY(count_all(s, (probe){1, row - 1}, &before, err));
    *index = through > before ? GPC_SKIPPED : row - before;
    return GPC_OK;
}

gpc_status gpc_skipped_rows_kept_before(const gpc_skipped_rows *s, uint64_t row, uint64_t *count, gpc_error *err) {
    uint64_t skipped = 0;
    if (row) GPC_TRY(count_all(s, (probe){1, row - 1}, &skipped, err));
    *count = row - skipped;
    return GPC_OK;
}

gpc_status gpc_skipped_cursor_begin(gpc_skipped_cursor *c, const gpc_skipped_rows *s, uint64_t row, gpc_error *err) {
    uint64_t kept;
    GPC_TRY(gpc_skipped_rows_kept_before(s, row, &kept, err));
    c->skipped = s;
    c->position = c->first_read = row - kept;
    return gpc_skipped_cursor_advance(c, err);
}

gpc_status gpc_skipped_cursor_advance(gpc_skipped_cursor *c, gpc_error *err) {
    uint64_t left = c->skipped->count - c->position, place = (c->position - c->first_read) % GPC_COUNT(c->entries);
    c->row = GPC_SKIPPED;
    if (!left) return GPC_OK;
    if (!place)
        GPC_TRY(gpc_source_read(&c->skipped->list.source, c->entries,
                                gpc_min(left * sizeof *c->entries, sizeof c->entries), c->position * sizeof *c->entries,
                                err));
    c->row = c->entries[place] + c->position++;
    return GPC_OK;
}
