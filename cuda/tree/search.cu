// Computes: each OBS row's k nearest rows of one REF tile, or all within the limit, by core/tree_walk.h.
// Layout:   a thread a row, in the order of their leaves, so that a warp walks together. Heaps are interleaved.
// Bound:    the L1 cache and instruction issue, under divergence; for k = 1, fetching rows and storing lists.
#include "common/pair_buffer.cuh"
#include "core/tree_walk.h"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 128, HEAP_BLOCK = 64;
constexpr uint32_t HEAP_ENTRY_BYTES = sizeof(double) + sizeof(uint32_t), MAX_IN_SHARED = 64;
static_assert(MAX_IN_SHARED * HEAP_BLOCK * HEAP_ENTRY_BYTES <= 48 * GPC_KIB, "every card has this much for a block");

enum class Heaps { NONE, SHARED, GLOBAL };

// Keeps a launch well under a second on a small card.
uint32_t rows_in_launch(const gpc_problem &problem) {
    uint32_t wide = (uint32_t)gpc_max(gpc_point_columns(&problem), 3) - 3;
    return (uint32_t)gpc_max(((uint64_t)1 << 26 >> wide) / (problem.k + 7) / BLOCK, 1) * BLOCK;
}

struct Work {
    LeafSortSpace sort_space;
    char *heaps = nullptr;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows) : sort_space(arena, rows) {
        size_t threads = gpc_round_up(gpc_min(rows, rows_in_launch(problem)), WARP);
        if (problem.k > MAX_IN_SHARED) heaps = GPC_TAKE(&arena, char, threads *problem.k *HEAP_ENTRY_BYTES);
    }
};

__device__ gpc_heap warp_heap(char *memory, size_t warp, uint32_t k) {
    double *keys = (double *)(memory + warp * WARP * k * HEAP_ENTRY_BYTES);
    uint32_t lane = threadIdx.x % WARP;
    return {.keys = keys + lane, .rows = (uint32_t *)(keys + WARP * k) + lane, .stride = WARP, .k = k};
}

// Finds one OBS row's nearest, and merges them into its list. Returns how many keys it computed.
template <int COLUMNS>
__device__ __forceinline__ uint32_t search_row(const gpc_tile_pair &tile_pair, const gpc_points &obs,
                                               const gpc_tree &tree, uint32_t row, uint32_t home_leaf, gpc_heap heap) {
    gpc_topk_entry *list = tile_pair.lists + (size_t)row * heap.k;
    gpc_walk walk;
    gpc_walk_begin(&walk, &tile_pair, &obs, row, heap, gpc_topk_threshold(list, &tile_pair.problem, tile_pair.use),
                   COLUMNS);
    gpc_walk_place place = gpc_walk_home(&tree, home_leaf);
    for (uint32_t visits = 1; place.node; visits++) {
        gpc_walk_leaf(&walk, &tree, place.node - (1U << tree.depth), COLUMNS);
        if (visits == gpc_walk_visits_to_fill(&walk))
            place.pending &= gpc_walk_crossings(&walk, &tree, place.node, COLUMNS);
        gpc_walk_advance(&walk, &tree, &place, COLUMNS);
    }
    gpc_topk_merge_heap(list, &walk.heap, tile_pair.ref.first_row, tile_pair.use, &tile_pair.problem);
    return walk.exact_pairs;
}

template <int COLUMNS, Heaps HEAPS>
__global__ void __launch_bounds__(BLOCK)
    tree_knn_kernel(gpc_tile_pair tile_pair, gpc_points obs, gpc_tree tree, SortedRows sorted, uint32_t count,
                    char *heaps, Counters *counters) {
    extern __shared__ __align__(16) char shared_heaps[];
    size_t i = thread_index();
    uint32_t exact_pairs = 0;
    if (i < count) {
        gpc_heap heap = {.stride = 1, .k = 1};
        if (HEAPS != Heaps::NONE) __builtin_assume(tile_pair.problem.k > 1);
        if (HEAPS == Heaps::SHARED) heap = warp_heap(shared_heaps, threadIdx.x / WARP, tile_pair.problem.k);
        if (HEAPS == Heaps::GLOBAL) heap = warp_heap(heaps, i / WARP, tile_pair.problem.k);
        exact_pairs = search_row<COLUMNS>(tile_pair, obs, tree, sorted.rows[i], sorted.node_at(i), heap);
    }
    exact_pairs = sum_warp(exact_pairs);
    if (threadIdx.x % WARP == 0) counters->count_pairs(exact_pairs);
}

