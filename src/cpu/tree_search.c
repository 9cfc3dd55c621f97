/* tree on the CPU. OBS rows go in the order of their leaves, so that neighbouring walks share cache and branches. */
#include "cpu/kernels.h"

#include <stdatomic.h>

typedef struct search {
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    gpc_tree tree;
    const gpc_leaf_and_row *items;
    char *heaps;
    bool is_general;
    _Atomic uint64_t exact_pairs;
} search;

static size_t heap_bytes(uint32_t k) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_heap_layout(&arena, k);
    return arena.used;
}

static size_t search_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_leaf_sort_layout(&arena, rows, threads);
    return arena.used + threads * heap_bytes(problem->k);
}

static void walk_span(void *context, size_t begin, size_t end, unsigned thread) {
    search *s = context;
    if (gpc_cpu_cancelled(s->cpu)) return;
    uint32_t k = s->tile_pair->problem.k;
    gpc_arena arena = gpc_arena_at(s->heaps + thread * heap_bytes(k));
    gpc_heap heap = gpc_heap_layout(&arena, k);
    const gpc_kernels *kernels = s->cpu->kernels;
    uint64_t exact_pairs =
        s->is_general ? 0 : kernels->tree->walk(s->tile_pair, &s->tree, s->items + begin, end - begin, heap);
    for (size_t i = begin; s->is_general && i < end; i++)
        exact_pairs += kernels->tree->general_walk(s->tile_pair, &s->tree, gpc_row_of(s->items[i]), heap, NULL);
    s->exact_pairs += exact_pairs;
}

static void radius_span(void *context, size_t begin, size_t end, unsigned thread) {
    search *s = context;
    gpc_pair_batch batch = {s->tile_pair};
    uint64_t exact_pairs = 0;
    for (size_t i = begin; i < end && !gpc_cpu_cancelled(s->cpu); i++)
        exact_pairs += s->is_general ? s->cpu->kernels->tree->general_walk(
                                           s->tile_pair, &s->tree, gpc_row_of(s->items[i]), (gpc_heap){0}, &batch)
                                     : s->cpu->kernels->tree->walk_radius(&s->tree, s->items[i], &batch);
    gpc_pair_batch_flush(&batch);
    s->exact_pairs += exact_pairs;
}

static uint64_t search_tree(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    const gpc_problem *problem = &tile_pair->problem;
    gpc_arena index = gpc_arena_at(tile_pair->index), work = gpc_arena_at(tile_pair->work);
    search s = {.cpu = cpu, .tile_pair = tile_pair, .tree = gpc_tree_layout(&index, problem, tile_pair->ref.rows)};
    gpc_descent descent = {
        .points = gpc_tile_points(problem, &tile_pair->obs), .planes = s.tree.planes, .depth = s.tree.depth};
    if (problem->filter.match == GPC_SAME_GROUP) {
        descent.groups = tile_pair->obs.attributes.groups;
        descent.group_ranges = s.tree.group_ranges;
    }
    /* In periodic space the plain walk still serves the rows that are far enough from the walls. */
    s.is_general = gpc_metric_form(problem->metric.id) != GPC_EUCLIDEAN || gpc_filter_is_set(&problem->filter);
    s.items = gpc_sort_by_leaf(cpu, descent, gpc_leaf_sort_layout(&work, tile_pair->obs.rows, cpu->host.threads.count));
    s.heaps = work.base + work.used;
    gpc_threads threads = cpu->host.threads;
    /* Narrow points' nearest are found so quickly that a few rows are not worth waking a thread for. */
    bool nearest = problem->goal == GPC_NEAREST, quick = nearest && gpc_point_columns(problem) <= GPC_NARROW_COLUMNS;
    uint64_t span = gpc_min(4096 / problem->k, quick ? 1024 : tile_pair->obs.rows / 8 / threads.count);
    gpc_parallel(threads, tile_pair->obs.rows, gpc_clamp(span, 1, 1024), nearest ? walk_span : radius_span, &s);
    return s.exact_pairs;
}

const gpc_cpu_variant gpc_cpu_tree = {
    .base = {.method = GPC_TREE,
             .index_bytes = gpc_tree_bytes,
             .index_work_bytes = gpc_cpu_tree_build_work_bytes,
             .search_work_bytes = search_work_bytes},
    .index = gpc_cpu_tree_build,
    .search = search_tree,
};
