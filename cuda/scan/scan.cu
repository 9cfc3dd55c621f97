// Computes: for every pair, a float32 bound that rules most of them out; refine.cu takes the rest.
// Layout:   rows are centred, scaled and packed in panels of 128, column after column. A block takes one panel of
//           each side, and a thread 8 x 8 pairs.
// Bound:    float32 issue rate: two instructions a pair and column.
// Why:      most cards are many times faster at float32 than at float64.
//           prefilter.cuh has the bound for each kind of key.
#include "scan/prefilter.cuh"
#include "scan/scan.cuh"

namespace gpc {
namespace {

constexpr uint32_t PANEL = 128, CHUNK = 16, OWN = 8, SIDE = PANEL / OWN, BLOCK = SIDE * SIDE;
constexpr float SATURATION = 0x1p50F; // no sum of GPC_MAX_COLUMNS squares overflows
// The most pairs x columns of a stage. That takes milliseconds, or on a small card seconds if all rows overflow.
constexpr uint64_t STAGE_STEPS = (uint64_t)1 << 35;

uint32_t packed_columns(const gpc_problem &problem) {
    bool norm_column;
#define ASK(kind) norm_column = Prefilter<kind>::NORM_COLUMN
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(problem.metric.id), ASK)
#undef ASK
    return gpc_point_columns(&problem) + norm_column;
}

bool is_centred(const gpc_problem &problem) {
    bool centred;
#define ASK(kind) centred = Prefilter<kind>::CENTRED
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(problem.metric.id), ASK)
#undef ASK
    return centred;
}

float *layout_panels(gpc_arena &arena, const gpc_problem &problem, uint32_t rows) {
    return GPC_TAKE(&arena, float, gpc_round_up(rows, PANEL) * packed_columns(problem));
}

struct Index {
    gpc_scaling scaling;
    float *panels;

    Index(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : scaling(gpc_scaling_layout(&arena, &problem)), panels(layout_panels(arena, problem, rows)) {}
};

struct Work {
    Survivors survivors;
    float *panels, *norms, *limits;
    gpc_interval *groups; // of each row, in the present stage

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : survivors(arena, problem, rows), panels(layout_panels(arena, problem, rows)),
          norms(GPC_TAKE(&arena, float, rows)), limits(GPC_TAKE(&arena, float, rows)),
          groups(
              GPC_TAKE(&arena, gpc_interval, problem.filter.match == GPC_SAME_GROUP ? gpc_round_up(rows, PANEL) : 0)) {}
};

// A block packs 32 rows: its warps read along rows, and write along columns. `norms` may be null.
// A norm is rounded up, is never tiny, and in a norm column is infinite if the row was saturated.
__global__ void __launch_bounds__(BLOCK)
    scan_pack_kernel(gpc_points points, RowSubset rows, Shuffle shuffle, gpc_scaling scaling, uint32_t columns,
                     float norm_weight, float *panels, float *norms) {
    constexpr uint32_t WARPS = BLOCK / WARP;
    __shared__ float square[WARP][WARP + 1];
    uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, first = blockIdx.x * WARP;
    float *to = panels + (size_t)(first / PANEL) * columns * PANEL + first % PANEL, sums[WARP / WARPS] = {};
    uint32_t own_row = rows.row_at(shuffle.row_at(first + lane));
    for (uint32_t base = 0; base < points.columns; base += WARP) {
#pragma unroll
        for (uint32_t i = 0; i < WARP / WARPS; i++) {
            uint32_t r = warp + i * WARPS, row = __shfl_sync(ALL_LANES, own_row, (int)r), c = base + lane;
            float value = 0;
            if (c < points.columns)
                value = (float)((gpc_point_value(&points, row, c) - scaling.centre[c]) * *scaling.scale);
            square[r][lane] = value = fminf(fmaxf(value, -SATURATION), SATURATION);
            sums[i] = __fmaf_ru(value, value, sums[i]);
        }
        __syncthreads();
        for (uint32_t c = warp; c < WARP && base + c < points.columns; c += WARPS)
            to[(size_t)(base + c) * PANEL + lane] = square[lane][c];
        __syncthreads();
    }
#pragma unroll
    for (uint32_t i = 0; i < WARP / WARPS; i++) {
        uint32_t r = warp + i * WARPS;
        float norm =
            fmaxf(__fsqrt_ru(across_lanes(sums[i], [](float a, float b) { return __fadd_ru(a, b); })), 0x1p-40F);
        if (lane == 0 && columns > points.columns)
            to[(size_t)points.columns * PANEL + r] = norm < SATURATION ? __fmul_ru(norm, norm_weight) : INFINITY;
        if (lane == 0 && norms && first + r < rows.count) norms[first + r] = norm;
    }
}

// Turns each OBS row's threshold into a float32 limit for the next stage.
template <gpc_key_kind KIND>
__global__ void scan_limits_kernel(gpc_tile_pair tile_pair, RowSubset rows, uint32_t columns, const double *scale,
                                   const float *norms, float *limits) {
    size_t row = thread_index();
    if (row >= rows.count) return;
    limits[row] = Prefilter<KIND>::limit({.threshold = threshold_of(tile_pair, rows.row_at((uint32_t)row)),
                                          .ceiling = gpc_key_ceiling(tile_pair.problem.metric.id),
                                          .scale = *scale,
                                          .norm = norms[row],
                                          .columns = columns});
}

// A thread's i-th row of a panel. Two runs of four keep a warp's 16-byte loads free of bank conflicts.
__device__ uint32_t row_in_panel(uint32_t position, uint32_t i) { return i / 4 * (PANEL / 2) + position * 4 + i % 4; }

// One launch of the prefilter: all of some OBS rows against a stage.
struct Prefiltering {
    RefineArgs args;
    Survivors survivors;
    const float *obs, *ref, *limits;
    const double *scale;
    const gpc_interval *groups; // or null, unless both sides are by group
    uint32_t columns;
    gpc_interval stage;

