// Computes: the tree of tree/tree.cuh.
// Layout:   tree/planes.cu sorts the rows into buckets. A block splits each bucket into leaves, and a warp fits each
//           node's boxes.
// Bound:    fetching the rows, and shared memory.
#include "tree/split.cuh"

namespace gpc {
namespace {

// A bucket's size is known only from a sample. Rows past twice its largest average go to its last leaf.
constexpr uint32_t CAPACITY = 2 * BUCKET_ROWS, BLOCK = 128;

// Scales a typical distance between rows to about 1: the median among 32 sampled pairs that differ.
__global__ void tree_choose_scale_kernel(Tree tree) {
    uint32_t lane = threadIdx.x, rows = tree.ref.rows;
    uint32_t one = gpc_scramble(lane) % rows, other = gpc_scramble(lane + WARP) % rows;
    double distance = 0;
    for (uint32_t c = 0; c < tree.ref.columns; c++)
        distance = fmax(distance, fabs(gpc_point_value(&tree.ref, one, c) - gpc_point_value(&tree.ref, other, c)));
    uint32_t differing = __ballot_sync(ALL_LANES, distance > 0), before = 0;
    for (uint32_t i = 0; i < WARP; i++) {
        double theirs = __shfl_sync(ALL_LANES, distance, (int)i);
        before += theirs > 0 && gpc_precedes(theirs, i, distance, lane);
    }
    if (!differing && lane == 0) *tree.scale = 1;
    if (distance > 0 && before == (uint32_t)__popc(differing) / 2)
        *tree.scale = ldexp(1.0, -max(min(ilogb(distance), GPC_MAX_SCALE_EXPONENT), -GPC_MAX_SCALE_EXPONENT));
}

// Computes the exact boxes of a bucket's leaves: a lane for each leaf, and a warp for each column and for the rows.
// The rows rise, unless they are `by_group`.
template <class Split>
__device__ void fit_leaves(const Tree &tree, const Split &splitter, const uint32_t *rows, uint32_t count,
                           bool by_group) {
    uint32_t leaf = threadIdx.x % WARP, columns = tree.ref.columns;
    uint32_t begin = splitter.start_of(leaf, NODE_LEVELS);
    uint32_t end = leaf == WARP - 1 ? count : splitter.start_of(leaf + 1, NODE_LEVELS);
    gpc_word *box = tree.exact_box(tree.first_leaf + blockIdx.x * WARP + leaf);
    for (uint32_t c = threadIdx.x / WARP; c < columns; c += SPLIT_BLOCK / WARP) {
        double low = INFINITY, high = -INFINITY;
        for (uint32_t i = begin; i < end; i++) {
            double value = splitter.value(splitter.item_at(i), c);
            low = gpc_lesser(value, low);
            high = gpc_greater(value, high);
        }
        *(double2 *)(box + 2 * c) = {low, high};
    }
    if (threadIdx.x / WARP != columns % (SPLIT_BLOCK / WARP)) return;
    uint32_t lowest = GPC_NO_TILE_ROW;
    for (uint32_t i = begin; i < end; i++)
        lowest = min(lowest, by_group ? rows[splitter.item_at(i)] : splitter.item_at(i));
    box[2 * columns].row = begin < end && !by_group ? rows[lowest] : lowest;
}

// Finds the groups of a bucket's leaves, with a lane for each. The bucket's points begin at `first`.
template <class Split>
__device__ void fit_leaf_groups(const Tree &tree, const Split &splitter, uint32_t first, uint32_t count) {
    uint32_t leaf = threadIdx.x, end = leaf == WARP - 1 ? count : splitter.start_of(leaf + 1, NODE_LEVELS);
    gpc_group_range range = gpc_empty_group_range();
    for (uint32_t i = splitter.start_of(leaf, NODE_LEVELS); i < end; i++)
        range = gpc_join_group_ranges(range, {tree.point_groups[first + i], tree.point_groups[first + i]});
    tree.group_ranges[tree.first_leaf + blockIdx.x * WARP + leaf] = range;
}

// A block splits a bucket into its leaves, and stores its points. The origin is its middle point. `groups` may be null.
// If the rows are `by_group`, a bucket with several groups keeps its order, and so each group in few leaves.
template <bool CACHED>
__global__ void __launch_bounds__(SPLIT_BLOCK)
    tree_split_buckets_kernel(const __grid_constant__ Tree tree, const uint32_t *rows, const uint32_t *starts,
                              const uint32_t *groups, bool by_group) {
    __shared__ typename Splitter<CACHED, CAPACITY>::Memory memory;
    __shared__ double origin[GPC_TREE_MAX_COLUMNS];
    uint32_t begin = starts[blockIdx.x], count = starts[blockIdx.x + 1] - begin, columns = tree.ref.columns;
    double scale = *tree.scale;
    rows += begin;
    Splitter<CACHED, CAPACITY> splitter(memory, tree.ref, rows, count, tree.leaf_size);
    if (!by_group || (count && groups[rows[0]] == groups[rows[count - 1]]))
        splitter.split_roughly(CACHED, tree.planes, gridDim.x + blockIdx.x);

    if (uint32_t c = threadIdx.x; c < tree.origin_words()) {
        origin[c] = count && c < columns ? splitter.value(splitter.item_at(splitter.start_of(1, 1)), c) * scale : 0;
        tree.origin(tree.first_bucket + blockIdx.x)[c] = origin[c];
    }
    if (threadIdx.x < WARP)
        tree.starts[blockIdx.x * WARP + threadIdx.x] = begin + splitter.start_of(threadIdx.x, NODE_LEVELS);
    if (thread_index() == 0) tree.starts[1U << tree.depth] = tree.ref.rows;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count; i += SPLIT_BLOCK) {
        uint32_t item = splitter.item_at(i);
        auto offset = [&](uint32_t c) {
            if (c < columns) return gpc_offset(splitter.value(item, c), scale, origin[c]);
            return c == QUAD - 1 ? __uint_as_float(rows[item]) : 0;
        };
        if (groups) tree.point_groups[begin + i] = groups[rows[item]];
        if (columns >= QUAD) tree.rows[begin + i] = rows[item];
        for (uint32_t quad = 0, c = 0; quad < tree.quads; quad++, c += QUAD)
            tree.offsets[(size_t)quad * tree.ref.rows + begin + i] = {offset(c), offset(c + 1), offset(c + 2),
                                                                      offset(c + 3)};
        for (uint32_t single = 0; single < tree.singles; single++)
            tree.single_offsets()[(size_t)single * tree.ref.rows + begin + i] = offset(tree.quads * QUAD + single);
    }
    fit_leaves(tree, splitter, rows, count, by_group);
    if (!groups) return;
    __syncthreads();
    if (threadIdx.x < WARP) fit_leaf_groups(tree, splitter, begin, count);
}

// A warp fits one of `count` nodes of a level to its children. Above the buckets, the origin is the middle child's.
__global__ void __launch_bounds__(BLOCK)
    tree_fit_nodes_kernel(Tree tree, uint32_t first, uint32_t count, bool has_groups) {
    if (thread_index() / WARP >= count) return;
    uint32_t node = first + (uint32_t)(thread_index() / WARP), lane = threadIdx.x % WARP, columns = tree.ref.columns;
    const gpc_word *child = tree.exact_box(tree.has_child(node, lane) ? tree.child(node, lane) : 0);
    uint32_t row = tree.has_child(node, lane) ? child[2 * columns].row : GPC_NO_TILE_ROW;
    uint32_t lowest_row = min_warp(row), middle = WARP - (node ? WARP : tree.root_children) / 2;
    const double *origin = tree.origin(node < tree.first_bucket ? tree.child(node, middle) : node), scale = *tree.scale;
    gpc_word *own = tree.exact_box(node);
    for (uint32_t c = 0; c < tree.origin_words(); c++) {
        // An empty child is infinitely far from everything.
        float low = 0, high = 0;
        if (bool empty = row == GPC_NO_TILE_ROW; c < columns) {
            double2 sides = empty ? double2{INFINITY, -INFINITY} : *(const double2 *)(child + 2 * c);
            low = empty ? INFINITY : gpc_offset(sides.x, scale, origin[c]);
            high = empty ? -INFINITY : gpc_offset(sides.y, scale, origin[c]);
            sides.x = across_lanes(sides.x, [](double a, double b) { return gpc_lesser(a, b); });
            sides.y = across_lanes(sides.y, [](double a, double b) { return gpc_greater(a, b); });
            if (lane == 0) *(double2 *)(own + 2 * c) = sides;
        }
        if (c < tree.quads * QUAD) {
            float4 *corner = tree.child_corners(node) + c / QUAD * 2 * WARP + lane;
            ((float *)corner)[c % QUAD] = low;
            ((float *)(corner + WARP))[c % QUAD] = high;
        } else {
            float *side = tree.single_child_sides(node) + c % QUAD * 2 * WARP + lane;
            side[0] = low;
            side[WARP] = high;
        }
        low = min_warp(low), high = max_warp(high);
        if (lane == 0 && columns <= MAX_PACKET_COLUMNS) {
            float4 *corner = tree.own_boxes + 2 * (node * tree.quads + c / QUAD);
            ((float *)corner)[c % QUAD] = low;
            ((float *)(corner + 1))[c % QUAD] = high;
        }
        if (lane == 0 && node < tree.first_bucket) tree.origin(node)[c] = origin[c];
    }
    if (lane == 0) own[2 * columns].row = lowest_row;
    if (!has_groups) return;
    gpc_group_range range =
        tree.has_child(node, lane) ? tree.group_ranges[tree.child(node, lane)] : gpc_empty_group_range();
    range = {min_warp(range.low), ~min_warp(~range.high)};
    if (lane == 0) tree.group_ranges[node] = range;
}

// A packet pays much for each leaf, and more the longer its lists are. A single row tests 16 points of a leaf at a
// time.
uint32_t leaf_size_for(const gpc_problem &problem) {
    uint32_t columns = gpc_point_columns(&problem);
    if (columns > MAX_COLUMNS_FOR_ANY_REF || problem.k > max_shortlist_k(problem)) return 16;
    return problem.k == 1 && features_for(problem) == Features::PLAIN ? 24 : WARP;
}

} // namespace

