/* The device's work in bringing the results of spatial cells back to their OBS rows. Each function does one item of a
 * gpc_tile_op. */
#pragma once

#include "core/cell_routing.h"

/* The numbers of a tile's rows, where the tile is one slice of each of some runs. */
typedef struct gpc_row_numbers {
    const uint32_t *starts; /* Of each run's slice, within the tile. */
    const uint32_t *places; /* Of each row, within its run. */
    uint32_t runs;
    uint64_t first_row, run_rows; /* Where the first run begins in the input, and how long a run is. */
} gpc_row_numbers;

/* The number that the tile's row has in its input. */
GPC_INLINE uint64_t gpc_row_number(const gpc_row_numbers *numbers, uint64_t row) {
    uint32_t run = gpc_slice_at(numbers->starts, numbers->runs, (uint32_t)row);
    return numbers->first_row + run * numbers->run_rows + numbers->places[row];
}

/* Turns the rows of a cell's tile into those of REF. Their order stays. An item is an entry of a list. */
typedef struct gpc_op_number_lists {
    gpc_topk_entry *entries;
    gpc_row_numbers ref;
} gpc_op_number_lists;

GPC_INLINE void gpc_do_number_lists(const gpc_op_number_lists *op, uint32_t item) {
    uint64_t row = op->entries[item].row;
    if (row != GPC_NO_ROW) op->entries[item].row = gpc_row_number(&op->ref, row);
}

/* The same for both rows of a pair. An item is a pair. */
typedef struct gpc_op_number_pairs {
    gpc_pair *pairs;
    gpc_row_numbers obs, ref;
} gpc_op_number_pairs;

GPC_INLINE void gpc_do_number_pairs(const gpc_op_number_pairs *op, uint32_t item) {
    gpc_pair *pair = &op->pairs[item];
    pair->obs = (int64_t)gpc_row_number(&op->obs, (uint64_t)pair->obs);
    pair->ref = (int64_t)gpc_row_number(&op->ref, (uint64_t)pair->ref);
}

/* Gives each visit the place of its OBS row as a key. An item is a visit. */
typedef struct gpc_op_key_visits {
    const uint32_t *rows;
    gpc_keyed to;
} gpc_op_key_visits;

GPC_INLINE void gpc_do_key_visits(const gpc_op_key_visits *op, uint32_t item) {
    op->to.keys[item] = op->rows[item];
    op->to.places[item] = item;
}

/* Sets counts to 0. An item is a count. */
typedef struct gpc_op_clear_counts {
    uint64_t *counts;
} gpc_op_clear_counts;

GPC_INLINE void gpc_do_clear_counts(const gpc_op_clear_counts *op, uint32_t item) { op->counts[item] = 0; }

/* Folds finds into results: it merges lists, or adds counts. An item is a find, and the first of a row's does
 * them all. */
typedef struct gpc_op_fold {
    const void *finds;
    void *results;
    uint32_t count;
    uint32_t k;       /* 0 for counts. */
    gpc_keyed sorted; /* The finds by their row; or NULLs, where there is one for each row. */
} gpc_op_fold;

GPC_INLINE void gpc_do_fold(const gpc_op_fold *op, uint32_t item) {
    const uint64_t *keys = op->sorted.keys;
    size_t row = keys ? keys[item] : item;
    if (keys && item && keys[item - 1] == row) return;
    do {
        size_t find = keys ? op->sorted.places[item] : item;
        if (op->k)
            gpc_topk_merge((gpc_topk_entry *)op->results + row * op->k,
                           (const gpc_topk_entry *)op->finds + find * op->k, op->k);
        else
            ((uint64_t *)op->results)[row] += ((const uint64_t *)op->finds)[find];
    } while (keys && ++item < op->count && keys[item] == row);
}

/* The OBS rows of a run, and the search as it was asked. Cells know nothing of `self`: each row finds itself there,
 * with the key 0, unless a filter forbids it, and that is taken out at the end. */
typedef struct gpc_run_rows {
    gpc_problem problem;
    uint64_t first_row, ref_rows;
} gpc_run_rows;

/* The REF row that a row of the run must not be given, or GPC_NO_ROW. */
GPC_INLINE uint64_t gpc_excluded_row(const gpc_run_rows *run, uint64_t row) {
    uint64_t own = gpc_own_ref_row(&run->problem, run->first_row + row);
    return run->problem.self && own < run->ref_rows ? own : GPC_NO_ROW;
}

/* Puts a run's lists back in the order of their rows, as neighbours. An item is a neighbour. */
typedef struct gpc_op_finish_lists {
    gpc_run_rows run;
    const gpc_topk_entry *lists; /* Under `self`, they have one entry more. */
    const uint32_t *places;
    gpc_topk_entry *to;
} gpc_op_finish_lists;

/* Whether a list's first `count` entries hold a row at the key 0. */
GPC_INLINE bool gpc_holds_own_row(const gpc_topk_entry *list, uint32_t count, uint64_t own) {
    uint32_t last = count - 1;
    for (uint32_t first = 0; first < last;) {
        uint32_t middle = first + (last - first) / 2;
        if (gpc_entry_precedes(list[middle], gpc_make_entry(own, 0)))
            first = middle + 1;
        else
            last = middle;
    }
    return list[last].row == own;
}

GPC_INLINE void gpc_do_finish_lists(const gpc_op_finish_lists *op, uint32_t item) {
    const gpc_problem *problem = &op->run.problem;
    uint32_t list = item / problem->k, rank = item % problem->k, row = op->places[list];
    const gpc_topk_entry *entry = op->lists + (size_t)list * (problem->k + problem->self) + rank;
    uint64_t own = gpc_excluded_row(&op->run, row);
    if (own != GPC_NO_ROW && gpc_holds_own_row(entry - rank, rank + 1, own)) entry++;
    op->to[(size_t)row * problem->k + rank] = gpc_entry_finish(problem, *entry);
}

/* Takes each row itself out of its count. An item is a row. */
typedef struct gpc_op_finish_counts {
    gpc_run_rows run;
    uint64_t *counts;
} gpc_op_finish_counts;

GPC_INLINE void gpc_do_finish_counts(const gpc_op_finish_counts *op, uint32_t row) {
    op->counts[row] -= gpc_excluded_row(&op->run, row) != GPC_NO_ROW;
}

/* A number that puts a run's pairs in the order of the results. */
GPC_INLINE uint64_t gpc_pair_key(const gpc_run_rows *run, gpc_pair pair) {
    return ((uint64_t)pair.obs - run->first_row) * run->ref_rows + (uint64_t)pair.ref;
}

/* Gives pairs their keys, counted from `first_key`. A pair that `self` or `once` leaves out gets `end_key`, and so
 * comes last. An item is a pair. */
typedef struct gpc_op_key_pairs {
    gpc_run_rows run;
    const gpc_pair *pairs;
    uint64_t first_key, end_key;
    gpc_keyed to;
} gpc_op_key_pairs;

GPC_INLINE void gpc_do_key_pairs(const gpc_op_key_pairs *op, uint32_t item) {
    gpc_pair pair = op->pairs[item];
    bool is_left_out = gpc_self_excludes(&op->run.problem, (uint64_t)pair.obs, (uint64_t)pair.ref);
    op->to.keys[item] = (is_left_out ? op->end_key : gpc_pair_key(&op->run, pair)) - op->first_key;
    op->to.places[item] = item;
}
