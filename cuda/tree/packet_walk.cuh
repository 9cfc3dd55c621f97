// The walk of a packet: a warp goes through the tree as one, with a row in each lane.
//
// On entering a node, each lane ranks one child against the box around the packet. The warp then takes the children
// nearest first, and enters one if any lane needs it. A leaf is loaded once, and tested by all.
#pragma once

#include "tree/stages.cuh"

#include <cfloat>

namespace gpc {

// With fewer children left, a step for each costs less than testing all 32.
constexpr int MIN_CHILDREN_TO_SIFT = 8;

// A warp's shared memory.
template <int COLUMNS> struct PacketMemory {
    float4 columns[COLUMNS][WARP / 4]; // The offsets of the points being tested, for reading them all,
    float4 points[WARP];               // and for reading one.
    uint32_t rows[COLUMNS == GROUP ? WARP : 1];
    uint32_t ranks[MAX_HEIGHT - 1][WARP]; // of the children of each node above the current one
    float bounds[MAX_HEIGHT - 1][WARP];

    __device__ uint32_t row(uint32_t i) const { return COLUMNS == GROUP ? rows[i] : __float_as_uint(points[i].w); }
};

__device__ inline float column_of(const float4 &group, int c) {
    return c == 0 ? group.x : (c == 1 ? group.y : (c == 2 ? group.z : group.w));
}

// The key of two padded points.
template <int COLUMNS> __device__ double padded_key(const double *a, const double *b, double ceiling) {
    double gaps[COLUMNS];
    GPC_UNROLL
    for (int c = 0; c < COLUMNS; c++) gaps[c] = a[c] - b[c];
    return gpc_lesser(gpc_sum_squares_of_gaps(gaps, COLUMNS), ceiling);
}

// A lane's row, as the node that was last measured sees it.
template <int COLUMNS> struct PacketRow {
    double point[COLUMNS];
    float offset[COLUMNS], slack;

    __device__ void measure_from(const Tree &tree, uint32_t node, double scale) {
        const double2 *origin = (const double2 *)tree.origins + node * (GROUP / 2);
        double2 halves[] = {__ldg(origin), __ldg(origin + 1)};
        float length = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            offset[c] = gpc_offset(point[c], scale, c % 2 ? halves[c / 2].y : halves[c / 2].x);
            length = fmaf(offset[c], offset[c], length);
        }
        slack = gpc_offset_slack(tree.slack, length);
    }

    // The float32 square to a loaded point.
    __device__ float square_to(const float4 &other) const {
        float sum = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++)
            sum = fmaf(column_of(other, c) - offset[c], column_of(other, c) - offset[c], sum);
        return sum;
    }

    // The same for the loaded points from 4 * `four` on, added to `start`.
    __device__ void squares_to(const PacketMemory<COLUMNS> &memory, uint32_t four, float start, float *sums) const {
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            float4 others = memory.columns[c][four];
            GPC_UNROLL
            for (int i = 0; i < 4; i++) {
                float gap = column_of(others, i) - offset[c];
                sums[i] = fmaf(gap, gap, c ? sums[i] : start);
            }
        }
    }

    // The float32 square to a box.
    __device__ float square_to(const float4 &low, const float4 &high) const {
        float sum = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            float gap = gap_between(offset[c], offset[c], column_of(low, c), column_of(high, c));
            sum = fmaf(gap, gap, sum);
        }
        return sum;
    }

    // A bit for each of `count` loaded points whose square is under `limit`. A sum that starts at -limit has the answer
    // as its sign, and rounds by no more than the bound allows for.
    __device__ uint32_t mark(const PacketMemory<COLUMNS> &memory, uint32_t count, float limit) const {
        uint32_t marks = 0;
        auto mark_half = [&](int first_four) {
            GPC_UNROLL
            for (int four = first_four + 3; four >= first_four; four--) {
                float sums[4];
                squares_to(memory, four, -limit, sums);
                GPC_UNROLL
                for (int i = 3; i >= 0; i--) marks = __funnelshift_l(__float_as_uint(sums[i]), marks, 1);
            }
        };
        if (count > WARP / 2) mark_half(4);
        mark_half(0);
        return marks;
    }
};

// Ranks the lane's child of `node` against the rows that are `inside` it. `bound` is what the child's squares are at
// least, less the slack, so it can be compared with a key in any node.
template <int COLUMNS>
__device__ uint32_t rank_child(const Tree &tree, uint32_t node, const PacketRow<COLUMNS> &row, bool inside,
                               float &bound) {
    const float4 *corners = tree.child_boxes + node * 2 * WARP + threadIdx.x % WARP;
    float4 child_low = __ldg(corners), child_high = __ldg(corners + WARP);
    float square = 0, from_middle = 0, length = 0;
    GPC_UNROLL
    for (int c = 0; c < COLUMNS; c++) {
        float low = min_warp(inside ? row.offset[c] : INFINITY), high = max_warp(inside ? row.offset[c] : -INFINITY);
        float gap = gap_between(low, high, column_of(child_low, c), column_of(child_high, c));
        float middle = 0.5F * (low + high), farthest = fmaxf(-low, high);
        float middle_gap = gap_between(middle, middle, column_of(child_low, c), column_of(child_high, c));
        square = fmaf(gap, gap, square);
        from_middle = fmaf(middle_gap, middle_gap, from_middle);
        length = fmaf(farthest, farthest, length);
    }
    bound = square - gpc_offset_slack(tree.slack, length);
    return square <= FLT_MAX ? rank_of(from_middle) : NO_RANK;
}

