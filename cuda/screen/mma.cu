// Computes: the scores of a stage on any card's tensor cores, and lists the pairs that reach their limits.
// Layout:   a warp takes 64 OBS rows x 64 REF rows, and a block 128 x 256. Operands go from the L1 cache straight to
//           registers, a step ahead.
// Bound:    the tensor cores, or on fast cards the L1 cache.
// Why:      panels already hold the operands in order, so shared memory would add only copies and barriers.
#include "screen/scoring.cuh"

namespace gpc {
namespace {

constexpr uint32_t OBS_WARPS = 2, REF_WARPS = REF_PANEL / 64, BLOCK = OBS_WARPS * REF_WARPS * WARP;
static_assert(OBS_PADDING % (OBS_WARPS * OBS_PANEL) == 0, "a block reads whole panels");

// Eight bytes of one row in each eight.
struct Operands {
    uint2 obs[8], ref[8];

    __device__ __forceinline__ void load(const char *obs_step, const char *ref_step) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            obs[i] = __ldg((const uint2 *)(obs_step + i * 8 * STEP_BYTES));
            ref[i] = __ldg((const uint2 *)(ref_step + i * 8 * STEP_BYTES));
        }
    }

    template <Operand OPERAND> __device__ __forceinline__ void multiply(SumOf<OPERAND> (&sums)[4][8][4]) const {
#pragma unroll
        for (int i = 0; i < 32; i++)
            ptx::multiply_16x8<OPERAND>(sums[i / 8][i % 8], obs[i / 8 * 2], obs[i / 8 * 2 + 1], ref[i % 8]);
    }
};

template <Operand OPERAND, Mode MODE>
__global__ void __launch_bounds__(BLOCK, 1)
    screen_mma_kernel(const __grid_constant__ ScoringArgs job, TileScheduler scheduler) {
    __shared__ CandidateSpace buffers[BLOCK / WARP];
    TileScheduler::WorkTile tile = scheduler.tile<MODE>(job);
    if (MODE != Mode::PLAIN && !tile.panels) return;
    uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t obs_panel = tile.group * OBS_WARPS + warp / REF_WARPS, row = obs_panel * OBS_PANEL + lane / 4;
    if (obs_panel * OBS_PANEL >= job.positions.end) return;
    uint32_t index = tile.first_panel * REF_PANEL + warp % REF_WARPS * 64, end = index + tile.panels * REF_PANEL;
    const char *obs = job.obs.values + (size_t)obs_panel * job.ref.steps * OBS_STEP_BYTES;
    const char *ref =
        job.ref.values + (size_t)tile.first_panel * job.ref.steps * REF_STEP_BYTES + warp % REF_WARPS * 64 * STEP_BYTES;
    // Half the lanes prefetch a 128-byte line of each side.
    uint32_t line = lane % 16 * 128, own_bytes = lane / 2 % 2 * 128 + lane / 4 * 16 + lane % 2 * 8;
    obs += own_bytes;
    ref += own_bytes;
    CandidateBuffer<OPERAND, MODE> buffer(buffers[warp]);
    using Sum = SumOf<OPERAND>;
    Sum limits[8];
#pragma unroll
    for (int run = 0; run < 8; run++) limits[run] = buffer.limit_of(job, row + run * 8);

    // Loading ahead passes the end of REF by some steps, and its biases by one panel. RefPanels has room for that.
    Operands even, odd;
    uint2 biases[8];
    auto load_biases = [&](uint32_t from) {
#pragma unroll
        for (int j = 0; j < 8; j++) biases[j] = __ldg((const uint2 *)(job.ref.biases + from) + j * 4 + lane % 4);
    };
    auto load = [&](Operands &operands, uint32_t step) {
        operands.load(obs + (step < job.ref.steps ? step : 0) * OBS_STEP_BYTES, ref);
        const char *obs_ahead = obs + (step + STEPS_AHEAD < job.ref.steps ? step + STEPS_AHEAD : 0) * OBS_STEP_BYTES;
        ptx::prefetch((lane < 16 ? ref + STEPS_AHEAD * REF_STEP_BYTES : obs_ahead) - own_bytes + line);
        ref += REF_STEP_BYTES;
    };
    load(even, 0);
    load_biases(index);
    for (; index < end; index += REF_PANEL) {
        Sum sums[4][8][4];
#pragma unroll
        for (int i = 0; i < 128; i++)
            sums[i / 32][i / 4 % 8][i % 4] = sum_of<Sum>(i % 2 ? biases[i / 4 % 8].y : biases[i / 4 % 8].x);
#pragma unroll 1
        for (uint32_t step = 0; step + 1 < job.ref.steps; step += 2) {
            load(odd, step + 1);
            even.multiply<OPERAND>(sums);
            load(even, step + 2);
            odd.multiply<OPERAND>(sums);
        }
        if (job.ref.steps % 2) {
            even.multiply<OPERAND>(sums);
            load(even, 0);
        }
        load_biases(index + REF_PANEL);
        buffer.filter_scores(
            job, [&](int run, int i) -> Sum & { return sums[run / 2][i / 2][run % 2 * 2 + i % 2]; },
            [&](int run) { return limits[run]; }, [&](int run) { return row + run * 8; }, [&](int) { return index; });
    }
    buffer.flush(job);
}

struct Launch {
    template <Operand OPERAND, Mode MODE> static void launch(Stream &stream, const ScoringArgs &job) {
        TileScheduler scheduler(stream, job, OBS_WARPS * OBS_PANEL);
        screen_mma_kernel<OPERAND, MODE><<<scheduler.blocks(), BLOCK, 0, stream.handle>>>(job, scheduler);
    }
};

} // namespace

void screen_by_mma(Stream &stream, const ScoringArgs &job) { launch_for_job<Launch>(stream, job); }

} // namespace gpc
