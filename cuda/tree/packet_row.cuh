// The arithmetic of one lane of a packet. Points have COLUMNS columns, of which the last may be padding.
#pragma once

#include "tree/stages.cuh"

namespace gpc {

__device__ inline float column_of(const float4 &quad, int c) {
    return c == 0 ? quad.x : (c == 1 ? quad.y : (c == 2 ? quad.z : quad.w));
}

// The offsets of a point, or of a box's corner.
template <int COLUMNS> struct Offsets {
    static constexpr uint32_t QUADS = (COLUMNS + QUAD - 1) / QUAD;
    float4 quads[QUADS];

    // Loads quads that lie `stride` apart.
    __device__ static Offsets at(const float4 *first, size_t stride) {
        Offsets loaded;
        GPC_UNROLL
        for (uint32_t quad = 0; quad < QUADS; quad++) loaded.quads[quad] = __ldg(first + quad * stride);
        return loaded;
    }

    __device__ float operator[](int c) const { return column_of(quads[c / QUAD], c % QUAD); }
    // The row of a point that has up to 3 columns.
    __device__ uint32_t row() const { return __float_as_uint(quads[0].w); }
};

template <int COLUMNS> struct Box {
    using Corner = Offsets<COLUMNS>;
    Corner low, high;

    // An inner node's box, from its own origin.
    __device__ static Box of_node(const Tree &tree, uint32_t node) {
        const float4 *corners = tree.own_boxes + node * 2 * Corner::QUADS;
        return {Corner::at(corners, 2), Corner::at(corners + 1, 2)};
    }

    // The box of a node's child, from the node's origin.
    __device__ static Box of_child(const Tree &tree, uint32_t node, uint32_t slot) {
        const float4 *corners = tree.child_boxes + (node * 2 * WARP * Corner::QUADS + slot);
        return {Corner::at(corners, 2 * WARP), Corner::at(corners + WARP, 2 * WARP)};
    }
};

// A warp's shared memory. It holds the points that are being tested twice: by column for reading them all, and whole
// for reading one.
template <int COLUMNS, Features FEATURES> struct PacketMemory {
    float4 columns[COLUMNS][WARP / 4];
    Offsets<COLUMNS> points[WARP];
    uint32_t rows[COLUMNS < QUAD ? 1 : WARP], groups[has_groups(FEATURES) ? WARP : 1];
    uint32_t ranks[MAX_HEIGHT - 1][WARP]; // of the children of each node above the current one
    float bounds[MAX_HEIGHT - 1][WARP];

    // Loads the first 32 points from `begin` to `end`. Any that are missing are infinitely far away.
    __device__ void load(const TreeSearch &search, uint32_t begin, uint32_t end) {
        const Tree &tree = search.tree;
        uint32_t lane = threadIdx.x % WARP, index = begin + lane, ref_row = 0, group = 0;
        Offsets<COLUMNS> point = {{{INFINITY}}};
        if (index < end) point = Offsets<COLUMNS>::at(tree.offsets + index, tree.ref.rows);
        if (COLUMNS >= QUAD && index < end) ref_row = __ldg(tree.rows + index);
        if (search.uses_groups(FEATURES) && index < end) group = __ldg(tree.point_groups + index);
        __syncwarp();
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) ((float *)columns[c])[lane] = point[c];
        points[lane] = point;
        if (COLUMNS >= QUAD) rows[lane] = ref_row;
        if (has_groups(FEATURES)) groups[lane] = group;
        __syncwarp();
    }

    // The REF row of a loaded point.
    __device__ uint32_t row(uint32_t i) const { return COLUMNS < QUAD ? points[i].row() : rows[i]; }
};

// The key of two padded points.
template <int COLUMNS, Features FEATURES>
__device__ double padded_key(const TreeSearch &search, const double *a, const double *b) {
    return key_of<COLUMNS, has_norms(FEATURES)>(search, a, COLUMNS, [&](uint32_t c) { return b[c]; });
}

