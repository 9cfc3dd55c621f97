#include "table/renumber.h"

enum { CELLS_GRAIN = 2048 };

static gpc_status renumber_id(const gpc_skipped_rows *skips, int64_t *id, gpc_error *err) {
    return skips && *id >= 0 ? gpc_skipped_rows_row_at(skips, (uint64_t)*id, (uint64_t *)id, err) : GPC_OK;
}

static gpc_status renumber_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const gpc_renumbering *r = context;
    const gpc_table *table = r->table;
    for (size_t i = begin; i < end; i++) {
        if (table->content == GPC_NEIGHBOUR_LISTS)
            GPC_TRY(renumber_id(table->ref_skips, &((gpc_neighbour *)r->buffer)[i].ref, err));
        if (table->content != GPC_PAIR_LIST) continue;
        GPC_TRY(renumber_id(table->obs_skips, &((gpc_pair *)r->buffer)[i].obs, err));
        GPC_TRY(renumber_id(table->ref_skips, &((gpc_pair *)r->buffer)[i].ref, err));
    }
    return GPC_OK;
}

/* `held` is what the buffer has. */
static gpc_status empty(const gpc_renumbering *r, gpc_items *held, gpc_error *err) {
    GPC_TRY(gpc_parallel_try(r->threads, held->count, CELLS_GRAIN, renumber_span, (void *)r, err));
    GPC_TRY(r->put(r->context, r->threads, *held, err));
    held->first += held->count;
    held->count = 0;
    return GPC_OK;
}

/* Without `from`, the cells of skipped rows. */
static gpc_status add(const gpc_renumbering *r, gpc_items *held, const char *from, uint64_t count, gpc_error *err) {
    size_t item_bytes = gpc_item_bytes(r->table), capacity = GPC_RENUMBERING_BYTES / item_bytes;
    for (uint64_t done = 0, part; done < count; done += part) {
        if (held->count == capacity) GPC_TRY(empty(r, held, err));
        char *to = (char *)r->buffer + held->count * item_bytes;
        part = gpc_min(count - done, capacity - held->count);
        held->count += part;
        if (from)
            memcpy(to, from + done * item_bytes, part * item_bytes);
        else if (r->table->content == GPC_ROW_COUNTS)
            memset(to, 0, part * item_bytes);
        else
            for (size_t i = 0; i < part; i++) ((gpc_neighbour *)to)[i] = r->table->missing;
    }
    return GPC_OK;
}

static const gpc_skipped_rows *gaps_of(const gpc_table *table) {
    return table->content == GPC_PAIR_LIST ? NULL : table->obs_skips;
}

/* An empty buffer, at the place in the whole table where the cells before these end. */
static gpc_status begin(const gpc_renumbering *r, gpc_items *cells, gpc_error *err) {
    cells->values = r->buffer;
    cells->count = 0;
    if (!gaps_of(r->table) || !cells->first) return GPC_OK;
    uint64_t row, last = cells->first - 1;
    GPC_TRY(gpc_skipped_rows_row_at(gaps_of(r->table), last / cells->columns, &row, err));
    cells->first = row * cells->columns + last % cells->columns + 1;
    return GPC_OK;
}

gpc_status gpc_renumber(const gpc_renumbering *r, gpc_items cells, gpc_error *err) {
    const gpc_skipped_rows *gaps = gaps_of(r->table);
    gpc_items held = cells;
    GPC_TRY(begin(r, &held, err));
    for (uint64_t done = 0, run; done < cells.count; done += run) {
        uint64_t row, rank = (cells.first + done) % cells.columns;
        run = gaps ? gpc_min(cells.columns - rank, cells.count - done) : cells.count;
        if (gaps && rank == 0) {
            GPC_TRY(gpc_skipped_rows_row_at(gaps, (cells.first + done) / cells.columns, &row, err));
            GPC_TRY(add(r, &held, NULL, row * cells.columns - (held.first + held.count), err));
        }
        GPC_TRY(add(r, &held, (const char *)cells.values + done * gpc_item_bytes(r->table), run, err));
    }
    return empty(r, &held, err);
}

gpc_status gpc_renumber_end(const gpc_renumbering *r, gpc_items none, gpc_error *err) {
    if (!gaps_of(r->table)) return GPC_OK;
    GPC_TRY(begin(r, &none, err));
    GPC_TRY(add(r, &none, NULL, r->table->rows * none.columns - none.first, err));
    return empty(r, &none, err);
}
