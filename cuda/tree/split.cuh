// A block halves some hundreds of rows again and again, each part across its widest axis, in shared memory.
//
// One level of all parts is one counting sort. The bins span what a sample of the part spans, so an outlier or a
// cluster can crowd one. Where that matters, the rows of the bin that holds the median are then ranked exactly.
#pragma once

#include "tree/tree.cuh"

#include <cub/block/block_scan.cuh>

namespace gpc {

constexpr uint32_t SPLIT_BLOCK = 256;

// The block's rows are its items, numbered in the order in which they are given. If that is the order of the rows, the
// splits are at medians of (coordinate, row). With CACHED, the points have at most 3 columns, and are read only once.
template <bool CACHED, uint32_t CAPACITY> class Splitter {
    static constexpr uint32_t BINS = 1024, BINS_EACH = BINS / SPLIT_BLOCK, ITEMS_EACH = CAPACITY / SPLIT_BLOCK;
    static constexpr uint32_t CACHED_COLUMNS = 3;
    using Scan = cub::BlockScan<uint32_t, SPLIT_BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;

    // How a part's items go into bins. Without a width, they go by their numbers.
    struct Cut {
        double low, bins_for_unit;
        uint32_t axis;
    };

    // Where a sort has put an item.
    struct Placed {
        uint32_t item, bin, position;
    };

  public:
    struct Memory {
        double values[CACHED ? CACHED_COLUMNS : 1][CAPACITY]; // of each item: all columns, or the one being cut
        alignas(16) uint32_t bins[BINS + 1];
        uint16_t order[CAPACITY]; // the item at each position
        uint16_t starts[WARP + 1];
        Cut cuts[WARP];
        typename Scan::TempStorage scan;
    };

    // Takes the first CAPACITY of `count` rows. Five halvings will give as few pieces of at most `piece_size` as can
    // be, up to 32, with empty parts between them.
    __device__ Splitter(Memory &memory, const gpc_points &points, const uint32_t *rows, uint32_t count,
                        uint32_t piece_size)
        : m(memory), points(points), rows(rows), count(min(count, CAPACITY)) {
        uint32_t pieces = max(min((count + piece_size - 1) / piece_size, WARP), 1U);
        if (threadIdx.x <= WARP) m.starts[threadIdx.x] = (uint16_t)(threadIdx.x * pieces / WARP * this->count / pieces);
        for_each_position([&](uint32_t j) {
            uint32_t piece = quotient((position(j) + 1) * pieces - 1, this->count);
            last_parts[j] = quotient((piece + 1) * WARP - 1, pieces);
        });
#pragma unroll 2
        for (uint32_t item = threadIdx.x; item < this->count; item += SPLIT_BLOCK) {
            m.order[item] = (uint16_t)item;
            if constexpr (CACHED) {
                double point[CACHED_COLUMNS];
                load_padded<CACHED_COLUMNS>(points, rows[item], point);
                GPC_UNROLL
                for (uint32_t c = 0; c < CACHED_COLUMNS; c++) m.values[c][item] = point[c];
            }
        }
        __syncthreads();
    }

    // The item at a position. Those past the capacity stay where they were.
    __device__ uint32_t item_at(uint32_t position) const { return position < count ? m.order[position] : position; }

    // One coordinate of an item.
    __device__ double value(uint32_t item, uint32_t column) const {
        return CACHED && item < CAPACITY ? m.values[column][item] : gpc_point_value(&points, rows[item], column);
    }

    // The first position of a part, after so many halvings.
    __device__ uint32_t start_of(uint32_t part, uint32_t level) const {
        return m.starts[part << (NODE_LEVELS - level)];
    }

    // Halves the items `levels` times at exact medians, and stores those as the planes under `top`.
    __device__ void split_exactly(uint32_t levels, gpc_plane *planes, uint32_t top) {
        for (uint32_t level = 0; level < levels; level++) {
            if (threadIdx.x < 1U << level) planes[(top << level) + threadIdx.x] = {INFINITY};
            Placed placed[ITEMS_EACH];
            sort_parts(level, placed);
            settle_medians(level, placed, planes + (top << level));
        }
    }

    // Splits the items into their pieces, at medians that are right to within a bin. Done `quickly`, a sort serves
    // two levels, and the pieces are a little less compact. With `planes`, it stores them under `top`.
    __device__ void split_roughly(bool quickly, gpc_plane *planes = nullptr, uint32_t top = 0) {
        for (uint32_t level = 0, levels; level < NODE_LEVELS; level += levels) {
            Placed placed[ITEMS_EACH];
            sort_parts(level, placed);
            levels = quickly && level ? 2 : 1;
            // Here planes are numbered from 1 at the top, as the cuts are.
            if (uint32_t number = threadIdx.x; planes && number >> level && !(number >> (level + levels))) {
                uint32_t own_level = 31 - __clz((int)number), part = number - (1U << own_level);
                uint32_t middle = start_of(2 * part + 1, own_level + 1),
                         axis = m.cuts[number >> (own_level - level)].axis;
                bool has_right = middle < start_of(part + 1, own_level);
                planes[(top << own_level) + part] = {has_right ? value(m.order[middle], axis) : INFINITY, 0, axis};
            }
        }
    }

  private:
    Memory &m;
    const gpc_points &points;
    const uint32_t *rows;
    uint32_t count;
    uint32_t last_parts[ITEMS_EACH]; // of each of the thread's positions, after all five halvings

    __device__ static uint32_t position(uint32_t j) { return j * SPLIT_BLOCK + threadIdx.x; }

    __device__ uint32_t part_of(uint32_t j, uint32_t level) const { return last_parts[j] >> (NODE_LEVELS - level); }

    // Calls action(j) for each of the thread's positions that has an item.
    template <class Action> __device__ void for_each_position(Action action) const {
        GPC_UNROLL
        for (uint32_t j = 0; j < ITEMS_EACH; j++) {
            if (position(j) >= count) break;
            action(j);
        }
    }

    // a / b for small numbers, which is cheaper in float32. The half keeps it clear of the rounding errors.
    __device__ static uint32_t quotient(uint32_t a, uint32_t b) {
        return (uint32_t)__fdividef((float)a + 0.5F, (float)b);
    }

    // The largest of the lanes' values, or 0, to the 20 bits of a double's upper word.
    __device__ static double rough_max(double value) {
        return __hiloint2double(max(max_warp(__double2hiint(value)), 0), 0);
    }

    // A warp chooses a part's cut from one item a lane.
    __device__ void choose_cut(uint32_t part, uint32_t level) {
        uint32_t begin = start_of(part, level), size = start_of(part + 1, level) - begin;
        uint32_t sample = size ? m.order[begin + threadIdx.x % WARP * size / WARP] : 0;
        double widest = 0;
        Cut cut = {};
        for (uint32_t c = 0; size && c < points.columns; c++) {
            double own = value(sample, c), first = __shfl_sync(ALL_LANES, own, 0);
            double below = rough_max(first - own), width = below + rough_max(own - first);
            if (c == 0 || width > widest) widest = width, cut.low = first - below, cut.axis = c;
        }
        // A power of two spares a division, and leaves at most half of the bins unused.
        constexpr int BIAS = 1023, MANTISSA = 20;
        int exponent = max(__double2hiint(widest) >> MANTISSA, 32) - BIAS + 1;
        int bins_exponent = (int)gpc_lowest_bit(BINS >> level);
        if (__double2hiint(widest))
            cut.bins_for_unit = __hiloint2double((BIAS + bins_exponent - exponent) << MANTISSA, 0);
        if (threadIdx.x % WARP == 0) m.cuts[(1U << level) + part] = cut;
    }

    // An item's bin among a part's `bins`. It never falls as (value, item) grows.
    __device__ uint32_t bin_of(const Cut &cut, double own, uint32_t item, uint32_t bins) const {
        if (__double2hiint(cut.bins_for_unit))
            return min(__double2uint_rz((own - cut.low) * cut.bins_for_unit), bins - 1);
        return own < cut.low ? 0 : (own > cut.low ? bins - 1 : 1 + item * (bins - 2) / CAPACITY);
    }

    // Turns the bins' counts into their first positions.
    __device__ void sum_bins() {
        static_assert(BINS_EACH == 4, "a thread's bins are one vector");
        uint4 &own = ((uint4 *)m.bins)[threadIdx.x], sizes = own;
        uint32_t before;
        Scan(m.scan).ExclusiveSum(sizes.x + sizes.y + sizes.z + sizes.w, before);
        own = {before, before + sizes.x, before + sizes.x + sizes.y, before + sizes.x + sizes.y + sizes.z};
        if (threadIdx.x == 0) m.bins[BINS] = count;
    }

    // An item's exact position among those of its bin.
    __device__ uint32_t rank_in_bin(uint32_t item, uint32_t bin, const double *values) const {
        uint32_t to = m.bins[bin];
        for (uint32_t i = to, end = m.bins[bin + 1]; i < end; i++)
            to += gpc_precedes(values[m.order[i]], m.order[i], values[item], item);
        return to;
    }

    // Sorts each part of a level into its bins.
    __device__ void sort_parts(uint32_t level, Placed *placed) {
        ((uint4 *)m.bins)[threadIdx.x] = {};
        for (uint32_t part = warp_in_block(); part < 1U << level; part += SPLIT_BLOCK / WARP) choose_cut(part, level);
        __syncthreads();
        for_each_position([&](uint32_t j) {
            uint32_t part = part_of(j, level), item = m.order[position(j)], bins_in_part = BINS >> level;
            const Cut &cut = m.cuts[(1U << level) + part];
            double own = CACHED ? m.values[cut.axis][item] : value(item, cut.axis);
            if (!CACHED) m.values[0][item] = own;
            uint32_t bin = part * bins_in_part + bin_of(cut, own, item, bins_in_part);
            placed[j] = {item, bin, atomicAdd(&m.bins[bin], 1)};
        });
        __syncthreads();
        sum_bins();
        __syncthreads();
        for_each_position(
            [&](uint32_t j) { m.order[placed[j].position += m.bins[placed[j].bin]] = (uint16_t)placed[j].item; });
        __syncthreads();
    }

    // Orders the bin that holds each part's median, and stores the median as the part's plane.
    __device__ void settle_medians(uint32_t level, Placed *placed, gpc_plane *planes) {
        for_each_position([&](uint32_t j) {
            auto &[item, bin, to] = placed[j];
            uint32_t part = part_of(j, level), middle = start_of(2 * part + 1, level + 1);
            if (middle < m.bins[bin] || middle >= m.bins[bin + 1]) return;
            uint32_t axis = m.cuts[(1U << level) + part].axis;
            const double *values = m.values[CACHED ? axis : 0];
            to = rank_in_bin(item, bin, values);
            if (to == middle) planes[part] = {values[item], rows[item], axis};
        });
        __syncthreads();
        for_each_position([&](uint32_t j) { m.order[placed[j].position] = (uint16_t)placed[j].item; });
        __syncthreads();
    }
};

// Whether Splitter can keep these points in shared memory.
inline bool is_cacheable(const gpc_points &points) { return points.columns <= 3; }

} // namespace gpc