// A lane's row, as the node that was last measured sees it.
template <int COLUMNS, Features FEATURES> struct PacketRow {
    using Memory = PacketMemory<COLUMNS, FEATURES>;
    const TreeSearch &search;
    const uint32_t number; // within the OBS tile
    gpc_node_filter filter = {};
    bool shares_group = false; // with all other lanes, so that one vote tests a whole leaf
    double point[COLUMNS];
    float offset[COLUMNS], slack;

    __device__ PacketRow(const TreeSearch &search, uint32_t number) : search(search), number(number) {
        load_padded<COLUMNS>(search.obs, number, point);
        if (search.uses_tags(FEATURES))
            filter = gpc_node_filter_of(&search.tile_pair, number);
        else if (search.uses_groups(FEATURES))
            filter.group = search.tile_pair.obs.attributes.groups[number];
        if (has_groups(FEATURES))
            shares_group = __all_sync(ALL_LANES, filter.group == __shfl_sync(ALL_LANES, filter.group, 0));
    }

    // The float32 square of the gaps that `gap_at` gives.
    template <class Gap> __device__ __forceinline__ float square(Gap gap_at) const {
        return square_of<COLUMNS, has_norms(FEATURES)>(search.tree.kind, gap_at);
    }

    // Whether its pair with a marked point passes the filter. A row that goes through postings takes no points here.
    __device__ bool passes(const Memory &memory, uint32_t i) const {
        if (search.uses_groups(FEATURES) && !shares_group &&
            !gpc_groups_match(&search.filter(), filter.group, memory.groups[i]))
            return false;
        const gpc_tile_pair &tile_pair = search.tile_pair;
        return !search.uses_tags(FEATURES) ||
               (!filter.by_postings &&
                gpc_tags_match(&tile_pair.obs.attributes, number, &tile_pair.ref.attributes, memory.row(i)));
    }

    // A bit for each loaded point, but for those that the packet's one group rules out.
    __device__ uint32_t in_shared_group(const Memory &memory) const {
        if (!search.uses_groups(FEATURES) || !shares_group) return ALL_LANES;
        return __ballot_sync(ALL_LANES,
                             gpc_groups_match(&search.filter(), filter.group, memory.groups[threadIdx.x % WARP]));
    }

    // Whether space is periodic. Packets know only open space, so they then settle only rows whose threshold is under
    // their wall_key.
    __device__ bool has_walls() const { return search.tile_pair.problem.periods.count; }
    __device__ double wall_key() const {
        return gpc_wall_key(has_norms(FEATURES) ? search.tree.kind : GPC_KEY_SUM_SQUARES,
                            &search.tile_pair.problem.periods, point, COLUMNS);
    }

    // Makes the offset from an inner node's origin, and its slack.
    __device__ void measure_from(uint32_t node, double scale) {
        const double2 *origin = (const double2 *)search.tree.origins + node * (Offsets<COLUMNS>::QUADS * QUAD / 2);
        double2 two = {};
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            if (c % 2 == 0) two = __ldg(origin + c / 2);
            offset[c] = gpc_offset(point[c], scale, c % 2 ? two.y : two.x);
        }
        slack = gpc_offset_slack(search.tree.slack, square([&](int c) { return offset[c]; }));
    }

    // The float32 square to a loaded point.
    __device__ float square_to(const Offsets<COLUMNS> &other) const {
        return square([&](int c) { return other[c] - offset[c]; });
    }

    // The float32 square to a box.
    __device__ float square_to(const Box<COLUMNS> &box) const {
        return square([&](int c) { return gap_between(offset[c], offset[c], box.low[c], box.high[c]); });
    }

    // The norm's totals for the loaded points from 4 * `four` on, each from `start`.
    template <class OwnNorm>
    __device__ void totals_to(OwnNorm norm, const Memory &memory, uint32_t four, float start, float *totals) const {
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            float4 others = memory.columns[c][four];
            GPC_UNROLL
            for (int i = 0; i < 4; i++) totals[i] = norm.add(c ? totals[i] : start, column_of(others, i) - offset[c]);
        }
    }

    // A bit for each of `count` loaded points whose square is under `limit`. A sum that starts at -limit has the answer
    // as its sign, and rounds by no more than the bound allows for.
    __device__ uint32_t mark(const Memory &memory, uint32_t count, float limit) const {
        return with_norm<has_norms(FEATURES)>(search.tree.kind, [&](auto norm) {
            float start = -norm.total_limit(limit);
            uint32_t marks = 0;
            auto mark_half = [&](int first_four) {
                GPC_UNROLL
                for (int four = first_four + 3; four >= first_four; four--) {
                    float totals[4];
                    totals_to(norm, memory, four, norm.IS_SUM ? start : 0, totals);
                    GPC_UNROLL
                    for (int i = 3; i >= 0; i--)
                        marks = __funnelshift_l(__float_as_uint(norm.IS_SUM ? totals[i] : totals[i] + start), marks, 1);
                }
            };
            if (count > WARP / 2) mark_half(4);
            mark_half(0);
            return marks & in_shared_group(memory);
        });
    }
};

} // namespace gpc