// The lanes go from leaf to leaf together, so that they reserve their slots in the pair buffer together.
template <int COLUMNS>
__global__ void __launch_bounds__(BLOCK)
    tree_radius_kernel(const __grid_constant__ gpc_tile_pair tile_pair, gpc_points obs, gpc_tree tree,
                       SortedRows sorted, uint32_t count, PairBuffer buffer, Counters *counters) {
    size_t i = gpc_min(thread_index(), count - 1);
    uint32_t row = sorted.rows[i], first_leaf = 1U << tree.depth, found = 0;
    gpc_walk_place place = gpc_walk_home(&tree, sorted.node_at(i));
    if (thread_index() >= count) place.node = 0;
    gpc_walk w;
    gpc_walk_begin_radius(&w, &tile_pair, &obs, row, COLUMNS);
    while (__any_sync(ALL_LANES, place.node)) {
        uint32_t node = place.node;
        uint32_t begin = node ? tree.starts[node - first_leaf] : 0, end = node ? tree.starts[node - first_leaf + 1] : 0;
        for (w.exact_pairs += end - begin; __any_sync(ALL_LANES, begin < end); begin = min(begin + 32, end)) {
            uint32_t marks = gpc_walk_mark(&w, &tree, begin, end, COLUMNS);
            auto point_at = [&](uint32_t bits) {
                return gpc_point_at(tree.points, begin + gpc_lowest_bit(bits), COLUMNS);
            };
            for (uint32_t rest = marks; rest; rest &= rest - 1)
                if (const gpc_word *p = point_at(rest);
                    !gpc_radius_includes(&tile_pair, row, p[COLUMNS].row, gpc_walk_key(&w, p, COLUMNS)))
                    marks ^= rest & -rest;
            found += __popc(marks);
            if (tile_pair.problem.goal == GPC_COUNTS) continue;
            for (uint64_t slot = buffer.reserve(__popc(marks)); marks; marks &= marks - 1) {
                const gpc_word *p = point_at(marks);
                buffer.put(slot++, row, tile_pair.ref.first_row + p[COLUMNS].row, gpc_walk_key(&w, p, COLUMNS));
            }
        }
        if (node) gpc_walk_advance(&w, &tree, &place, COLUMNS);
    }
    if (tile_pair.problem.goal == GPC_COUNTS && thread_index() < count) buffer.counts[row] = found;
    uint64_t exact_pairs = sum_lanes((uint64_t)w.exact_pairs);
    if (threadIdx.x % WARP == 0) counters->count_pairs(exact_pairs);
}

// A row may have any number of pairs, so launches grow only while they are short.
void search_radius(Stream &stream, const gpc_tile_pair &tile_pair, const gpc_points &obs, const gpc_tree &tree,
                   SortedRows sorted) {
    using namespace std::chrono;
    for (uint32_t first = 0, count, step = 1 << 16; first < obs.rows && !stream.cancelled(); first += count) {
        count = (uint32_t)gpc_min(step, obs.rows - first);
        auto began = steady_clock::now();
#define WALK_RADIUS(columns)                                                                                           \
    tree_radius_kernel<columns><<<blocks_for(count, BLOCK), BLOCK, 0, stream.handle>>>(                                \
        tile_pair, obs, tree, sorted.from(first), count, PairBuffer::of(tile_pair), stream.counters)
        GPC_WITH_NARROW_COLUMNS(obs.columns, WALK_RADIUS)
        if (first + count == obs.rows) break;
        stream.check(cudaStreamSynchronize(stream.handle));
        if (steady_clock::now() - began < 20ms) step = (uint32_t)gpc_min(16 * (uint64_t)step, obs.rows);
    }
}

template <int COLUMNS> auto kernel_for(uint32_t k) {
    return k == 1               ? tree_knn_kernel<COLUMNS, Heaps::NONE>
           : k <= MAX_IN_SHARED ? tree_knn_kernel<COLUMNS, Heaps::SHARED>
                                : tree_knn_kernel<COLUMNS, Heaps::GLOBAL>;
}

void search(Stream &stream, const gpc_tile_pair &tile_pair) {
    const gpc_problem &problem = tile_pair.problem;
    gpc_arena index_arena = gpc_arena_at(tile_pair.index), work_arena = gpc_arena_at(tile_pair.work);
    gpc_tree tree = gpc_tree_layout(&index_arena, &problem, tile_pair.ref.rows);
    gpc_points obs = gpc_tile_points(&problem, &tile_pair.obs);
    Work work(work_arena, problem, obs.rows);
    Order order = problem.goal == GPC_NEAREST && problem.k == 1 ? Order::IN_SEGMENTS : Order::IN_LEAVES;
    SortedRows sorted = sort_by_leaf(stream, work.sort_space, obs, obs.rows, tree, tree.depth, order);
    if (problem.goal != GPC_NEAREST) return search_radius(stream, tile_pair, obs, tree, sorted);

    decltype(kernel_for<1>(1)) kernel;
#define CHOOSE(columns) kernel = kernel_for<columns>(problem.k)
    GPC_WITH_NARROW_COLUMNS(obs.columns, CHOOSE)
    unsigned block = problem.k == 1 ? BLOCK : HEAP_BLOCK;
    size_t shared_bytes = problem.k > 1 && problem.k <= MAX_IN_SHARED ? block * problem.k * HEAP_ENTRY_BYTES : 0;
    // Each launch ends with idle multiprocessors, and Hopper has no display to keep alive.
    uint32_t step = rows_in_launch(problem) * (stream.hopper && !work.heaps ? 8 : 1);
    for (uint32_t first = 0; first < obs.rows; first += step) {
        uint32_t count = (uint32_t)gpc_min(step, obs.rows - first);
        kernel<<<blocks_for(count, block), block, shared_bytes, stream.handle>>>(
            tile_pair, obs, tree, sorted.from(first), count, work.heaps, stream.counters);
    }
}

bool is_narrow(gpc_device_traits, const gpc_problem *problem) {
    return gpc_point_columns(problem) <= GPC_NARROW_COLUMNS;
}

} // namespace

const Variant tree_variant = {
    .base = {.method = GPC_TREE,
             .usable = is_narrow,
             .index_bytes = gpc_tree_bytes,
             .index_work_bytes = tree_build_work_bytes,
             .search_work_bytes = work_bytes<Work>},
    .index = tree_build,
    .search = search,
};

} // namespace gpc