    // Lists a pair, unless the filter rules it out.
    __device__ void add(uint32_t position, uint32_t index) const {
        if (!gpc_filter_is_set(&args.tile_pair.problem.filter) ||
            gpc_pair_passes(&args.tile_pair, survivors.rows.row_at(position), args.shuffle.row_at(index)))
            survivors.add(position, index);
    }
};

template <gpc_key_kind KIND, bool PERIODIC>
__global__ void __launch_bounds__(BLOCK, 2) scan_prefilter_kernel(const __grid_constant__ Prefiltering job) {
    const uint32_t columns = job.columns, obs_rows = job.survivors.rows.count;
    const gpc_interval stage = job.stage;
    __shared__ float periods[CHUNK];
    __shared__ __align__(16) float chunks[2][CHUNK * PANEL];
    uint32_t obs_panels = (obs_rows + PANEL - 1) / PANEL, across = threadIdx.x % SIDE, down = threadIdx.x / SIDE;
    uint32_t first_obs = blockIdx.x % obs_panels * PANEL, first_ref = stage.first + blockIdx.x / obs_panels * PANEL;
    if (job.groups &&
        (job.groups[first_obs].first >= first_ref + PANEL || job.groups[first_obs + PANEL - 1].end <= first_ref))
        return;
    const float *panels[2] = {job.obs + (size_t)first_obs * columns, job.ref + (size_t)first_ref * columns};
    float sums[OWN][OWN] = {};
    for (uint32_t base = 0; base < columns; base += CHUNK) {
        uint32_t count = min(CHUNK, columns - base);
        __syncthreads();
#pragma unroll
        for (uint32_t side = 0; side < 2; side++)
            for (uint32_t i = threadIdx.x; i < count * PANEL / 4; i += BLOCK)
                ((float4 *)chunks[side])[i] = ((const float4 *)(panels[side] + (size_t)base * PANEL))[i];
        if (PERIODIC && threadIdx.x < count)
            periods[threadIdx.x] = gpc_rounded_period(
                gpc_period_of(&job.args.tile_pair.problem.periods, base + threadIdx.x), *job.scale, SATURATION);
        __syncthreads();
#pragma unroll 2
        for (uint32_t c = 0; c < count; c++) {
            float a[OWN], b[OWN];
#pragma unroll
            for (uint32_t i = 0; i < OWN; i += 4) {
                *(float4 *)&a[i] = *(const float4 *)&chunks[0][c * PANEL + row_in_panel(down, i)];
                *(float4 *)&b[i] = *(const float4 *)&chunks[1][c * PANEL + row_in_panel(across, i)];
            }
#pragma unroll
            for (uint32_t i = 0; i < OWN * OWN; i++) {
                float &sum = sums[i / OWN][i % OWN];
                if constexpr (PERIODIC) {
                    float gap = fabsf(a[i / OWN] - b[i % OWN]);
                    sum = Prefilter<KIND>::step(sum, fminf(gap, fmaxf(periods[c] - gap, 0)), 0);
                } else {
                    sum = Prefilter<KIND>::step(sum, a[i / OWN], b[i % OWN]);
                }
            }
        }
    }
    uint64_t marks = 0;
#pragma unroll
    for (uint32_t i = 0; i < OWN; i++) {
        uint32_t row = first_obs + row_in_panel(down, i), own_marks = 0;
        if (row >= obs_rows) continue;
        float limit = job.limits[row];
#pragma unroll
        for (uint32_t j = 0; j < OWN; j++) own_marks |= (uint32_t)!Prefilter<KIND>::rules_out(sums[i][j], limit) << j;
        marks |= (uint64_t)own_marks << i * OWN;
    }
    for (; marks; marks &= marks - 1) {
        uint32_t pair = __ffsll((long long)marks) - 1, index = first_ref + row_in_panel(across, pair % OWN);
        if (index < stage.end) job.add(first_obs + row_in_panel(down, pair / OWN), index);
    }
}

// An inner product is never periodic.
template <gpc_key_kind KIND> auto prefilter_for(const gpc_problem &problem) {
    return problem.periods.count ? scan_prefilter_kernel<KIND, KIND != GPC_KEY_DOT>
                                 : scan_prefilter_kernel<KIND, false>;
}

unsigned pack_blocks(uint32_t rows) { return (unsigned)gpc_round_up(rows, PANEL) / WARP; }

void build_index(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, void *memory, void *) {
    gpc_arena arena = gpc_arena_at(memory);
    Index index(arena, problem, tile.rows);
    gpc_points ref = gpc_tile_points(&problem, &tile);
    choose_scaling(stream, ref, is_centred(problem), index.scaling);
    scan_pack_kernel<<<pack_blocks(ref.rows), BLOCK, 0, stream.handle>>>(
        ref, RowSubset{nullptr, ref.rows}, Shuffle::of(tile), index.scaling, packed_columns(problem), 1, index.panels,
        nullptr);
}

void search(Stream &stream, const gpc_tile_pair &tile_pair) {
    begin_lists(stream, tile_pair);
    if (gpc_method_rows(&tile_pair)) scan_subset(stream, tile_pair, method_rows(tile_pair));
    end_lists(stream, tile_pair);
}

} // namespace

