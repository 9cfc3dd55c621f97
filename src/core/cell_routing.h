/* The device's work in sending rows to spatial cells. Each function does one item of a gpc_tile_op.
 *
 * A run is a tile's rows sorted by cell. Its table of `starts` has the first place of each cell's slice, and then the
 * number of rows. */
#pragma once

#include "core/cell_map.h"

enum { GPC_BOX_PIECE_ROWS = 256 };

/* The slice, of `count`, that holds a place. */
GPC_INLINE uint32_t gpc_slice_at(const uint32_t *starts, uint32_t count, uint32_t place) {
    uint32_t slice = 0;
    for (uint32_t half; (half = count / 2) > 0; count -= half) slice += starts[slice + half] <= place ? half : 0;
    return slice;
}

/* Gives each row its cell as a key. An item is a row. */
typedef struct gpc_op_assign {
    gpc_cell_map map;
    gpc_points points;
    uint64_t first_row;
    /* Each sample stands for so many REF rows. It is 0 for OBS, whose rows go to their homes. */
    uint64_t rows_in_sample;
    gpc_keyed to;
} gpc_op_assign;

GPC_INLINE void gpc_do_assign(const gpc_op_assign *op, uint32_t row, int columns) {
    double point[GPC_NARROW_COLUMNS];
    gpc_point_load(&op->points, row, (uint32_t)columns, point);
    op->to.keys[row] = op->rows_in_sample
                           ? gpc_cell_of(&op->map, point, (uint32_t)((op->first_row + row) / op->rows_in_sample))
                           : gpc_home_cell(&op->map, point, columns);
    op->to.places[row] = row;
}

/* Fits boxes to a sorted run. An item is a piece of GPC_BOX_PIECE_ROWS rows. The part of piece p that lies in cell c
 * gets box p + c, which no other part has. */
typedef struct gpc_op_fit_boxes {
    gpc_points points;
    uint64_t first_row;
    gpc_keyed sorted;
    gpc_cell_box *boxes;
} gpc_op_fit_boxes;

GPC_INLINE void gpc_do_fit_boxes(const gpc_op_fit_boxes *op, uint32_t piece, int columns) {
    uint32_t at = piece * GPC_BOX_PIECE_ROWS, end = (uint32_t)gpc_min(at + GPC_BOX_PIECE_ROWS, op->points.rows);
    while (at < end) {
        gpc_cell_box box = gpc_empty_cell_box();
        uint64_t cell = op->sorted.keys[at];
        for (; at < end && op->sorted.keys[at] == cell; at++) {
            double point[GPC_NARROW_COLUMNS];
            gpc_point_load(&op->points, op->sorted.places[at], (uint32_t)columns, point);
            gpc_cell_box_grow(&box, point, point, op->first_row + op->sorted.places[at], columns);
        }
        op->boxes[piece + cell] = box;
    }
}

/* How far the visits of some rows have been listed. */
typedef struct gpc_visit_tally {
    uint32_t rows, visits;
} gpc_visit_tally;

/* A visit takes an OBS row to a cell, other than its home, that may hold something of use to it. Visits are first
 * counted, and then listed for as many rows as there is room for. An item is a row, counted from `first`. */
typedef struct gpc_op_visits {
    gpc_cell_map map;
    gpc_problem problem;
    gpc_points points;
    const uint32_t *groups;
    const gpc_topk_entry *lists; /* What each row has found so far. A radius search has none, */
    const uint32_t *home_starts; /* and no homes. */
    uint32_t first, rows;
    uint32_t *counts; /* Of each row. For the listing they must have been turned into their running sum. */

    uint32_t listed, capacity; /* The visits that `to` holds already, and that it has room for. */
    gpc_keyed to;
    gpc_visit_tally *tally; /* Gets the number of these rows that fit, and of all the visits that are then listed. */
} gpc_op_visits;

/* Counts a row's visits, and lists them from `at` up to `end`. */
GPC_INLINE uint32_t gpc_walk_visits(const gpc_op_visits *op, uint32_t row, uint32_t at, uint32_t end, int columns) {
    if (op->problem.filter.has_ungrouped && op->groups[row] == GPC_NO_GROUP) return 0;
    double point[GPC_NARROW_COLUMNS];
    gpc_point_load(&op->points, row, (uint32_t)columns, point);
    gpc_topk_entry worst = op->lists ? op->lists[((size_t)row + 1) * op->problem.k - 1] : gpc_missing_entry();
    gpc_topk_entry threshold = gpc_threshold_within_limit(&op->problem, worst);
    uint32_t cells = op->map.cells, home = op->home_starts ? gpc_slice_at(op->home_starts, cells, row) : cells;
    gpc_cell_walk walk = gpc_cell_walk_begin(&op->map, point, threshold, columns);
    if (walk.top == cells + home) return 0;
    uint32_t count = 0;
    for (uint32_t cell; (cell = gpc_cell_walk_next(&op->map, &walk, point, threshold, columns)) < cells;) {
        if (cell == home) continue;
        if (at + count < end) {
            op->to.keys[at + count] = cell;
            op->to.places[at + count] = row;
        }
        count++;
    }
    return count;
}

typedef gpc_op_visits gpc_op_count_visits;

GPC_INLINE void gpc_do_count_visits(const gpc_op_visits *op, uint32_t item, int columns) {
    op->counts[item] = gpc_walk_visits(op, op->first + item, 0, 0, columns);
}

typedef gpc_op_visits gpc_op_list_visits;

GPC_INLINE void gpc_do_list_visits(const gpc_op_visits *op, uint32_t item, int columns) {
    uint32_t begin = op->listed + (item ? op->counts[item - 1] : 0), end = op->listed + op->counts[item];
    if (end > op->capacity) {
        gpc_visit_tally before = {item, begin};
        if (begin <= op->capacity) *op->tally = before;
        return;
    }
    if (begin < end) gpc_walk_visits(op, op->first + item, begin, end, columns);
    gpc_visit_tally all = {op->rows, end};
    if (item + 1 == op->rows) *op->tally = all;
}

/* Finds where sorted keys reach a value. An item is a value, counted from `first_key`. */
typedef struct gpc_op_find_starts {
    const uint64_t *keys;
    uint32_t count;
    uint64_t first_key;
    uint32_t *starts;
} gpc_op_find_starts;

GPC_INLINE void gpc_do_find_starts(const gpc_op_find_starts *op, uint32_t item) {
    op->starts[item] = gpc_first_reaching(op->keys, 0, op->count, op->first_key + item);
}

/* Copies rows into the order of a sort. An item is a row of `to`. */
typedef struct gpc_op_gather {
    const void *from;
    void *to;
    const uint32_t *places;
    uint32_t columns, value_bytes;
} gpc_op_gather;

GPC_INLINE void gpc_do_gather(const gpc_op_gather *op, uint32_t row) {
    size_t from = (size_t)op->places[row] * op->columns, to = (size_t)row * op->columns;
#define GPC_GATHER(type)                                                                                               \
    for (uint32_t c = 0; c < op->columns; c++) ((type *)op->to)[to + c] = ((const type *)op->from)[from + c]
    switch (op->value_bytes) {
    case 1: GPC_GATHER(uint8_t); break;
    case 2: GPC_GATHER(uint16_t); break;
    case 4: GPC_GATHER(uint32_t); break;
    default: GPC_GATHER(uint64_t); break;
    }
#undef GPC_GATHER
}
