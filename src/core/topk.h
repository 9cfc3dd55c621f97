/* Top-k selection. A list holds the k best rows so far, sorted by (key, row); a heap gathers one tile's best for it.
 * The order is total and a merge is a set union cut to k, so neither the order of merges nor a repeat matters. */
#pragma once

#include "core/problem.h"

/* The layout of gpc_neighbour: the key turns into the distance in place. */
typedef struct __attribute__((aligned(16))) gpc_topk_entry {
    uint64_t row;
    double key;
} gpc_topk_entry;

#define GPC_NO_ROW UINT64_MAX
#define GPC_NO_TILE_ROW UINT32_MAX

/* An entry with this row and key. */
GPC_INLINE gpc_topk_entry gpc_make_entry(uint64_t row, double key) {
    gpc_topk_entry entry = {row, key};
    return entry;
}

/* The entry that pads a list, and that every real one precedes. */
GPC_INLINE gpc_topk_entry gpc_missing_entry(void) { return gpc_make_entry(GPC_NO_ROW, (double)INFINITY); }

/* The order of results: by key, then by row. It has no branches, since on real data they would be unpredictable. */
GPC_INLINE bool gpc_precedes(double key, uint32_t row, double other_key, uint32_t other_row) {
    return (key < other_key) | ((key == other_key) & (row < other_row));
}

/* The same order as gpc_precedes, for entries. */
GPC_INLINE bool gpc_entry_precedes(gpc_topk_entry a, gpc_topk_entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.row < b.row));
}

/* A max-heap of k pairs, with rows counted within a tile. It starts full of the pair to beat, so it has no
 * filling phase. With k = 1 the arrays are not used. `stride` lets a warp interleave its heaps. */
typedef struct gpc_heap {
    double *keys;
    uint32_t *rows;
    uint32_t stride, k;
    uint32_t found; /* pairs taken; so many entries are real, or all */
    uint32_t worst_row;
    double worst_key;
} gpc_heap;

/* Empties the heap for the tile that starts at `first_row`. Only pairs that precede `threshold` will be taken. */
GPC_INLINE void gpc_heap_begin(gpc_heap *heap, gpc_topk_entry threshold, uint64_t first_row) {
    heap->found = 0;
    heap->worst_key = threshold.key;
    heap->worst_row = threshold.row < first_row ? 0 : (uint32_t)gpc_min(threshold.row - first_row, GPC_NO_TILE_ROW);
    for (uint32_t i = 0; heap->k > 1 && i < heap->k; i++) {
        heap->keys[i * heap->stride] = heap->worst_key;
        heap->rows[i * heap->stride] = heap->worst_row;
    }
}

/* Whether a pair beats the heap's worst. */
GPC_INLINE bool gpc_heap_wants(const gpc_heap *heap, double key, uint32_t row) {
    return gpc_precedes(key, row, heap->worst_key, heap->worst_row);
}

/* Puts a pair in place of the top of the first `size` entries. */
GPC_INLINE void gpc_heap_sift(const gpc_heap *heap, uint32_t size, double key, uint32_t row) {
    double *keys = heap->keys;
    uint32_t *rows = heap->rows, stride = heap->stride, last = (size - 1) * stride, hole = 0;
    for (uint32_t left = stride; left <= last; left = 2 * hole + stride) {
        uint32_t right = left < last ? left + stride : left;
        double left_key = keys[left], right_key = keys[right];
        uint32_t left_row = rows[left], right_row = rows[right];
        bool go_right = gpc_precedes(left_key, left_row, right_key, right_row);
        double child_key = gpc_greater(right_key, left_key);
        uint32_t child_row = go_right ? right_row : left_row;
        if (!gpc_precedes(key, row, child_key, child_row)) break;
        keys[hole] = child_key;
        rows[hole] = child_row;
        hole = go_right ? right : left;
    }
    keys[hole] = key;
    rows[hole] = row;
}

/* Replaces the heap's worst with a pair that it wants. */
GPC_INLINE void gpc_heap_take(gpc_heap *heap, double key, uint32_t row) {
    heap->found++;
    if (heap->k > 1) {
        gpc_heap_sift(heap, heap->k, key, row);
        key = heap->keys[0];
        row = heap->rows[0];
    }
    heap->worst_key = key;
    heap->worst_row = row;
}

/* Ends the heap's use as a heap: its first `found` entries are then in rising order. */
GPC_INLINE void gpc_heap_sort(const gpc_heap *heap) {
    for (uint32_t size = heap->k - 1; heap->found && size > 0; size--) {
        uint32_t end = size * heap->stride, row = heap->rows[end];
        double key = heap->keys[end];
        heap->keys[end] = heap->keys[0];
        heap->rows[end] = heap->rows[0];
        gpc_heap_sift(heap, size, key, row);
    }
}

