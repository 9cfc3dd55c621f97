// The arithmetic of one lane of a packet. Points have COLUMNS columns, of which the last may be padding.
#pragma once

#include "tree/stages.cuh"

namespace gpc {

__device__ inline float column_of(const float4 &group, int c) {
    return c == 0 ? group.x : (c == 1 ? group.y : (c == 2 ? group.z : group.w));
}

// The offsets of a point, or of a box's corner.
template <int COLUMNS> struct Offsets {
    static constexpr uint32_t GROUPS = (COLUMNS + GROUP - 1) / GROUP;
    float4 groups[GROUPS];

    // Loads groups that lie `stride` apart.
    __device__ static Offsets at(const float4 *first, size_t stride) {
        Offsets loaded;
        GPC_UNROLL
        for (uint32_t group = 0; group < GROUPS; group++) loaded.groups[group] = __ldg(first + group * stride);
        return loaded;
    }

    __device__ float operator[](int c) const { return column_of(groups[c / GROUP], c % GROUP); }
    // The row of a point that has up to 3 columns.
    __device__ uint32_t row() const { return __float_as_uint(groups[0].w); }
};

template <int COLUMNS> struct Box {
    using Corner = Offsets<COLUMNS>;
    Corner low, high;

    // An inner node's box, from its own origin.
    __device__ static Box of_node(const Tree &tree, uint32_t node) {
        const float4 *corners = tree.own_boxes + node * 2 * Corner::GROUPS;
        return {Corner::at(corners, 2), Corner::at(corners + 1, 2)};
    }

    // The box of a node's child, from the node's origin.
    __device__ static Box of_child(const Tree &tree, uint32_t node, uint32_t slot) {
        const float4 *corners = tree.child_boxes + (node * 2 * WARP * Corner::GROUPS + slot);
        return {Corner::at(corners, 2 * WARP), Corner::at(corners + WARP, 2 * WARP)};
    }
};

// A warp's shared memory. It holds the points that are being tested twice: by column for reading them all, and whole
// for reading one.
template <int COLUMNS> struct PacketMemory {
    float4 columns[COLUMNS][WARP / 4];
    Offsets<COLUMNS> points[WARP];
    uint32_t rows[COLUMNS < GROUP ? 1 : WARP];
    uint32_t ranks[MAX_HEIGHT - 1][WARP]; // of the children of each node above the current one
    float bounds[MAX_HEIGHT - 1][WARP];

    // Loads the first 32 points from `begin` to `end`. Any that are missing are infinitely far away.
    __device__ void load(const Tree &tree, uint32_t begin, uint32_t end) {
        uint32_t lane = threadIdx.x % WARP, index = begin + lane, ref_row = 0;
        Offsets<COLUMNS> point = {{{INFINITY}}};
        if (index < end) point = Offsets<COLUMNS>::at(tree.offsets + index, tree.ref.rows);
        if (COLUMNS >= GROUP && index < end) ref_row = __ldg(tree.rows + index);
        __syncwarp();
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) ((float *)columns[c])[lane] = point[c];
        points[lane] = point;
        if (COLUMNS >= GROUP) rows[lane] = ref_row;
        __syncwarp();
    }

    // The REF row of a loaded point.
    __device__ uint32_t row(uint32_t i) const { return COLUMNS < GROUP ? points[i].row() : rows[i]; }
};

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

    // Makes the offset from an inner node's origin, and its slack.
    __device__ void measure_from(const Tree &tree, uint32_t node, double scale) {
        const double2 *origin = (const double2 *)tree.origins + node * (Offsets<COLUMNS>::GROUPS * GROUP / 2);
        double2 two = {};
        float length = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            if (c % 2 == 0) two = __ldg(origin + c / 2);
            offset[c] = gpc_offset(point[c], scale, c % 2 ? two.y : two.x);
            length = fmaf(offset[c], offset[c], length);
        }
        slack = gpc_offset_slack(tree.slack, length);
    }

    // The float32 square to a loaded point.
    __device__ float square_to(const Offsets<COLUMNS> &other) const {
        float sum = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) sum = fmaf(other[c] - offset[c], other[c] - offset[c], sum);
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
    __device__ float square_to(const Box<COLUMNS> &box) const {
        float sum = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            float gap = gap_between(offset[c], offset[c], box.low[c], box.high[c]);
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

} // namespace gpc
