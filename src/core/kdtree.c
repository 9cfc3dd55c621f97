#include "core/kdtree.h"

/* Leaves hold between half this and this many points. A shallow tree costs little to build or to descend, so it can
 * afford the small leaves that suit k = 1. */
static uint32_t leaf_size(const gpc_problem *problem, uint32_t depth) {
    return problem->k > 1 || problem->is_kept ? 24 : (depth < 16 ? 10 : 16);
}

gpc_tree gpc_tree_layout(gpc_arena *arena, const gpc_problem *problem, uint32_t rows) {
    int columns = (int)gpc_point_columns(problem);
    gpc_tree tree = {0};
    while ((uint64_t)leaf_size(problem, tree.depth) << tree.depth < rows) tree.depth++;
    size_t leaves = (size_t)1 << tree.depth;
    tree.points = GPC_TAKE(arena, gpc_word, rows * gpc_point_words(columns));
    tree.planes = GPC_TAKE(arena, gpc_plane, leaves);
    tree.boxes = GPC_TAKE(arena, gpc_word, 2 * leaves * gpc_box_words(columns));
    tree.starts = GPC_TAKE(arena, uint32_t, leaves + 1);
    tree.group_ranges = GPC_TAKE(arena, gpc_group_range, problem->filter.match ? 2 * leaves : 0);
    return tree;
}

size_t gpc_tree_bytes(const gpc_problem *problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_tree_layout(&arena, problem, rows);
    return arena.used;
}
