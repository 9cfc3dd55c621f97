// The refinement that follows each stage of a pass over vectors.
#pragma once

#include "screen/stages.cuh"

namespace gpc {

// A pass over vectors, with an item in each array for each position.
struct Refinement {
    Pass pass;
    gpc_rounding rounding;
    const double *points;
    // Every pair that may have such a key, or a lower one, is a candidate. NaN once the row has left.
    double *thresholds;
    bool guesses; // Thresholds need no proof, since a row is left unless its list bears them out.
    bool mirrors;
    bool only_counts;   // It is a trial, which counts the keys that it might compute, and changes no result.
    uint32_t most_keys; // With guesses, a row that needs more is left, since fp16 then costs less.
};

// Gives the rows their first limits, from their lists.
void set_first_limits(Stream &stream, const Refinement &r);
// Refines the rows at some positions, which have met REF up to the index `seen`. At REF's end they are done.
void refine_rows(Stream &stream, const Refinement &r, gpc_interval positions, uint32_t seen);

} // namespace gpc
