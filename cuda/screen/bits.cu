// Computes: the search of a pair of tiles of packed bits. Scores are exact, and give the keys (core/bit_bound.h).
// Layout:   stages as for vectors. After each, a block merges one OBS row's candidates, and a thread makes the row's
//           next test.
// Bound:    the scoring kernels.
// Why:      a stage's rows rise, so one index tells which of them could win a tie. The rest are no candidates, however
//           many they are.
#include "screen/stages.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, ROW_LANES = 4;

struct Index {
    TagBloom bloom;
    RefPanels panels;

    Index(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : bloom(arena, problem, gpc_round_up(rows, REF_PANEL)), panels(arena, problem, Operand::BITS, rows) {}
};

struct Work {
    uint32_t *left_rows;
    PassSpace space;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : left_rows(GPC_TAKE(&arena, uint32_t, rows)), space(arena, problem, rows) {}
};

// Four lanes copy a row into its panel, and store its number of bits, shifted. Padding is zeros.
__global__ void bits_pack_kernel(gpc_points points, RowSubset rows, uint32_t panel_rows, uint32_t steps, char *panels,
                                 uint32_t *counts, uint32_t shift) {
    uint32_t index = (uint32_t)(thread_index() / ROW_LANES), row = rows.row_at(min(index, rows.count - 1)), bits = 0;
    for (uint32_t block = threadIdx.x % ROW_LANES; block < 2 * steps; block += ROW_LANES) {
        uint32_t words[4];
#pragma unroll
        for (uint32_t i = 0; i < 4; i++)
            bits += __popc(words[i] = index < rows.count ? gpc_word_of_bits(&points, row, 4 * block + i) : 0);
        *(uint4 *)(panels + block_offset(panel_rows, steps, index, block)) = {words[0], words[1], words[2], words[3]};
    }
    bits = sum_lanes(bits, ROW_LANES);
    if (threadIdx.x % ROW_LANES == 0) counts[index] = bits << shift;
}

void build_index(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, void *memory, void *) {
    gpc_arena arena = gpc_arena_at(memory);
    Index index(arena, problem, tile.rows);
    uint32_t padded = (uint32_t)gpc_round_up(tile.rows, REF_PANEL);
    bits_pack_kernel<<<blocks_for((uint64_t)padded * ROW_LANES, BLOCK), BLOCK, 0, stream.handle>>>(
        gpc_tile_points(&problem, &tile), {tile.order.places, tile.rows}, REF_PANEL, index.panels.steps,
        index.panels.values, index.panels.biases, 16);
    if (problem.filter.has_tags) build_tag_bloom(stream, tile, padded, index.bloom);
}

// Makes each row's test for a stage. Only a row that has left has a count of candidates then.
__global__ void bits_tests_kernel(const __grid_constant__ Pass pass, gpc_interval stage) {
    const gpc_tile_pair &tile_pair = pass.args.tile_pair;
    const ScoringArgs &job = pass.job;
    uint32_t position = (uint32_t)thread_index();
    if (position >= gpc_round_up(pass.rows.count, OBS_PADDING)) return;
    if (position >= pass.rows.count || job.candidates.counts[position]) {
        job.obs.tests[position] = {1, 0, INT32_MAX, INT32_MAX};
        job.obs.tie_ends[position] = 0;
        return;
    }
    gpc_topk_entry threshold = gpc_topk_threshold(
        tile_pair.lists + (size_t)pass.rows.row_at(position) * tile_pair.problem.k, &tile_pair.problem, {});
    job.obs.tests[position] = gpc_bit_test_for(&tile_pair.problem, job.obs.bit_counts[position], threshold.key);
    gpc_interval rising = job.filter.groups ? job.filter.groups[position] : stage;
    uint32_t winners = count_leading(rising.end - rising.first, [&](uint32_t i) {
        return tile_pair.ref.first_row + job.filter.ref_rows[rising.first + i] < threshold.row;
    });
    job.obs.tie_ends[position] = is_by_group(tile_pair) && !job.filter.groups ? stage.end : rising.first + winners;
}

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2) bits_refine_kernel(const __grid_constant__ Pass pass) {
    constexpr uint32_t HAS_LEFT = UINT32_MAX;
    extern __shared__ __align__(16) char memory[];
    Batch batch(memory);
    const RefineArgs &args = pass.args;
    const ScoringArgs &job = pass.job;
    uint32_t position = blockIdx.x, count = job.candidates.counts[position], k = args.tile_pair.problem.k,
             row = pass.rows.row_at(position);
    if (count == 0 || count == HAS_LEFT) return;
    __syncthreads();
    bool has_overflowed = count > job.candidates.capacity;
    if (threadIdx.x == 0) {
        job.candidates.counts[position] = has_overflowed ? HAS_LEFT : 0;
        has_overflowed ? pass.leave(position) : pass.counters->count_pairs(count);
    }
    if (has_overflowed) return;
    gpc_topk_entry *list = args.tile_pair.lists + (size_t)row * k,
                   threshold = args.nearest() ? list[k - 1] : gpc_missing_entry();
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        uint32_t size = min(blockDim.x, count - base);
        Candidate own = job.candidates.list(position)[base + min(threadIdx.x, size - 1)];
        uint32_t ref_row = args.shuffle.row_at(own.index), ref_bits = job.ref.biases[own.index] >> 16;
        uint32_t both = gpc_bits_in_both(job.obs.tests[position], (int)own.score, ref_bits);
        __syncthreads();
        batch.indices[threadIdx.x] = ref_row;
        batch.found[threadIdx.x] =
            gpc_make_entry(args.tile_pair.ref.first_row + ref_row,
                           gpc_key_of_counts(args.tile_pair.problem.metric.id,
                                             gpc_bit_counts_of(job.obs.bit_counts[position], ref_bits, both)));
        record_found(args, batch, row, size, list, k, threshold);
    }
}

