// What the searches of vectors and of bits share. A pass takes some OBS rows through a REF tile in stages, and lists
// the rows that it leaves to another pass.
#pragma once

#include "screen/screen.cuh"

namespace gpc {

// A stage is so many times as long as all before it, and so brings about so many times k candidates.
constexpr uint32_t GROWTH = 2;

// What a pass reports.
struct Outcome {
    uint32_t left_rows, breached;
    unsigned long long keys; // only of a trial
};

// The work space of a pass. Its arrays have an item for each position among the pass's rows.
struct PassSpace {
    ObsPanels obs;
    Candidates candidates;
    gpc_interval *groups;
    Outcome *outcome;
    unsigned long long *earlier_pairs;

    PassSpace(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// One pass.
struct Pass {
    RefineArgs args;
    RowSubset rows;
    ScoringArgs job;
    Outcome *outcome;
    unsigned long long *earlier_pairs; // in the pair buffer, when it began
    uint32_t *left_rows;
    Counters *counters;

    // `by_group` says that both sides are sorted so.
    Pass(Stream &stream, const gpc_tile_pair &tile_pair, const PassSpace &space, const RefPanels &ref, TagBloom bloom,
         RowSubset rows, bool by_group, uint32_t *left_rows);

    // Lists the row at a position as left. One thread calls this.
    __device__ void leave(uint32_t position) const {
        left_rows[atomicAdd(&outcome->left_rows, 1)] = rows.row_at(position);
    }

    // The panels of REF.
    uint32_t all_panels() const { return blocks_for(args.ref.rows, REF_PANEL); }
    // The indices of the present stage.
    gpc_interval stage() const {
        return {job.first_panel * REF_PANEL,
                (uint32_t)gpc_min((job.first_panel + job.panels) * REF_PANEL, args.ref.rows)};
    }
    // Makes the next stage begin at a panel.
    void start_at(uint32_t panel) { job.first_panel = panel, job.panels = 0; }
    // Moves on to the next stage, which ends no later than the panel `end`. Returns false if there is none.
    bool advance(Stream &stream, uint32_t end, bool by_popcount = false);

    // Calls `stages`, which must start from the first, and returns the outcome. A list ignores a row that it already
    // has, but the pair buffer would hold it twice. So for radius, the pass's pairs are taken back if it has left rows,
    // and the stages are run again without those.
    template <class Stages> Outcome run(Stream &stream, Stages stages) {
        begin(stream);
        stages();
        Outcome result = fetch_outcome(stream);
        if (args.nearest() || !(result.left_rows || result.breached)) return result;
        take_back_pairs(stream);
        if (result.breached || result.left_rows == rows.count) return result;
        stages();
        return fetch_outcome(stream);
    }

  private:
    void take_back_pairs(Stream &stream) const;
    void begin(Stream &stream) const;
    Outcome fetch_outcome(Stream &stream) const;
};

} // namespace gpc
