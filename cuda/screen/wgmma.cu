// Computes: the scores of a stage on Hopper's tensor cores, and lists the pairs that reach their limits.
// Layout:   three warpgroups hold 64 OBS rows each, and REF panels pass them through a ring in shared memory.
//           Up to 768 bytes a row, the OBS rows stay there; beyond, they pass through the ring too.
// Bound:    the tensor cores; under about 48 columns, the comparisons.
// Why:      while one warpgroup compares, the other two keep the tensor cores busy. That leaves no registers for
//           a warp that only feeds the ring, so the last warp does it between its products.
#include "screen/scoring.cuh"

namespace gpc {
namespace {

constexpr uint32_t GROUPS = 3, GROUP_THREADS = 128, MAX_RESIDENT_STEPS = 24, MAX_SLOTS = 16;
constexpr uint32_t WARPS = GROUPS * GROUP_THREADS / WARP, LAG = 2; // a slot is refilled this many slots after its use
constexpr uint32_t BIAS_BYTES = REF_PANEL * sizeof(float), SHARED_BYTES = 227 * GPC_KIB;
static_assert(OBS_PADDING % (GROUPS * OBS_PANEL) == 0, "a block reads whole panels");

struct alignas(128) Header {
    uint64_t full[MAX_SLOTS], empty[MAX_SLOTS], resident_full;
    CandidateSpace buffers[WARPS];
};

// After the header come the resident OBS panels, then the slots. A slot is STEPS of a REF panel, that panel's biases,
// and the same steps of the OBS panels unless those are resident.
template <uint32_t STEPS, bool RESIDENT> struct Ring {
    static constexpr uint32_t REF_BYTES = STEPS * REF_STEP_BYTES, OBS_BYTES = STEPS * OBS_STEP_BYTES;
    static constexpr uint32_t SLOT_BYTES = REF_BYTES + BIAS_BYTES + (RESIDENT ? 0 : GROUPS * OBS_BYTES);
    uint32_t start, slots; // the same for the whole grid, so they need no registers

    explicit Ring(uint32_t steps)
        : start(sizeof(Header) + (RESIDENT ? GROUPS * steps * OBS_STEP_BYTES : 0)),
          slots((uint32_t)gpc_min((SHARED_BYTES - start) / SLOT_BYTES, MAX_SLOTS)) {}
    __device__ uint32_t offset(uint32_t slot) const { return start + slot * SLOT_BYTES; }
    __device__ void advance(uint32_t &slot, uint32_t &phase) const {
        if (++slot == slots) slot = 0, phase ^= 1;
    }
};

__device__ uint32_t full_at(uint32_t base, uint32_t slot) { return base + offsetof(Header, full) + 8 * slot; }
__device__ uint32_t empty_at(uint32_t base, uint32_t slot) { return base + offsetof(Header, empty) + 8 * slot; }
__device__ uint32_t resident_full_at(uint32_t base) { return base + offsetof(Header, resident_full); }

template <uint32_t STEPS, bool RESIDENT> struct Feeder {
    const ScoringArgs &job;
    const Ring<STEPS, RESIDENT> &ring;
    const TileScheduler::WorkTile tile;
    const uint32_t base;
    uint32_t panel = tile.first_panel, step = 0, slot = 0, phase = 1;

    __device__ const char *obs(uint32_t group) const {
        return job.obs.values + (size_t)(tile.group * GROUPS + group) * job.ref.steps * OBS_STEP_BYTES;
    }

    __device__ void start() {
        if (RESIDENT && threadIdx.x % WARP == 0) {
            uint32_t bytes = GROUPS * job.ref.steps * OBS_STEP_BYTES;
            ptx::barrier_expect(resident_full_at(base), bytes);
            ptx::bulk_copy(base + sizeof(Header), obs(0), bytes, resident_full_at(base));
        }
#pragma unroll 1
        for (uint32_t i = LAG; i < ring.slots; i++) fill_next();
    }

    __device__ __forceinline__ void fill_next() {
        if (panel == tile.first_panel + tile.panels) return;
        ptx::barrier_await(empty_at(base, slot), phase);
        if (threadIdx.x % WARP == 0) {
            uint32_t to = base + ring.offset(slot), full = full_at(base, slot);
            ptx::barrier_expect(full, ring.SLOT_BYTES - (step ? BIAS_BYTES : 0));
            ptx::bulk_copy(to, job.ref.values + ((size_t)panel * job.ref.steps + step) * REF_STEP_BYTES, ring.REF_BYTES,
                           full);
            if (step == 0) ptx::bulk_copy(to + ring.REF_BYTES, job.ref.biases + panel * REF_PANEL, BIAS_BYTES, full);
#pragma unroll
            for (uint32_t group = 0; !RESIDENT && group < GROUPS; group++)
                ptx::bulk_copy(to + ring.REF_BYTES + BIAS_BYTES + group * ring.OBS_BYTES,
                               obs(group) + step * OBS_STEP_BYTES, ring.OBS_BYTES, full);
        }
        __syncwarp();
        ring.advance(slot, phase);
        if ((step += STEPS) == job.ref.steps) step = 0, panel++;
    }
};

template <uint32_t STEPS, bool RESIDENT, Operand OPERAND, Mode MODE>
__global__ void __launch_bounds__(threads_of(WARPS), 1)
    screen_wgmma_kernel(const __grid_constant__ ScoringArgs job, const __grid_constant__ Ring<STEPS, RESIDENT> ring,
                        TileScheduler scheduler) {
    extern __shared__ __align__(128) char memory[];
    uint32_t base = ptx::shared_address(memory), lane = threadIdx.x % WARP;
    if (threadIdx.x < ring.slots) {
        ptx::barrier_init(full_at(base, threadIdx.x), 1);
        ptx::barrier_init(empty_at(base, threadIdx.x), WARPS * WARP);
    }
    if (threadIdx.x == 0) ptx::barrier_init(resident_full_at(base), 1);
    __syncthreads();
    TileScheduler::WorkTile tile = scheduler.tile<MODE>(job);
    if (MODE != Mode::PLAIN && !tile.panels) return;
    Feeder<STEPS, RESIDENT> feeder = {.job = job, .ring = ring, .tile = tile, .base = base};
    uint32_t warp = warp_in_block(), group = warp / 4;
    uint32_t row = tile.group * GROUPS * OBS_PANEL + warp * 16 + lane / 4, slot = 0, phase = 0;
    if (warp == WARPS - 1) feeder.start();
    CandidateBuffer<OPERAND, MODE> buffer(((Header *)memory)->buffers[warp]);
    using Sum = SumOf<OPERAND>;
    const Sum limits[2] = {buffer.limit_of(job, row), buffer.limit_of(job, row + 8)};
    Sum sums[128];

    auto multiply = [&](uint32_t step) {
        uint32_t ref = base + ring.offset(slot);
        uint32_t obs = RESIDENT ? base + sizeof(Header) + (group * job.ref.steps + step) * OBS_STEP_BYTES
                                : ref + ring.REF_BYTES + BIAS_BYTES + group * ring.OBS_BYTES;
        ptx::products_begin();
#pragma unroll
        for (uint32_t i = 0; i < STEPS; i++)
            ptx::multiply_64x256<OPERAND>(sums, obs + i * OBS_STEP_BYTES, ref + i * REF_STEP_BYTES);
        ptx::products_commit();
        if (warp == WARPS - 1) feeder.fill_next();
    };
    // Each thread has read the biases of a panel's first slot, so each releases that itself.
    auto release = [&](uint32_t used, bool has_biases) {
        if (has_biases || lane == 0) ptx::barrier_arrive(empty_at(base, used), has_biases ? 1 : WARP);
    };

    if (RESIDENT) ptx::barrier_await(resident_full_at(base), 0);
    for (uint32_t panel = tile.first_panel; panel < tile.first_panel + tile.panels; panel++) {
        ptx::barrier_await(full_at(base, slot), phase);
        const uint2 *biases = (const uint2 *)(memory + ring.offset(slot) + ring.REF_BYTES) + lane % 4;
#pragma unroll
        for (int i = 0; i < 128; i += 4) {
            uint2 pair = biases[i];
            sums[i] = sums[i + 2] = sum_of<Sum>(pair.x);
            sums[i + 1] = sums[i + 3] = sum_of<Sum>(pair.y);
        }
        ptx::pin(sums);
        multiply(0);
#pragma unroll 1
        for (uint32_t step = STEPS; step < job.ref.steps; step += STEPS) {
            uint32_t used = slot;
            ring.advance(slot, phase);
            ptx::barrier_await(full_at(base, slot), phase);
            multiply(step);
            ptx::products_await<1>();
            release(used, step == STEPS);
        }
        ptx::products_await<0>();
        ptx::pin(sums);
        release(slot, job.ref.steps == STEPS);
        ring.advance(slot, phase);
        buffer.filter_scores(
            job, [&](int run, int i) -> Sum & { return sums[run / 2 * 32 + i / 2 * 4 + run % 2 * 2 + i % 2]; },
            [&](int run) { return limits[run % 2]; }, [&](int run) { return row + run % 2 * 8; },
            [&](int run) { return panel * REF_PANEL + run / 2 * 64; });
    }
    buffer.flush(job);
}

template <uint32_t STEPS, bool RESIDENT> struct Launch {
    template <Operand OPERAND, Mode MODE> static void launch(Stream &stream, const ScoringArgs &job) {
        TileScheduler scheduler(stream, job, GROUPS * OBS_PANEL);
        auto kernel = screen_wgmma_kernel<STEPS, RESIDENT, OPERAND, MODE>;
        stream.check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES));
        kernel<<<scheduler.blocks(), WARPS * WARP, SHARED_BYTES, stream.handle>>>(
            job, Ring<STEPS, RESIDENT>(job.ref.steps), scheduler);
    }
};

} // namespace

void screen_by_wgmma(Stream &stream, const ScoringArgs &job) {
    uint32_t steps = job.ref.steps;
    if (steps > MAX_RESIDENT_STEPS) return launch_for_job<Launch<2, false>>(stream, job);
    if (steps % 4 == 0 && steps <= 8) return launch_for_job<Launch<4, true>>(stream, job);
    if (steps % 2 == 0) return launch_for_job<Launch<2, true>>(stream, job);
    launch_for_job<Launch<1, true>>(stream, job);
}

} // namespace gpc