// Walks the tree for a packet. It returns false if it ran out of steps, or the visitor gave up. A Visitor has:
//   threshold            the largest scaled key that the lane has a use for, or -inf if the lane has no row;
//   wants(node, square)  a second test of a box that the threshold lets pass; all lanes call it;
//   take(count)          which looks at the loaded points, and says whether to go on; all lanes call it.
template <int COLUMNS, class Visitor>
__device__ __forceinline__ bool walk_packet(const TreeSearch &search, PacketMemory<COLUMNS> &memory,
                                            PacketRow<COLUMNS> &row, Visitor &visitor) {
    const Tree &tree = search.tree;
    const double scale = __ldg(tree.scale);
    const uint32_t lane = threadIdx.x % WARP;
    auto wants = [&](uint32_t node, const float4 *low, const float4 *high) {
        float square = row.square_to(__ldg(low), __ldg(high));
        return visitor.wants(node, square, square <= gpc_square_limit(tree.slack, visitor.threshold, row.slack));
    };

    // Bit h of `insides` says whether the lane needs the node that is h above the current one.
    uint32_t node = 0, height = 0, rank = lane ? NO_RANK : 0, insides = 1, sifted = 0;
    float bound = -INFINITY;
    uint32_t steps = 0;

    // When no lane wants a child although many more are left, the packet's box says little: the rows are far apart or
    // far away. Testing the rest in one loop is then much cheaper than a step for each.
    auto drop_siblings = [&](uint32_t unwanted, bool is_measured) {
        if (!visitor.keeps_sibling(unwanted, tree.child(node, lane), rank != NO_RANK)) rank = NO_RANK;
        uint32_t left = __ballot_sync(ALL_LANES, rank != NO_RANK), wanted = 0;
        if (__popc(left) < MIN_CHILDREN_TO_SIFT || sifted & 1) return;
        sifted |= 1;
        steps += __popc(left) / 4;
        if (!is_measured) row.measure_from(tree, node, scale);
        float limit = gpc_square_limit(tree.slack, visitor.threshold, row.slack);
        const float4 *corners = tree.child_boxes + node * 2 * WARP;
#pragma unroll 2
        for (uint32_t i = 0; i < WARP; i++)
            wanted |= (uint32_t)(row.square_to(__ldg(corners + i), __ldg(corners + WARP + i)) <= limit) << i;
        if (!(or_warp(wanted) >> lane & 1)) rank = NO_RANK;
    };

    for (;;) {
        float threshold = __int_as_float(max_warp(__float_as_int(insides & 1 ? visitor.threshold : -INFINITY)));
        if (bound > gpc_square_limit(tree.slack, threshold, 0)) rank = NO_RANK;
        uint32_t best = min_warp(rank);
        if (best == NO_RANK) {
            if (height <= 1) return true;
            height--;
            node = tree.parent(node);
            insides >>= 1;
            sifted >>= 1;
            rank = memory.ranks[height - 1][lane];
            bound = memory.bounds[height - 1][lane];
            continue;
        }
        if (rank == best) rank = NO_RANK;
        if (++steps > search.packet_steps) return false;

        uint32_t slot = best % WARP, child = height ? tree.child(node, slot) : 0;
        if (child >= tree.first_leaf) {
            const float4 *corners = tree.child_boxes + node * 2 * WARP + slot;
            uint32_t begin = __ldg(tree.starts + (child - tree.first_leaf)),
                     end = __ldg(tree.starts + (child - tree.first_leaf) + 1);
            if (!__any_sync(ALL_LANES, wants(child, corners, corners + WARP))) {
                drop_siblings(child, true);
                continue;
            }
            for (; Visitor::READS_POINTS && begin < end; begin += WARP) {
                float4 offset = {INFINITY};
                uint32_t index = begin + lane, ref_row = 0;
                if (index < end) offset = __ldg(tree.offsets + index);
                if (COLUMNS == GROUP && index < end) ref_row = __ldg(tree.rows + index);
                __syncwarp();
                GPC_UNROLL
                for (int c = 0; c < COLUMNS; c++) ((float *)memory.columns[c])[lane] = column_of(offset, c);
                memory.points[lane] = offset;
                if (COLUMNS == GROUP) memory.rows[lane] = ref_row;
                __syncwarp();
                if (!visitor.take(end - begin)) return false;
            }
            continue;
        }

        row.measure_from(tree, child, scale);
        bool inside = wants(child, tree.own_boxes + 2 * child, tree.own_boxes + 2 * child + 1);
        if (!__any_sync(ALL_LANES, inside)) {
            if (height) drop_siblings(child, false);
            continue;
        }
        if (height) memory.ranks[height - 1][lane] = rank, memory.bounds[height - 1][lane] = bound;
        height++;
        node = child;
        insides = 2 * insides + inside;
        sifted *= 2;
        rank = rank_child(tree, node, row, inside, bound);
    }
}

} // namespace gpc
