// Computes: the k-d tree of core/kdtree.h.
// Layout:   rounds on growing samples, the last on every row. A round sorts its rows into the buckets under the
//           levels built so far; then, one launch a level, a warp splits each node near its median.
// Bound:    memory bandwidth in the last round, launches before it.
// Why:      the rows move through only the last few levels. Sorting all of them at every level is what makes other
//           GPU k-d trees slow to build.
#include "common/launch.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256, SPLIT_BLOCK = 128;
constexpr uint32_t LAST_ROUND_LEVELS = 4, ROUND_LEVELS = 4, SAMPLES_IN_NODE = 64, FIT_LEVELS = 8;
static_assert(BLOCK == 1U << FIT_LEVELS, "a block fits the boxes of a whole subtree");

struct Work {
    LeafSortSpace sort_space;
    gpc_word *spare_points;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows) : sort_space(arena, rows) {
        spare_points = GPC_TAKE(&arena, gpc_word, rows * gpc_point_words((int)gpc_point_columns(&problem)));
    }
};

// A node's points begin at the entry of `starts` that belongs to its first leaf.
__device__ uint32_t &start_of(const gpc_tree &tree, uint32_t level, uint32_t number) {
    return tree.starts[number << (tree.depth - level)];
}

template <int COLUMNS> struct alignas(COLUMNS % 2 ? 16 : 8) Point { gpc_word words[COLUMNS + 1]; };

template <int COLUMNS>
__global__ void tree_gather_kernel(gpc_points ref, SortedRows sorted, uint32_t count, gpc_tree tree, uint32_t level,
                                   gpc_word *to) {
    size_t index = thread_index();
    if (index > count) return;
    uint32_t node = index < count ? sorted.node_at(index) : 1U << level;
    for (uint32_t opened = index ? sorted.node_at(index - 1) + 1 : 0; opened <= node; opened++)
        start_of(tree, level, opened) = (uint32_t)index;
    if (index == count) return;
    Point<COLUMNS> point = {};
    gpc_point_store(point.words, &ref, sorted.rows[index], COLUMNS);
    ((Point<COLUMNS> *)to)[index] = point;
}

// The largest of the lanes' values, or 0, to the 20 bits of a double's upper word.
__device__ double rough_max(double value) {
    return __hiloint2double((int)~min_warp(~(uint32_t)max(__double2hiint(value), 0)), 0);
}

template <int COLUMNS> __device__ uint32_t widest_axis(Point<COLUMNS> sample) {
    uint32_t widest = 0;
    double most = 0;
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        double offset = sample.words[c].value - __shfl_sync(ALL_LANES, sample.words[c].value, 0);
        double width = rough_max(offset) + rough_max(-offset);
        widest = width > most ? c : widest;
        most = gpc_greater(width, most);
    }
    return widest;
}

struct Rank {
    double value;
    uint32_t row;

    __device__ bool operator<(const Rank &other) const { return gpc_precedes(value, row, other.value, other.row); }
    __device__ Rank of_lane(uint32_t lane) const {
        return {__shfl_sync(ALL_LANES, value, (int)lane), __shfl_sync(ALL_LANES, row, (int)lane)};
    }
};

template <int COLUMNS> __device__ Rank rank_of(const Point<COLUMNS> &point, uint32_t axis) {
    return {point.words[axis].value, point.words[COLUMNS].row};
}

// One of `lanes`, varying with `salt`.
__device__ uint32_t pick_lane(uint32_t lanes, uint32_t salt) {
    uint32_t turn = salt * 0x9E3779B1U >> 27;
    return (gpc_lowest_bit(__funnelshift_r(lanes, lanes, turn)) + turn) % WARP;
}

// Quickselect among the first `count` lanes, whose ranks all differ.
__device__ Rank median_of_lanes(Rank own, uint32_t count) {
    uint32_t taking_part = ALL_LANES >> (WARP - count);
    for (uint32_t candidates = taking_part, round = 1;; round++) {
        uint32_t chosen = pick_lane(candidates, round);
        Rank pivot = own.of_lane(chosen);
        uint32_t before = __ballot_sync(ALL_LANES, own < pivot) & taking_part;
        if (__popc(before) == count / 2) return pivot;
        candidates &= __popc(before) > count / 2 ? before : ~(before | 1U << chosen);
    }
}

// Quickselect that moves nothing: a pass counts the points before the pivot, and each lane keeps a candidate on
// either side for the next pivot. The median always lies strictly between `low` and `high`, so there is one.
template <int COLUMNS>
__device__ Rank near_median(const Point<COLUMNS> *points, uint32_t count, uint32_t axis, uint32_t lane, Rank pivot,
                            uint32_t &before) {
    Rank low = {-INFINITY, 0}, high = {INFINITY, 0};
    for (uint32_t round = 0;; round++) {
        Rank below = low, above = high;
        // The candidate with the largest draw stays, which is a fair choice even if the points are sorted.
        uint32_t below_draw = 0, above_draw = 0, own_before = 0;
#pragma unroll 4
        for (uint32_t i = lane; i < count; i += WARP) {
            Rank rank = rank_of(points[i], axis);
            uint32_t draw = (i + round) * 0x9E3779B1U | 1;
            bool left = rank < pivot;
            own_before += left;
            if (left && low < rank && draw > below_draw) below = rank, below_draw = draw;
            if (pivot < rank && rank < high && draw > above_draw) above = rank, above_draw = draw;
        }
        before = sum_warp(own_before);
        if ((uint32_t)abs((int)(before - count / 2)) <= count / 24) return pivot;
        bool too_high = before > count / 2;
        if (too_high)
            high = pivot;
        else
            low = pivot;
        pivot = (too_high ? below : above)
                    .of_lane(pick_lane(__ballot_sync(ALL_LANES, too_high ? below_draw : above_draw), round));
    }
}

