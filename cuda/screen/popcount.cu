// Computes: the scores of a stage of bits without tensor cores, and lists the pairs that reach their limits.
// Layout:   a warp takes 64 OBS rows x 64 REF rows, and each thread the pairs that it would have in screen/mma.cu.
// Bound:    the popcount instruction, which has an eighth of the rate of others.
#include "screen/scoring.cuh"

namespace gpc {
namespace {

constexpr uint32_t WARPS = REF_PANEL / 64;

// The bits of three words are counted by two popcounts, of their sum's ones and twos.
__device__ int common_bits(uint4 a, uint4 b) {
    uint32_t x = a.x & b.x, y = a.y & b.y, z = a.z & b.z;
    return __popc(x ^ y ^ z) + 2 * __popc((x & y) | (z & (x | y))) + __popc(a.w & b.w);
}

__global__ void __launch_bounds__(threads_of(WARPS), 2)
    screen_popcount_kernel(const __grid_constant__ ScoringArgs job, TileScheduler scheduler) {
    __shared__ CandidateSpace buffers[WARPS];
    TileScheduler::WorkTile tile = scheduler.tile<Mode::FILTERED>(job);
    uint32_t lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, row = tile.group * OBS_PANEL + lane / 4,
             steps = job.ref.steps;
    CandidateBuffer<Operand::BITS, Mode::FILTERED> buffer(buffers[warp]);
    for (uint32_t panel = tile.first_panel; panel < tile.first_panel + tile.panels; panel++) {
        uint32_t index = panel * REF_PANEL + warp * 64, own = index + lane % 4 * 2;
        int sums[8][16];
#pragma unroll
        for (int i = 0; i < 128; i++) sums[i / 16][i % 16] = (int)__ldg(job.ref.biases + own + i % 16 / 2 * 8 + i % 2);
#pragma unroll 1
        for (uint32_t block = 0; block < 2 * steps; block++) {
            // Rows that are 8 apart lie 16 blocks apart.
            const uint4 *obs = (const uint4 *)(job.obs.values + block_offset(OBS_PANEL, steps, row, block));
            const uint4 *ref = (const uint4 *)(job.ref.values + block_offset(REF_PANEL, steps, own, block));
            uint4 rows[8];
#pragma unroll
            for (int run = 0; run < 8; run++) rows[run] = __ldg(obs + run * 16);
#pragma unroll
            for (int i = 0; i < 16; i++) {
                uint4 other = __ldg(ref + i / 2 * 16 + i % 2);
#pragma unroll
                for (int run = 0; run < 8; run++) sums[run][i] += common_bits(rows[run], other);
            }
        }
        buffer.filter_scores(
            job, [&](int run, int i) -> int & { return sums[run][i]; }, nullptr, [&](int run) { return row + run * 8; },
            [&](int) { return index; });
    }
    buffer.flush(job);
}

} // namespace

void screen_by_popcount(Stream &stream, const ScoringArgs &job) {
    TileScheduler scheduler(stream, job, OBS_PANEL);
    screen_popcount_kernel<<<scheduler.blocks(), WARPS * WARP, 0, stream.handle>>>(job, scheduler);
}

} // namespace gpc
