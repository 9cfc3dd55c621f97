#include "table/renumber.h"

enum { ITEMS_GRAIN = 2048 };

static gpc_status renumber_id(const gpc_skipped_rows *skipped, uint64_t first, int64_t *id, gpc_error *err) {
    if (*id < 0) return GPC_OK;
    if (skipped) GPC_TRY(gpc_skipped_rows_row_at(skipped, (uint64_t)*id, (uint64_t *)id, err));
    *id += (int64_t)first;
    return GPC_OK;
}

static gpc_status renumber_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const gpc_renumbering *r = context;
    const gpc_table *table = r->table;
    for (size_t i = begin; i < end; i++) {
        if (table->content == GPC_NEIGHBOUR_LISTS)
            GPC_TRY(renumber_id(table->ref_skipped, table->ref_first, &((gpc_neighbour *)r->buffer)[i].ref, err));
        if (table->content != GPC_PAIR_LIST) continue;
        GPC_TRY(renumber_id(table->obs_skipped, table->obs_first, &((gpc_pair *)r->buffer)[i].obs, err));
        GPC_TRY(renumber_id(table->ref_skipped, table->ref_first, &((gpc_pair *)r->buffer)[i].ref, err));
    }
    return GPC_OK;
}

/* Renumbers and hands on `held`, the items in the buffer. */
static gpc_status flush(const gpc_renumbering *r, gpc_items *held, gpc_error *err) {
    GPC_TRY(gpc_parallel_try(r->threads, held->count, ITEMS_GRAIN, renumber_span, (void *)r, err));
    GPC_TRY(r->put(r->context, r->threads, *held, err));
    held->first += held->count;
    held->count = 0;
    return GPC_OK;
}

/* Adds items to the buffer. If `from` is NULL, they are the empty items of skipped rows. */
static gpc_status add(const gpc_renumbering *r, gpc_items *held, const char *from, uint64_t count, gpc_error *err) {
    size_t item_bytes = gpc_item_bytes(r->table), capacity = GPC_RENUMBERING_BYTES / item_bytes;
    for (uint64_t done = 0, part; done < count; done += part) {
        if (held->count == capacity) GPC_TRY(flush(r, held, err));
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
    return table->content == GPC_PAIR_LIST ? NULL : table->obs_skipped;
}

/* Turns `items` into an empty buffer, at the index in the whole table where the items before them end. */
static gpc_status begin(const gpc_renumbering *r, gpc_items *items, gpc_error *err) {
    items->values = r->buffer;
    items->count = 0;
    if (!gaps_of(r->table) || !items->first) return GPC_OK;
    uint64_t row, last = items->first - 1;
    GPC_TRY(gpc_skipped_rows_row_at(gaps_of(r->table), last / items->columns, &row, err));
    items->first = row * items->columns + last % items->columns + 1;
    return GPC_OK;
}

gpc_status gpc_renumber(const gpc_renumbering *r, gpc_items items, gpc_error *err) {
    const gpc_skipped_rows *gaps = gaps_of(r->table);
    gpc_items held = items;
    GPC_TRY(begin(r, &held, err));
    for (uint64_t done = 0, run; done < items.count; done += run) {
        uint64_t row, rank = (items.first + done) % items.columns;
        run = gaps ? gpc_min(items.columns - rank, items.count - done) : items.count;
        if (gaps && rank == 0) {
            GPC_TRY(gpc_skipped_rows_row_at(gaps, (items.first + done) / items.columns, &row, err));
            GPC_TRY(add(r, &held, NULL, row * items.columns - (held.first + held.count), err));
        }
        GPC_TRY(add(r, &held, (const char *)items.values + done * gpc_item_bytes(r->table), run, err));
    }
    return flush(r, &held, err);
}

gpc_status gpc_renumber_end(const gpc_renumbering *r, gpc_items none, gpc_error *err) {
    if (!gaps_of(r->table)) return GPC_OK;
    GPC_TRY(begin(r, &none, err));
    GPC_TRY(add(r, &none, NULL, r->table->rows * none.columns - none.first, err));
    return flush(r, &none, err);
}
