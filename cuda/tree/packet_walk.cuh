// The walk of a packet: a warp goes through the tree as one, with a row in each lane.
//
// On entering a node, each lane ranks one child against the box around the packet. The warp then takes the children
// nearest first, and enters one if any lane needs it. A leaf is loaded once, and tested by all.
#pragma once

#include "tree/packet_row.cuh"

#include <cfloat>

namespace gpc {

// A Visitor is what a stage does with the points that its packet meets. All lanes call its functions together.
//   threshold                       The largest scaled key that the lane has a use for, or -inf if it has no row.
//   wants(node, square, is_near)    Whether the lane needs a box. `is_near` is what the float32 bound says.
//   keeps_sibling(one, other, is_left)  False if the child `other` is of no use since no lane wanted `one`.
//   take(count)                     Looks at the loaded points, and says whether to go on.
//   READS_POINTS                    False if no points need to be loaded.
template <int COLUMNS, Features FEATURES, class Visitor> class PacketWalk {
  public:
    __device__ PacketWalk(const TreeSearch &search, PacketMemory<COLUMNS, FEATURES> &memory,
                          PacketRow<COLUMNS, FEATURES> &row, Visitor &visitor)
        : search(search), tree(search.tree), memory(memory), row(row), visitor(visitor), scale(__ldg(tree.scale)) {}

    // Returns false if the walk ran out of steps, or the visitor gave up.
    __device__ __forceinline__ bool run() {
        for (;;) {
            uint32_t best = take_child();
            if (best == NO_RANK) {
                if (height <= 1) return true;
                leave();
                continue;
            }
            if (++steps > search.packet_steps) return false;
            is_divisive = best & DIVISIVE;
            uint32_t slot = best % WARP, child = height ? tree.child(node, slot) : 0;
            if (child < tree.first_leaf)
                try_node(child);
            else if (!try_leaf(child, slot))
                return false;
        }
    }

  private:
    // With fewer children left, a step for each costs less than testing all 32.
    static constexpr int MIN_CHILDREN_TO_SIFT = 8;
    // A bit of a child's rank: the filter may let some lanes use it and not others.
    static constexpr uint32_t DIVISIVE = has_groups(FEATURES) ? WARP : 0;
    const TreeSearch &search;
    const Tree &tree;
    PacketMemory<COLUMNS, FEATURES> &memory;
    PacketRow<COLUMNS, FEATURES> &row;
    Visitor &visitor;
    const double scale;
    uint32_t node = 0, height = 0, steps = 0;
    // Bit h is of the node that is h above the current one: whether the lane needs it, and whether it has been sifted.
    uint32_t insides = 1, sifted = 0;
    // Of the lane's child. The bound is its least square less the slack, so it can be compared with a key in any node.
    // At the start, the root is the only child.
    uint32_t rank = lane() ? NO_RANK : DIVISIVE;
    float bound = -INFINITY;
    bool is_divisive; // of the child that is being tried

    __device__ static uint32_t lane() { return threadIdx.x % WARP; }

    // Whether the filter lets the lane use the child that is being tried.
    __device__ bool may_enter(uint32_t child) const {
        if (!has_groups(FEATURES)) return true;
        return insides & 1 && (!is_divisive || gpc_node_passes(&search.filter(), row.filter, tree.group_ranges, child));
    }

    __device__ bool wants(uint32_t child, const Box<COLUMNS> &box) const {
        float square = row.square_to(box);
        return visitor.wants(child, square,
                             square <= gpc_square_limit(tree.slack, visitor.threshold, row.slack) && may_enter(child));
    }

    // Takes the first child that is still within some lane's reach, and gives its rank.
    __device__ uint32_t take_child() {
        float threshold = __int_as_float(max_warp(__float_as_int(insides & 1 ? visitor.threshold : -INFINITY)));
        if (bound > gpc_square_limit(tree.slack, threshold, 0)) rank = NO_RANK;
        uint32_t best = min_warp(rank);
        if (rank == best) rank = NO_RANK;
        return best;
    }

    // Ranks the lane's child by its distance from the middle of the rows that are inside the node.
    __device__ void rank_child(bool inside) {
        Box<COLUMNS> box = Box<COLUMNS>::of_child(tree, node, lane());
        float low[COLUMNS], high[COLUMNS];
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) {
            low[c] = min_warp(inside ? row.offset[c] : INFINITY);
            high[c] = max_warp(inside ? row.offset[c] : -INFINITY);
        }
        float square = row.square([&](int c) { return gap_between(low[c], high[c], box.low[c], box.high[c]); });
        float from_middle = square_of<COLUMNS, false>(GPC_KEY_SUM_SQUARES, [&](int c) {
            float middle = 0.5F * (low[c] + high[c]);
            return gap_between(middle, middle, box.low[c], box.high[c]);
        });
        bound = square - gpc_offset_slack(tree.slack, row.square([&](int c) { return fmaxf(-low[c], high[c]); }));
        rank = square <= FLT_MAX ? rank_of(from_middle) : NO_RANK;
        if (rank != NO_RANK) rank &= ~DIVISIVE;
        if (search.uses_groups(FEATURES)) drop_other_groups(inside);
    }