/* The entry of this rank in a sorted heap, or the missing entry. */
GPC_INLINE gpc_topk_entry gpc_sorted_entry(const gpc_heap *heap, uint32_t rank, uint64_t first_row) {
    if (rank >= heap->found) return gpc_missing_entry();
    if (heap->k == 1) return gpc_make_entry(first_row + heap->worst_row, heap->worst_key);
    return gpc_make_entry(first_row + heap->rows[rank * heap->stride], heap->keys[rank * heap->stride]);
}

/* Merges a sorted heap into a list, in place. A forward pass counts what each side keeps, and a backward pass moves
 * it. */
GPC_INLINE void gpc_topk_merge_sorted(gpc_topk_entry *list, const gpc_heap *sorted, uint64_t first_row) {
    uint32_t kept = 0, added = 0, size = 0;
    for (; size < sorted->k && added < sorted->found; size++) {
        gpc_topk_entry old = list[kept], fresh = gpc_sorted_entry(sorted, added, first_row);
        kept += !gpc_entry_precedes(fresh, old);
        added += !gpc_entry_precedes(old, fresh);
    }
    for (uint32_t to = sorted->k, gap = size - kept; gap && to-- > size;) list[to] = list[to - gap];
    while (added) {
        gpc_topk_entry fresh = gpc_sorted_entry(sorted, added - 1, first_row), old = kept ? list[kept - 1] : fresh;
        bool old_is_later = gpc_entry_precedes(fresh, old);
        list[--size] = old_is_later ? old : fresh;
        kept -= kept && !gpc_entry_precedes(old, fresh);
        added -= !old_is_later;
    }
}

/* Merges another whole list into a list, in place. Their rows need not be of one tile. */
GPC_INLINE void gpc_topk_merge(gpc_topk_entry *list, const gpc_topk_entry *other, uint32_t k) {
    uint32_t kept = 0, added = 0;
    for (uint32_t size = 0; size < k; size++) {
        gpc_topk_entry old = list[kept], fresh = other[added];
        kept += !gpc_entry_precedes(fresh, old);
        added += !gpc_entry_precedes(old, fresh);
    }
    for (uint32_t size = k; added;) {
        gpc_topk_entry fresh = other[added - 1], old = kept ? list[kept - 1] : fresh;
        bool old_is_later = gpc_entry_precedes(fresh, old);
        list[--size] = old_is_later ? old : fresh;
        kept -= kept && !gpc_entry_precedes(old, fresh);
        added -= !old_is_later;
    }
}

/* What one search of a REF tile does with the lists it is given. */
typedef struct gpc_topk_use {
    bool first; /* they hold nothing yet, not even missing entries */
    bool last;  /* leave distances in them, not keys */
} gpc_topk_use;

/* The tighter of a threshold and the problem's distance limit. */
GPC_INLINE gpc_topk_entry gpc_threshold_within_limit(const gpc_problem *problem, gpc_topk_entry threshold) {
    double key = gpc_limit_key(&problem->limit);
    return threshold.key <= key ? threshold : gpc_make_entry(GPC_NO_ROW, key);
}

/* The entry that a pair must precede to be of use to this list. */
GPC_INLINE gpc_topk_entry gpc_topk_threshold(const gpc_topk_entry *list, const gpc_problem *problem, gpc_topk_use use) {
    bool empty = use.first || problem->goal != GPC_NEAREST;
    return gpc_threshold_within_limit(problem, empty ? gpc_missing_entry() : list[problem->k - 1]);
}

/* Turns an entry into a gpc_neighbour: it applies the distance limit, and gives the distance unless keys are kept. */
GPC_INLINE gpc_topk_entry gpc_entry_finish(const gpc_problem *problem, gpc_topk_entry entry) {
    if (!gpc_limit_holds(&problem->limit, problem->metric, entry.key)) entry = gpc_missing_entry();
    return problem->keeps_keys ? entry : gpc_make_entry(entry.row, gpc_key_to_distance(problem->metric, entry.key));
}

/* Sorts a heap and merges it into a list, which it starts or finishes as `use` says. */
GPC_INLINE void gpc_topk_merge_heap(gpc_topk_entry *list, const gpc_heap *heap, uint64_t first_row, gpc_topk_use use,
                                    const gpc_problem *problem) {
    gpc_heap_sort(heap);
    if (!use.first) gpc_topk_merge_sorted(list, heap, first_row);
    for (uint32_t rank = 0; (use.first || use.last) && rank < heap->k; rank++) {
        gpc_topk_entry entry = use.first ? gpc_sorted_entry(heap, rank, first_row) : list[rank];
        if (use.last) entry = gpc_entry_finish(problem, entry);
        list[rank] = entry;
    }
}
