/* The descent and the walks of the k-d tree. Like kernels.c, it is compiled once for each instruction set, as the table
 * GPC_TREE_KERNELS. */
#include "cpu/box_walk.h"

/* With more columns, the keys take so much of the time that a walk of its own for k = 1 gains nothing. */
enum { MAX_COLUMNS_FOR_SINGLE = 4 };

gpc_general_walk GPC_GENERAL_WALK;

/* Several rows go down together, since each one's steps wait on one another. */
GPC_INLINE void descend_columns(const gpc_descent *descent, uint32_t begin, uint32_t end, int columns) {
    enum { ABREAST = 8 };
    for (; begin < end; begin += ABREAST) {
        double points[ABREAST][GPC_TREE_MAX_COLUMNS];
        uint32_t nodes[ABREAST], rows[ABREAST], tie_mask = descent->own_rows ? UINT32_MAX : 0;
        for (uint32_t i = 0; i < ABREAST; i++) {
            rows[i] = (uint32_t)gpc_min(begin + i, end - 1);
            nodes[i] = 1;
            gpc_point_load(&descent->points, rows[i], (uint32_t)columns, points[i]);
        }
        for (uint32_t level = 0; level < descent->depth; level++)
            for (uint32_t i = 0; i < ABREAST; i++)
                nodes[i] = gpc_tree_child(descent->planes, nodes[i], points[i], rows[i] & tie_mask);
        for (uint32_t i = 0; i < ABREAST; i++)
            descent->items[rows[i]] = (gpc_leaf_and_row)(nodes[i] - (1U << descent->depth)) << 32 | rows[i];
    }
}

static void descend(const gpc_descent *descent, uint32_t begin, uint32_t end) {
#define DESCEND(columns) descend_columns(descent, begin, end, columns)
    GPC_WITH_TREE_COLUMNS(descent->points.columns, DESCEND);
}

GPC_INLINE void prefetch_range(const void *begin, const void *end) {
    enum { LINE_BYTES = 64, MAX_BYTES = 2048 };
    for (size_t at = 0; at < gpc_min((size_t)((const char *)end - (const char *)begin), MAX_BYTES); at += LINE_BYTES)
        __builtin_prefetch((const char *)begin + at);
}

/* Starts to fetch what the walk from a leaf is likely to need: its points and its sibling's, and the boxes nearby. */
GPC_INLINE void prefetch_home(const gpc_tree *tree, uint32_t leaf, int columns) {
    enum { LEVELS = 4 };
    uint32_t node = (1U << tree->depth) + leaf;
    prefetch_range(gpc_point_at(tree->points, tree->starts[leaf & ~1U], columns),
                   gpc_point_at(tree->points, tree->starts[(leaf | 1) + 1], columns));
    for (uint32_t up = 0; up < LEVELS; up++)
        prefetch_range(gpc_box_at(tree, node >> up & ~3U, columns), gpc_box_at(tree, (node >> up | 3) + 1, columns));
}

GPC_INLINE uint64_t walk_columns(const gpc_tile_pair *tile_pair, const gpc_tree *tree, const gpc_leaf_and_row *items,
                                 size_t count, gpc_heap heap, int columns) {
    enum { AHEAD = 4 };
    gpc_points obs = gpc_tile_points(&tile_pair->problem, &tile_pair->obs);
    size_t row_bytes = obs.columns * gpc_dtype_size(obs.dtype);
    uint64_t exact_pairs = 0;
    /* Among fewer rows than leaves, one walk leaves nothing in the cache for the next. */
    bool is_sparse = tree->depth > 8 && obs.rows < 1U << (tree->depth - 2);
    heap.stride = 1;
    if (is_sparse) prefetch_home(tree, gpc_leaf_of(items[0]), columns);
    for (size_t i = 0; i < count; i++) {
        if (is_sparse && i + 1 < count) prefetch_home(tree, gpc_leaf_of(items[i + 1]), columns);
        if (is_sparse && i + AHEAD < count) __builtin_prefetch(tree->starts + gpc_leaf_of(items[i + AHEAD]));
        size_t coming = gpc_row_of(items[gpc_min(i + AHEAD, count - 1)]);
        __builtin_prefetch((const char *)obs.values + coming * row_bytes);
        __builtin_prefetch(tile_pair->lists + coming * heap.k, 1);
        exact_pairs += gpc_cpu_search_row(tile_pair, &obs, tree, gpc_row_of(items[i]), gpc_leaf_of(items[i]), heap,
                                          GPC_GENERAL_WALK, columns);
    }
    return exact_pairs;
}