void scan_subset(Stream &stream, const gpc_tile_pair &tile_pair, RowSubset rows) {
    const gpc_problem &problem = tile_pair.problem;
    gpc_arena index_arena = gpc_arena_at(tile_pair.index), work_arena = gpc_arena_at(tile_pair.work);
    Index index(index_arena, problem, tile_pair.ref.rows);
    Work work(work_arena, problem, rows.count);
    work.survivors.rows = rows;
    uint32_t columns = packed_columns(problem), obs_panels = blocks_for(rows.count, PANEL);
    Prefiltering job = {.args = RefineArgs(tile_pair),
                        .survivors = work.survivors,
                        .obs = work.panels,
                        .ref = index.panels,
                        .limits = work.limits,
                        .scale = index.scaling.scale,
                        .groups = is_by_group(tile_pair) ? work.groups : nullptr,
                        .columns = columns};
    decltype(&scan_limits_kernel<GPC_KEY_DOT>) set_limits;
    void (*prefilter)(Prefiltering);
#define CHOOSE(kind) set_limits = scan_limits_kernel<kind>, prefilter = prefilter_for<kind>(problem)
    GPC_WITH_KEY_KIND(gpc_metric_key_kind(problem.metric.id), CHOOSE)

    refine_begin(stream, tile_pair, work.survivors);
    scan_pack_kernel<<<pack_blocks(rows.count), BLOCK, 0, stream.handle>>>(
        gpc_tile_points(&problem, &tile_pair.obs), rows, Shuffle::none(rows.count), index.scaling, columns,
        (float)(columns + 8) * 0x1p-23F, work.panels, work.norms);
    uint64_t longest = STAGE_STEPS / ((uint64_t)obs_panels * PANEL * (columns + GPC_KEY_SUMS));
    for (gpc_interval &stage = job.stage; stage.end < tile_pair.ref.rows && !stream.cancelled();) {
        stage = work.survivors.next_stage(stage, tile_pair.ref.rows, PANEL,
                                          gpc_min(longest, stage_limit(tile_pair, stage.end) - stage.end));
        if (job.groups) find_groups(stream, tile_pair, rows, stage, obs_panels * PANEL, work.groups);
        set_limits<<<blocks_for(rows.count, BLOCK), BLOCK, 0, stream.handle>>>(
            tile_pair, rows, columns, index.scaling.scale, work.norms, work.limits);
        prefilter<<<obs_panels * blocks_for(stage.end - stage.first, PANEL), BLOCK, 0, stream.handle>>>(job);
        refine_stage(stream, job.args, work.survivors, stage);
    }
}

const Variant scan_variant = {
    .base = {.method = GPC_SCAN,
             .index_bytes = layout_bytes<Index>,
             .index_work_bytes = no_work,
             .search_work_bytes = work_bytes<Work>,
             .row_order = GPC_IN_STRATA},
    .index = build_index,
    .search = search,
};

} // namespace gpc