// Returns how many rows it left. If stages `are_short`, no row can have too many candidates.
uint32_t run_pass(Stream &stream, Scorer *score, Pass pass, bool are_short) {
    const gpc_tile_pair &tile_pair = pass.args.tile_pair;
    const ScoringArgs &job = pass.job;
    uint32_t padded = (uint32_t)gpc_round_up(pass.rows.count, OBS_PADDING),
             threads = Batch::threads_for(tile_pair.problem.k);
    uint32_t longest = are_short ? job.candidates.capacity / REF_PANEL : pass.all_panels();
    bits_pack_kernel<<<blocks_for((uint64_t)padded * ROW_LANES, BLOCK), BLOCK, 0, stream.handle>>>(
        gpc_tile_points(&tile_pair.problem, &tile_pair.obs), pass.rows, OBS_PANEL, job.ref.steps, job.obs.values,
        job.obs.bit_counts, 0);
    auto next_end = [&] { return (uint32_t)gpc_min(job.first_panel + job.panels + longest, pass.all_panels()); };
    auto stages = [&] {
        for (pass.start_at(0); pass.advance(stream, next_end(), score == screen_by_popcount);) {
            bits_tests_kernel<<<blocks_for(padded, BLOCK), BLOCK, 0, stream.handle>>>(pass, pass.stage());
            score(stream, job);
            bits_refine_kernel<<<pass.rows.count, threads, Batch::bytes(threads), stream.handle>>>(pass);
        }
    };
    return pass.run(stream, stages).left_rows;
}

template <Scorer *SCORE> void search(Stream &stream, const gpc_tile_pair &tile_pair) {
    gpc_arena index_arena = gpc_arena_at(tile_pair.index), work_arena = gpc_arena_at(tile_pair.work);
    Index index(index_arena, tile_pair.problem, tile_pair.ref.rows);
    Work work(work_arena, tile_pair.problem, tile_pair.obs.rows);
    begin_lists(stream, tile_pair);
    RowSubset rows = method_rows(tile_pair);
    for (bool is_second : {false, true}) {
        if (!rows.count) break;
        Pass pass(stream, tile_pair, work.space, index.panels, index.bloom, rows, is_by_group(tile_pair) && !is_second,
                  work.left_rows);
        rows = {work.left_rows, run_pass(stream, SCORE, pass, is_second)};
    }
    end_lists(stream, tile_pair);
}

bool takes_bits(gpc_device_traits, const gpc_problem *problem) { return gpc_metric_takes_bits(problem->metric.id); }

bool takes_bits_by_mma(gpc_device_traits device, const gpc_problem *problem) {
    return device.capability >= 80 && takes_bits(device, problem);
}

bool takes_bits_by_wgmma(gpc_device_traits device, const gpc_problem *problem) {
    return has_wgmma(device) && takes_bits(device, problem);
}

template <Scorer *SCORE> constexpr Variant variant_with(gpc_method method, decltype(gpc_variant::usable) usable) {
    return {.base = {.method = method,
                     .usable = usable,
                     .index_bytes = layout_bytes<Index>,
                     .index_work_bytes = no_work,
                     .search_work_bytes = work_bytes<Work>,
                     .row_order = GPC_IN_RISING_STRATA},
            .index = build_index,
            .search = search<SCORE>};
}

} // namespace

const Variant bits_wgmma_variant = variant_with<screen_by_wgmma>(GPC_SCREEN, takes_bits_by_wgmma);
const Variant bits_mma_variant = variant_with<screen_by_mma>(GPC_SCREEN, takes_bits_by_mma);
const Variant bits_popcount_screen_variant = variant_with<screen_by_popcount>(GPC_SCREEN, takes_bits);
const Variant bits_popcount_scan_variant = variant_with<screen_by_popcount>(GPC_SCAN, takes_bits);

} // namespace gpc