/* A function for each count of columns, since the time to compile a function grows faster than its size. */
#define DEFINE_WALK(name, columns)                                                                                     \
    static uint64_t name(const gpc_tile_pair *tile_pair, const gpc_tree *tree, const gpc_leaf_and_row *items,          \
                         size_t count, gpc_heap heap) {                                                                \
        if ((columns) <= MAX_COLUMNS_FOR_SINGLE && heap.k == 1)                                                        \
            return walk_columns(tile_pair, tree, items, count, (gpc_heap){.k = 1}, columns);                           \
        return walk_columns(tile_pair, tree, items, count, heap, columns);                                             \
    }
DEFINE_WALK(walk_1, 1)
DEFINE_WALK(walk_2, 2)
DEFINE_WALK(walk_3, 3)
DEFINE_WALK(walk_4, 4)
DEFINE_WALK(walk_5, 5)
DEFINE_WALK(walk_6, 6)
DEFINE_WALK(walk_7, 7)
DEFINE_WALK(walk_8, 8)
DEFINE_WALK(walk_wide,
            (int)gpc_clamp(gpc_point_columns(&tile_pair->problem), GPC_NARROW_COLUMNS + 1, GPC_TREE_MAX_COLUMNS))

static uint64_t walk(const gpc_tile_pair *tile_pair, const gpc_tree *tree, const gpc_leaf_and_row *items, size_t count,
                     gpc_heap heap) {
    static gpc_nearest_walk *const by_columns[GPC_NARROW_COLUMNS + 1] = {walk_1, walk_2, walk_3, walk_4,   walk_5,
                                                                         walk_6, walk_7, walk_8, walk_wide};
    return by_columns[gpc_min(gpc_point_columns(&tile_pair->problem) - 1, GPC_NARROW_COLUMNS)](tile_pair, tree, items,
                                                                                               count, heap);
}

GPC_INLINE uint64_t radius_columns(const gpc_tree *tree, gpc_leaf_and_row item, gpc_pair_batch *batch, int columns) {
    const gpc_tile_pair *tile_pair = batch->tile_pair;
    gpc_points obs = gpc_tile_points(&tile_pair->problem, &tile_pair->obs);
    uint32_t row = gpc_row_of(item), first_leaf = 1U << tree->depth;
    gpc_walk w;
    gpc_walk_begin_radius(&w, tile_pair, &obs, row, columns);
    if (gpc_walk_reaches_wall(&w, &tile_pair->problem.periods, columns))
        return GPC_GENERAL_WALK(tile_pair, tree, row, w.heap, batch);
    for (gpc_walk_place place = gpc_walk_home(tree, gpc_leaf_of(item)); place.node;
         gpc_walk_advance(&w, tree, &place, columns)) {
        uint32_t begin = tree->starts[place.node - first_leaf], end = tree->starts[place.node - first_leaf + 1];
        for (w.exact_pairs += end - begin; begin < end; begin += 32) {
            for (uint32_t marks = gpc_walk_mark(&w, tree, begin, end, columns); marks; marks &= marks - 1) {
                const gpc_word *point = gpc_point_at(tree->points, begin + gpc_lowest_bit(marks), columns);
                double found = gpc_walk_key(&w, point, columns);
                if (gpc_radius_reaches(tile_pair, row, point[columns].row, found))
                    gpc_emit_pair(batch, row, point[columns].row, found);
            }
        }
    }
    return w.exact_pairs;
}

static uint64_t walk_radius(const gpc_tree *tree, gpc_leaf_and_row item, gpc_pair_batch *batch) {
    uint64_t exact_pairs;
#define WALK_RADIUS(columns) exact_pairs = radius_columns(tree, item, batch, columns)
    GPC_WITH_TREE_COLUMNS(gpc_point_columns(&batch->tile_pair->problem), WALK_RADIUS)
    return exact_pairs;
}

const gpc_tree_kernels GPC_TREE_KERNELS = {
    .descend = descend, .walk = walk, .walk_radius = walk_radius, .general_walk = GPC_GENERAL_WALK};
