#include "table/result_lines.h"

static gpc_status read_item(gpc_line_reader *r, uint64_t index, void *item, size_t size, gpc_error *err) {
    if (index - r->buffered_first >= r->buffered_count) {
        r->buffered_first = index;
        r->buffered_count = gpc_clamp(r->items->bytes / size - index, 1, sizeof r->buffer / size);
        GPC_TRY(gpc_source_read(r->items, r->buffer, r->buffered_count * size, index * size, err));
    }
    memcpy(item, r->buffer + (index - r->buffered_first) * size, size);
    return GPC_OK;
}

static void add_line(const gpc_line_reader *r, gpc_lines *lines, uint64_t row, int64_t rank, gpc_neighbour found) {
    lines->obs[lines->count] = (int64_t)(r->table->obs_first + row);
    lines->rank[lines->count] = rank;
    lines->ref[lines->count] = found.ref;
    lines->distance[lines->count++] = found.distance;
}

/* A row's missing neighbours come after all its others. */
static gpc_status read_neighbours(gpc_line_reader *r, gpc_lines *lines, gpc_error *err) {
    const gpc_table *table = r->table;
    while (lines->count < lines->capacity && r->row < table->rows) {
        gpc_neighbour found = table->missing;
        if (r->rank < table->filled) GPC_TRY(read_item(r, r->row * table->filled + r->rank, &found, sizeof found, err));
        bool goes_on = found.ref >= 0 || r->every_rank;
        if (goes_on || (r->every_row && !r->rank)) add_line(r, lines, r->row, (int64_t)r->rank + 1, found);
        if (goes_on && !r->first_rank && ++r->rank < table->columns) continue;
        r->rank = 0;
        r->row++;
    }
    return GPC_OK;
}

/* Here `row` is the first that has had no line. */
static gpc_status read_pairs(gpc_line_reader *r, gpc_lines *lines, gpc_error *err) {
    const gpc_table *table = r->table;
    while (lines->count < lines->capacity) {
        gpc_pair pair = {.obs = (int64_t)(table->obs_first + table->rows)};
        bool ended = r->item == r->items->bytes / sizeof pair;
        if (!ended) GPC_TRY(read_item(r, r->item, &pair, sizeof pair, err));
        uint64_t row = (uint64_t)pair.obs - table->obs_first;
        if (r->every_row && r->row < row) {
            add_line(r, lines, r->row++, 1, table->missing);
            continue;
        }
        if (ended) break;
        add_line(r, lines, row, 1, (gpc_neighbour){pair.ref, pair.distance});
        r->row = row + 1;
        r->item++;
    }
    return GPC_OK;
}

static gpc_status read_counts(gpc_line_reader *r, gpc_lines *lines, gpc_error *err) {
    for (int64_t count; lines->count < lines->capacity && r->row < r->table->rows; r->row++) {
        GPC_TRY(read_item(r, r->row, &count, sizeof count, err));
        add_line(r, lines, r->row, count, (gpc_neighbour){0});
    }
    return GPC_OK;
}

gpc_status gpc_read_lines(gpc_line_reader *reader, gpc_lines *lines, gpc_error *err) {
    lines->count = 0;
    if (reader->table->content == GPC_NEIGHBOUR_LISTS) return read_neighbours(reader, lines, err);
    return reader->table->content == GPC_PAIR_LIST ? read_pairs(reader, lines, err) : read_counts(reader, lines, err);
}
