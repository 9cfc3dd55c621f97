// What a tree's walk computes for each norm: the float32 squares of core/tree_bound.h, and the keys.
//
// Each stage has plain kernels, which know only Euclidean keys without a filter, and a few GENERAL ones, which look at
// the problem as they go. A kernel for every combination would take long to compile and to load.
#pragma once

#include "common/launch.cuh"
#include "core/tree_bound.h"

namespace gpc {

// What a kernel for packets serves beyond Euclidean keys without a filter. GENERAL serves everything, more slowly.
enum class Features { PLAIN, GROUPS, NORMS, GENERAL };

__host__ __device__ constexpr bool has_groups(Features f) { return f == Features::GROUPS || f == Features::GENERAL; }
__host__ __device__ constexpr bool has_norms(Features f) { return f == Features::NORMS || f == Features::GENERAL; }

// The fewest features that serve a problem.
inline Features features_for(const gpc_problem &problem) {
    bool is_euclidean = gpc_metric_key_kind(problem.metric.id) == GPC_KEY_SUM_SQUARES;
    if (!gpc_filter_is_set(&problem.filter)) return is_euclidean ? Features::PLAIN : Features::NORMS;
    return is_euclidean && !problem.filter.has_tags ? Features::GROUPS : Features::GENERAL;
}

// The float32 arithmetic of one norm. A total starts at 0.
template <gpc_key_kind KIND> struct Norm {
    static constexpr bool IS_EUCLIDEAN = KIND == GPC_KEY_SUM_SQUARES, IS_SUM = KIND != GPC_KEY_LARGEST_GAP;

    // Takes one column's gap into a total.
    static __device__ __forceinline__ float add(float total, float gap) {
        if constexpr (IS_EUCLIDEAN) return fmaf(gap, gap, total);
        return IS_SUM ? total + fabsf(gap) : fmaxf(total, fabsf(gap));
    }

    // The square of a total.
    static __device__ __forceinline__ float square(float total) {
        return IS_EUCLIDEAN ? total : (total * GPC_NORM_FACTOR) * (total * GPC_NORM_FACTOR);
    }

    // A total that none passes whose square is under `limit`.
    static __device__ __forceinline__ float total_limit(float limit) {
        return IS_EUCLIDEAN || limit < 0 ? limit : __fsqrt_ru(limit) / GPC_NORM_FACTOR;
    }
};

// Calls `action` with the Norm of a kind. The choice is the same in every lane, so it costs only a branch.
template <bool GENERAL, class Action> __device__ __forceinline__ auto with_norm(gpc_key_kind kind, Action action) {
    if constexpr (GENERAL) {
        if (kind == GPC_KEY_SUM_GAPS) return action(Norm<GPC_KEY_SUM_GAPS>());
        if (kind == GPC_KEY_LARGEST_GAP) return action(Norm<GPC_KEY_LARGEST_GAP>());
    }
    return action(Norm<GPC_KEY_SUM_SQUARES>());
}

// The float32 square of the gaps that `gap_at` gives for each column.
template <int COLUMNS, bool GENERAL, class Gap>
__device__ __forceinline__ float square_of(gpc_key_kind kind, Gap gap_at) {
    float gaps[COLUMNS];
    GPC_UNROLL
    for (int c = 0; c < COLUMNS; c++) gaps[c] = gap_at(c);
    return with_norm<GENERAL>(kind, [&](auto norm) {
        float total = 0;
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) total = norm.add(total, gaps[c]);
        return norm.square(total);
    });
}

// The gap on one axis between two intervals, or 0 if they meet.
__device__ inline float gap_between(float low, float high, float other_low, float other_high) {
    return fmaxf(fmaxf(other_low - high, low - other_high), 0);
}

// The gap from a coordinate to an interval the other way round, with a period from gpc_rounded_period.
__device__ inline float gap_round(float own, float low, float high, float period) {
    return fmaxf(period - fmaxf(own - low, high - own), 0);
}

// The key's total of the gaps that `gap_at` gives for each column. There are at most MAX_COLUMNS columns.
template <int MAX_COLUMNS, bool GENERAL, class Gap>
__device__ double total_of(gpc_key_kind general_kind, uint32_t columns, Gap gap_at) {
    gpc_key_kind kind = GENERAL ? general_kind : GPC_KEY_SUM_SQUARES;
    __builtin_assume(kind != GPC_KEY_DOT);
    double sums[GPC_KEY_SUMS] = {};
    if constexpr (MAX_COLUMNS <= GPC_KEY_SUMS) {
        GPC_UNROLL
        for (uint32_t c = 0; c < MAX_COLUMNS; c++) sums[c] = c < columns ? gap_at(c) : 0;
        if (kind == GPC_KEY_SUM_GAPS) return gpc_total_of_gaps(GPC_KEY_SUM_GAPS, sums, MAX_COLUMNS);
        if (kind == GPC_KEY_LARGEST_GAP) return gpc_total_of_gaps(GPC_KEY_LARGEST_GAP, sums, MAX_COLUMNS);
        return gpc_total_of_gaps(GPC_KEY_SUM_SQUARES, sums, MAX_COLUMNS);
    } else {
        for (uint32_t base = 0; base < columns; base += GPC_KEY_SUMS) {
            GPC_UNROLL
            for (uint32_t s = 0; s < GPC_KEY_SUMS; s++)
                if (base + s < columns) sums[s] = gpc_key_step(kind, sums[s], gap_at(base + s), 0);
        }
        return gpc_key_total(kind, sums);
    }
}

} // namespace gpc
