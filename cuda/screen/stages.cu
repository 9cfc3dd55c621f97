// The screen's memory, and the lengths of its stages.
#include "screen/stages.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, RADIUS_STAGES = 8;
// The most pairs x steps of a stage, which a small card scores in well under a second. A display's watchdog ends a
// launch that takes two.
constexpr uint64_t TENSOR_STAGE_STEPS = (uint64_t)1 << 38, PLAIN_STAGE_STEPS = TENSOR_STAGE_STEPS / 16;
static_assert(GPC_FIRST_STRATUM_ROWS % REF_PANEL == 0, "a stage that ends with its stratum has at least one panel");

__global__ void screen_clear_counts_kernel(RowSubset rows, uint32_t *counts) {
    if (size_t position = thread_index(); position < rows.count) counts[rows.row_at((uint32_t)position)] = 0;
}

} // namespace

RefPanels::RefPanels(gpc_arena &arena, const gpc_problem &problem, Operand operand, uint32_t rows)
    : operand(operand), steps(steps_of(problem, operand)) {
    size_t panels = gpc_ceil_div(rows, REF_PANEL), any = rows > 0;
    values = GPC_TAKE(&arena, char, (panels * steps + any * (1 + STEPS_AHEAD)) * REF_STEP_BYTES);
    biases = GPC_TAKE(&arena, uint32_t, (panels + any) * REF_PANEL);
    widths = GPC_TAKE(&arena, float, operand == Operand::BITS ? 0 : panels * REF_PANEL);
}

ObsPanels::ObsPanels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows) {
    size_t padded = gpc_round_up(rows, OBS_PADDING), of_bits = gpc_metric_takes_bits(problem.metric.id) ? padded : 0;
    values = GPC_TAKE(&arena, char, steps_of(problem, of_bits ? Operand::BITS : Operand::HALF) * padded * STEP_BYTES);
    tag_probes = GPC_TAKE(&arena, uint32_t, problem.filter.has_tags ? padded : 0);
    bounds = GPC_TAKE(&arena, gpc_obs_bound, padded - of_bits);
    limits = GPC_TAKE(&arena, uint32_t, padded - of_bits);
    mirror_limits = GPC_TAKE(&arena, int, gpc_screen_can_mirror(&problem) ? gpc_round_up(rows, REF_PANEL) : 0);
    tests = GPC_TAKE(&arena, gpc_bit_test, of_bits);
    bit_counts = GPC_TAKE(&arena, uint32_t, of_bits);
    tie_ends = GPC_TAKE(&arena, uint32_t, of_bits);
}

// Beyond what the stages bring, there is room for a cluster that the narrow type cannot resolve.
Candidates::Candidates(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
    : capacity((uint32_t)gpc_round_up((GROWTH + 3) * (uint64_t)problem.k + 1400, WARP)),
      counts(GPC_TAKE(&arena, uint32_t, rows)), lists(GPC_TAKE(&arena, Candidate, (size_t)rows * capacity)) {}

PassSpace::PassSpace(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
    : obs(arena, problem, rows), candidates(arena, problem, rows),
      groups(
          GPC_TAKE(&arena, gpc_interval, problem.filter.match == GPC_SAME_GROUP ? gpc_round_up(rows, OBS_PADDING) : 0)),
      outcome(GPC_TAKE(&arena, Outcome, 1)), earlier_pairs(GPC_TAKE(&arena, unsigned long long, 1)) {}

Pass::Pass(Stream &stream, const gpc_tile_pair &tile_pair, const PassSpace &space, const RefPanels &ref, TagBloom bloom,
           RowSubset rows, bool by_group, uint32_t *left_rows)
    : args(tile_pair),
      rows(rows), job{.obs = space.obs,
                      .ref = ref,
                      .candidates = space.candidates,
                      .filter = {tile_pair.problem.filter, tile_pair.obs.attributes, tile_pair.ref.attributes, rows,
                                 tile_pair.ref.order.places, by_group ? space.groups : nullptr, bloom},
                      .ref_rows = tile_pair.ref.rows,
                      .positions = {0, rows.count}},
      outcome(space.outcome), earlier_pairs(space.earlier_pairs), left_rows(left_rows), counters(stream.counters) {}

// Stages start small in every tile: in a sorted file, earlier tiles' thresholds may be of no use.
bool Pass::advance(Stream &stream, uint32_t end, bool by_popcount) {
    const gpc_tile_pair &tile_pair = args.tile_pair;
    uint32_t first = job.first_panel += job.panels;
    if (first >= end || stream.cancelled()) return false;
    uint64_t padded = gpc_round_up(job.positions.end - job.positions.first, OBS_PADDING);
    uint64_t steps = stream.has_tensor_cores && !by_popcount ? TENSOR_STAGE_STEPS : PLAIN_STAGE_STEPS;
    uint64_t longest = gpc_max(steps / (padded * REF_PANEL * (job.ref.steps + 2)), 1);
    uint64_t preferred = first ? (uint64_t)GROWTH * first : gpc_ceil_div(2 * tile_pair.problem.k, REF_PANEL);
    if (!args.nearest()) preferred = gpc_max(all_panels() / RADIUS_STAGES, job.candidates.capacity / REF_PANEL);
    if (is_by_group(tile_pair) || job.ref.operand == Operand::BITS)
        end = (uint32_t)gpc_min(gpc_stratum_at(first * REF_PANEL).end / REF_PANEL, end);
    job.panels = (uint32_t)gpc_min(gpc_min(preferred, longest), end - first);
    if (job.filter.groups) find_groups(stream, tile_pair, rows, stage(), (uint32_t)padded, job.filter.groups);
    return true;
}

void Pass::begin(Stream &stream) const {
    const gpc_tile_pair &tile_pair = args.tile_pair;
    stream.check(cudaMemsetAsync(outcome, 0, sizeof *outcome, stream.handle));
    stream.check(cudaMemsetAsync(job.candidates.counts, 0, rows.count * sizeof(uint32_t), stream.handle));
    if (tile_pair.problem.filter.has_tags) make_tag_probes(stream, tile_pair.obs.attributes, rows, job.obs.tag_probes);
    if (tile_pair.problem.goal == GPC_PAIRS)
        stream.check(cudaMemcpyAsync(earlier_pairs, args.buffer.emitted, sizeof *earlier_pairs,
                                     cudaMemcpyDeviceToDevice, stream.handle));
}

void Pass::take_back_pairs(Stream &stream) const {
    if (args.tile_pair.problem.goal == GPC_PAIRS)
        stream.check(cudaMemcpyAsync(args.buffer.emitted, earlier_pairs, sizeof *earlier_pairs,
                                     cudaMemcpyDeviceToDevice, stream.handle));
    if (args.tile_pair.problem.goal == GPC_COUNTS)
        screen_clear_counts_kernel<<<blocks_for(rows.count, BLOCK), BLOCK, 0, stream.handle>>>(rows,
                                                                                               args.buffer.counts);
}

Outcome Pass::fetch_outcome(Stream &stream) const {
    Outcome result = {};
    stream.fetch(&result, outcome, sizeof result);
    return result;
}

} // namespace gpc
