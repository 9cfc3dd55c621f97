// The scan's float32 bound for each kind of key. The prefilter gathers a float32 total for every pair, and rules out
// those whose total proves that the key is above the OBS row's threshold. docs/internals.md derives the limits.
#pragma once

#include "core/key.h"

namespace gpc {

// What a limit is worked out from, for one OBS row.
struct LimitInputs {
    double threshold; // No pair with a larger key is of use.
    double ceiling;   // The metric's largest key.
    double scale;     // The power of two by which both rows were multiplied before rounding.
    float norm;       // At least the length of the rounded OBS row.
    uint32_t columns; // The packed columns.
};

// Each key kind specialises this with:
//   CENTRED      whether a common centre may be subtracted from both rows;
//   NORM_COLUMN  whether each packed row ends with its norm, weighted for OBS rows by the sum's relative error;
//   step         which takes one column into a pair's total;
//   limit        for one OBS row;
//   rules_out    whether a total is beyond that limit. It must be false for NaN.
template <gpc_key_kind KIND> struct Prefilter;

// We subtract, then square. The dot-product form would cancel badly when points are close.
template <> struct Prefilter<GPC_KEY_SUM_SQUARES> {
    static constexpr bool CENTRED = true, NORM_COLUMN = false;

    static __device__ __forceinline__ float step(float total, float a, float b) { return fmaf(a - b, a - b, total); }
    static __device__ float limit(const LimitInputs &in) {
        double distance = sqrt(in.threshold + 1e-300) * in.scale + 0x1p-22 * in.norm;
        double squares = distance * distance * (1 + (in.columns + 8) * 0x1p-23) + 0x1p-120;
        return in.threshold < in.ceiling ? __double2float_ru(squares) : INFINITY;
    }
    static __device__ __forceinline__ bool rules_out(float total, float limit) { return total > limit; }
};

// The limit of a norm that is a sum or a maximum of gaps. `length` is at least that norm of the rounded OBS row.
__device__ inline float limit_of_gaps(const LimitInputs &in, double length) {
    return __double2float_ru((in.threshold * in.scale + 0x1p-22 * length) * (1 + (in.columns + 8) * 0x1p-23) +
                             0x1p-120);
}

template <> struct Prefilter<GPC_KEY_SUM_GAPS> : Prefilter<GPC_KEY_SUM_SQUARES> {
    static __device__ __forceinline__ float step(float total, float a, float b) { return total + fabsf(a - b); }
    static __device__ float limit(const LimitInputs &in) {
        return limit_of_gaps(in, sqrt((double)in.columns) * in.norm);
    }
};

template <> struct Prefilter<GPC_KEY_LARGEST_GAP> : Prefilter<GPC_KEY_SUM_SQUARES> {
    static __device__ __forceinline__ float step(float total, float a, float b) { return fmaxf(total, fabsf(a - b)); }
    static __device__ float limit(const LimitInputs &in) { return limit_of_gaps(in, in.norm); }
};

// The column of norms makes the product carry its own error bound.
template <> struct Prefilter<GPC_KEY_DOT> {
    static constexpr bool CENTRED = false, NORM_COLUMN = true;

    static __device__ __forceinline__ float step(float total, float a, float b) { return fmaf(a, b, total); }
    static __device__ float limit(const LimitInputs &in) {
        return __double2float_rd((-in.threshold - 1e-300) * in.scale * in.scale);
    }
    static __device__ __forceinline__ bool rules_out(float total, float limit) { return total < limit; }
};

} // namespace gpc