Tree::Tree(gpc_arena &arena, const gpc_problem &problem, uint32_t points)
    : ref(), kind(gpc_metric_key_kind(problem.metric.id)), slack(), depth(levels_to_buckets(points) + NODE_LEVELS) {
    uint32_t columns = gpc_point_columns(&problem);
    singles = columns > MAX_PACKET_COLUMNS ? columns % QUAD : 0;
    quads = (uint32_t)gpc_ceil_div(columns - singles, QUAD);
    leaf_size = leaf_size_for(problem);
    root_children = 2U << (depth - 1) % NODE_LEVELS;
    size_t leaves = (size_t)1 << depth;
    first_bucket = 0;
    first_leaf = 1;
    for (size_t width = root_children; width < leaves; width *= WARP) {
        first_bucket = first_leaf;
        first_leaf += (uint32_t)width;
    }
    scale = GPC_TAKE(&arena, double, 1);
    planes = GPC_TAKE(&arena, gpc_plane, leaves);
    starts = GPC_TAKE(&arena, uint32_t, leaves + 1);
    rows = GPC_TAKE(&arena, uint32_t, columns < QUAD ? 0 : points);
    offsets = (float4 *)GPC_TAKE(&arena, float, (size_t)origin_words() * points);
    origins = GPC_TAKE(&arena, double, (size_t)origin_words() * first_leaf);
    own_boxes = GPC_TAKE(&arena, float4, 2 * quads * first_leaf);
    child_boxes = (float4 *)GPC_TAKE(&arena, float, (size_t)origin_words() * 2 * WARP * first_leaf);
    exact_boxes = GPC_TAKE(&arena, gpc_word, (first_leaf + leaves) * gpc_box_words((int)columns));
    point_groups = GPC_TAKE(&arena, uint32_t, problem.filter.match ? points : 0);
    group_ranges = GPC_TAKE(&arena, gpc_group_range, problem.filter.match ? first_leaf + leaves : 0);
}