    // Drops the lane's child if the groups of the rows that are inside the node show that none of them can use it.
    __device__ void drop_other_groups(bool inside) {
        uint32_t low = min_warp(inside ? row.filter.group : UINT32_MAX),
                 high = ~min_warp(inside ? ~row.filter.group : UINT32_MAX);
        if (rank == NO_RANK) return;
        gpc_group_range own = tree.group_ranges[tree.child(node, lane())];
        bool is_same = search.filter().match == GPC_SAME_GROUP;
        if (low == high ? !gpc_may_match(&search.filter(), low, own) : is_same && (own.high < low || own.low > high))
            rank = NO_RANK;
        else if (low != high && (is_same || own.low == own.high || high == GPC_NO_GROUP))
            rank |= DIVISIVE;
    }

    // Enters an inner node, if any lane needs it.
    __device__ void try_node(uint32_t child) {
        row.measure_from(child, scale);
        bool inside = wants(child, Box<COLUMNS>::of_node(tree, child));
        if (!__any_sync(ALL_LANES, inside)) {
            if (height) drop_siblings(child);
            return;
        }
        if (height) {
            memory.ranks[height - 1][lane()] = rank;
            memory.bounds[height - 1][lane()] = bound;
        }
        height++;
        node = child;
        insides = 2 * insides + inside;
        sifted *= 2;
        rank_child(inside);
    }

    // Goes back to the parent.
    __device__ void leave() {
        height--;
        node = tree.parent(node);
        insides >>= 1;
        sifted >>= 1;
        rank = memory.ranks[height - 1][lane()];
        bound = memory.bounds[height - 1][lane()];
    }

    // Shows a leaf to the visitor, if any lane needs it. Returns whether to go on.
    __device__ __forceinline__ bool try_leaf(uint32_t child, uint32_t slot) {
        const uint32_t *starts = tree.starts + (child - tree.first_leaf);
        uint32_t begin = __ldg(starts), end = __ldg(starts + 1);
        if (!__any_sync(ALL_LANES, wants(child, Box<COLUMNS>::of_child(tree, node, slot)))) {
            drop_siblings(child);
            return true;
        }
        for (; Visitor::READS_POINTS && begin < end; begin += WARP) {
            memory.load(search, begin, end);
            if (!visitor.take(end - begin)) return false;
        }
        return true;
    }

    // When no lane wants a child although many more are left, the packet's box says little: the rows are far apart or
    // far away. Sifting the rest in one loop is then much cheaper than a step for each.
    __device__ void drop_siblings(uint32_t unwanted) {
        if (!visitor.keeps_sibling(unwanted, tree.child(node, lane()), rank != NO_RANK)) rank = NO_RANK;
        uint32_t left = __ballot_sync(ALL_LANES, rank != NO_RANK), wanted = 0;
        if (__popc(left) < MIN_CHILDREN_TO_SIFT || sifted & 1) return;
        sifted |= 1;
        steps += __popc(left) / 4;
        if (unwanted < tree.first_leaf) row.measure_from(node, scale);
        float limit = gpc_square_limit(tree.slack, visitor.threshold, row.slack);
#pragma unroll 2
        for (uint32_t slot = 0; slot < WARP; slot++)
            wanted |= (uint32_t)(row.square_to(Box<COLUMNS>::of_child(tree, node, slot)) <= limit) << slot;
        if (!(or_warp(wanted) >> lane() & 1)) rank = NO_RANK;
    }
};

} // namespace gpc
