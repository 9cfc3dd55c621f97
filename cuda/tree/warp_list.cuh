// One row's sorted list, into which a warp merges up to 32 entries at a time.
#pragma once

#include "common/launch.cuh"

namespace gpc {

// gpc_entry_precedes for keys that are not negative. Those order as their bits do, which spares float64 instructions.
__device__ inline bool precedes_by_bits(gpc_topk_entry a, gpc_topk_entry b) {
    uint64_t one = gpc_double_bits(a.key), other = gpc_double_bits(b.key);
    return (one < other) | ((one == other) & (a.row < b.row));
}

// All lanes hold the same WarpList, and call its functions together.
struct WarpList {
    gpc_topk_entry *entries;
    uint32_t *words; // 32 of shared memory, aligned to 16 bytes
    uint32_t k, size;

    // Merges the entries of the lanes that offer one. One that the list has already is left out.
    __device__ void merge(gpc_topk_entry own, bool offers) {
        uint32_t lane = threadIdx.x % WARP;
        uint32_t to = count_leading(offers ? size : 0, [&](uint32_t i) { return precedes_by_bits(entries[i], own); });
        offers = offers && !(to < size && entries[to].row == own.row);
        uint32_t offering = __ballot_sync(ALL_LANES, offers);
        if (!offering) return;
        uint32_t rank = rank_among(own, offers);
        to = offers ? to + rank : UINT32_MAX;
        size = min(k, size + __popc(offering));

        // The old entries move up, 32 places at a time, from the end.
        for (int first = (int)((size - 1) & ~(WARP - 1)), lowest = (int)min_warp(to); first + (int)WARP > lowest;
             first -= WARP) {
            uint32_t place = first + lane, new_here = or_warp(to - first < WARP ? 1U << (to - first) : 0);
            uint32_t new_before =
                __popc(__ballot_sync(ALL_LANES, to < (uint32_t)first)) + __popc(new_here & lanes_below());
            bool moves = place < size && new_before && !(new_here >> lane & 1);
            gpc_topk_entry moved = {};
            if (moves) moved = entries[place - new_before];
            __syncwarp();
            if (moves) entries[place] = moved;
        }
        __syncwarp();
        if (to < k) entries[to] = own;
        __syncwarp();
    }

    // The entry of a rank under k.
    __device__ gpc_topk_entry at(uint32_t rank) const { return rank < size ? entries[rank] : gpc_missing_entry(); }

  private:
    // How many of the offered entries precede the lane's. The upper words of the keys nearly always decide.
    __device__ uint32_t rank_among(gpc_topk_entry own, bool offers) const {
        uint32_t word = offers ? (uint32_t)__double2hiint(own.key) : INT32_MAX, rank = 0;
        words[threadIdx.x % WARP] = word;
        __syncwarp();
        GPC_UNROLL
        for (uint32_t i = 0; i < WARP / 4; i++) {
            uint4 four = ((const uint4 *)words)[i];
            for (uint32_t other : {four.x, four.y, four.z, four.w}) rank += (other - word) >> 31;
        }
        // Equal words give equal ranks, and then the ranks are not 0, 1, 2 and so on.
        uint32_t offering = __ballot_sync(ALL_LANES, offers);
        if (__popc(or_warp(offers ? 1U << rank : 0)) == __popc(offering)) return rank;
        for (rank = 0; offering; offering &= offering - 1) {
            int other = (int)gpc_lowest_bit(offering);
            gpc_topk_entry theirs = {__shfl_sync(ALL_LANES, own.row, other), __shfl_sync(ALL_LANES, own.key, other)};
            rank += precedes_by_bits(theirs, own);
        }
        return rank;
    }
};

} // namespace gpc