Tree Tree::of(const gpc_problem &problem, const gpc_tile &ref, void *index) {
    gpc_arena arena = gpc_arena_at(index);
    Tree tree(arena, problem, ref.rows);
    tree.ref = gpc_tile_points(&problem, &ref);
    tree.slack = gpc_tree_slack_of(tree.kind, problem.without_slack);
    return tree;
}

size_t tree_build_work_bytes(const gpc_problem *, uint32_t rows, unsigned) {
    gpc_arena arena = gpc_arena_at(nullptr);
    (void)SortSpace(arena, rows);
    return arena.used;
}

void tree_build(Stream &stream, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work) {
    gpc_arena arena = gpc_arena_at(work);
    Tree tree = Tree::of(problem, ref, index);
    tree_choose_scale_kernel<<<1, WARP, 0, stream.handle>>>(tree);
    SortSpace space(arena, ref.rows);
    const uint32_t *groups = ref.attributes.groups;
    bool by_group = problem.filter.match == GPC_SAME_GROUP;
    uint32_t *parts = by_group ? tree.point_groups : nullptr; // which are not yet in use
    SortedRows sorted = sort_into_buckets(stream, space, tree.ref, tree.planes, parts);
    if (by_group) {
        sorted = sort_by_group(stream, space, sorted, ref.rows, groups);
        cut_into_buckets(stream, space, sorted, ref.rows, parts);
    }
    auto split = is_cacheable(tree.ref) ? tree_split_buckets_kernel<true> : tree_split_buckets_kernel<false>;
    split<<<tree.first_leaf - tree.first_bucket, SPLIT_BLOCK, 0, stream.handle>>>(tree, sorted.rows, space.part_starts,
                                                                                  groups, by_group);
    for (uint32_t end = tree.first_leaf, count = 1U << tree.depth; end; end -= count) {
        count = (uint32_t)gpc_ceil_div(count, WARP);
        tree_fit_nodes_kernel<<<blocks_for((uint64_t)count * WARP, BLOCK), BLOCK, 0, stream.handle>>>(
            tree, end - count, count, groups != nullptr);
    }
}

} // namespace gpc