// One point a lane is sample enough for the axis, and for a first pivot.
template <int COLUMNS>
__device__ gpc_plane choose_plane(const Point<COLUMNS> *points, uint32_t count, uint32_t lane, uint32_t &before) {
    const Point<COLUMNS> &sample = points[count < WARP ? min(lane, count - 1) : (uint64_t)lane * count / WARP];
    uint32_t axis = widest_axis(sample);
    Rank pivot = median_of_lanes(rank_of(sample, axis), min(count, WARP));
    before = count / 2;
    if (count > WARP) pivot = near_median(points, count, axis, lane, pivot, before);
    return {pivot.value, pivot.row, axis};
}

template <int COLUMNS>
__global__ void __launch_bounds__(SPLIT_BLOCK)
    tree_split_kernel(gpc_tree tree, uint32_t level, const gpc_word *from, gpc_word *to) {
    uint32_t number = (uint32_t)(thread_index() / WARP), lane = threadIdx.x % WARP;
    if (number >> level) return;
    uint32_t begin = start_of(tree, level, number), count = start_of(tree, level, number + 1) - begin, before = 0;
    const Point<COLUMNS> *points = (const Point<COLUMNS> *)from + begin;
    gpc_plane plane = count ? choose_plane(points, count, lane, before) : gpc_plane{};
    if (lane == 0) {
        tree.planes[(1U << level) + number] = plane;
        start_of(tree, level + 1, 2 * number + 1) = begin + before;
    }
    for (uint32_t base = 0, placed_left = 0; base < count; base += WARP) {
        uint32_t i = base + lane;
        bool left = i < count && rank_of(points[i], plane.axis) < Rank{plane.value, plane.row};
        uint32_t lefts = __ballot_sync(ALL_LANES, left),
                 lefts_before = placed_left + __popc(lefts & ((1U << lane) - 1));
        if (i < count) ((Point<COLUMNS> *)to)[begin + (left ? lefts_before : before + i - lefts_before)] = points[i];
        placed_left += __popc(lefts);
    }
}

// A block takes 2^FIT_LEVELS nodes of `level`, and fits the boxes above them.
template <int COLUMNS> __global__ void tree_fit_boxes_kernel(gpc_tree tree, uint32_t level) {
    uint32_t width = min(BLOCK, 1U << level), first = (1U << level) + blockIdx.x * BLOCK;
    if (level == tree.depth && threadIdx.x < width) gpc_tree_fit_leaf(&tree, (uint32_t)thread_index(), COLUMNS);
    while (width > 1) {
        __syncthreads();
        width /= 2;
        first /= 2;
        if (threadIdx.x < width) gpc_tree_fit_node(&tree, first + threadIdx.x, COLUMNS);
    }
}

template <int COLUMNS> void build(Stream &stream, const gpc_points &ref, const gpc_tree &tree, const Work &work) {
    uint32_t sampled_levels = tree.depth - (uint32_t)gpc_min(tree.depth, LAST_ROUND_LEVELS), level = 0;
    do {
        bool last = level == sampled_levels;
        uint32_t goal = last ? tree.depth : level + (sampled_levels - level - 1) % ROUND_LEVELS + 1;
        uint32_t count = last ? ref.rows : (uint32_t)gpc_min((uint64_t)SAMPLES_IN_NODE << goal, ref.rows);
        // Each level moves the points to the other side; the last must leave them in the tree.
        gpc_word *sides[2] = {tree.points, work.spare_points};
        SortedRows sorted = sort_by_leaf(stream, work.sort_space, ref, count, tree, level, Order::OWN_ROWS);
        tree_gather_kernel<COLUMNS><<<blocks_for(count + 1, BLOCK), BLOCK, 0, stream.handle>>>(
            ref, sorted, count, tree, level, sides[(goal - level) % 2]);
        for (; level < goal; level++)
            tree_split_kernel<COLUMNS>
                <<<blocks_for((uint64_t)WARP << level, SPLIT_BLOCK), SPLIT_BLOCK, 0, stream.handle>>>(
                    tree, level, sides[(goal - level) % 2], sides[(goal - level - 1) % 2]);
    } while (level < tree.depth);

    do {
        tree_fit_boxes_kernel<COLUMNS><<<blocks_for(1U << level, BLOCK), BLOCK, 0, stream.handle>>>(tree, level);
        level -= (uint32_t)gpc_min(level, FIT_LEVELS);
    } while (level > 0);
}

} // namespace

size_t tree_build_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned) {
    return layout_bytes<Work>(problem, rows);
}

void tree_build(Stream &stream, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work) {
    gpc_arena index_arena = gpc_arena_at(index), work_arena = gpc_arena_at(work);
    gpc_tree tree = gpc_tree_layout(&index_arena, &problem, ref.rows);
    gpc_points points = gpc_tile_points(&problem, &ref);
#define BUILD(columns) build<columns>(stream, points, tree, Work(work_arena, problem, ref.rows))
    GPC_WITH_NARROW_COLUMNS(points.columns, BUILD)
}

} // namespace gpc
