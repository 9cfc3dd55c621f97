// Computes: how fast the card is at the three kinds of arithmetic that searches use.
// Layout:   one block, whose warps run independent chains of one instruction, timed by the multiprocessor's clock.
// Why:      no attribute tells whether a card has tensor cores. A GTX 16 has the compute capability of an RTX 20.
#include "common/launch.cuh"
#include "common/ptx.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 512, CHAINS = 8, STEPS = 32, TRIES = 2;

// Cycles, for one kind each.
struct Times {
    long long float32, float64, tensor;
    float unused; // keeps the compiler from leaving the work out
};

// What the card of plan/rates.h gives.
constexpr Times MEASURED = {1100, 2000, 6300};
constexpr int MEASURED_MULTIPROCESSORS = 132;
// The screen's time with the kernels that every card runs, as a multiple of its time with Hopper's own.
constexpr double PORTABLE_SCREEN_TIME = 2.4;

// The fewest cycles that the block takes for STEPS of each chain.
template <class T, int WIDTH, class Step> __device__ long long time_chains(float &unused, Step step) {
    T values[CHAINS][WIDTH] = {};
    long long least = INT64_MAX;
    GPC_UNROLL
    for (uint32_t c = 0; c < CHAINS; c++) values[c][0] = (T)(threadIdx.x + c);
    GPC_KEEP_LOOP
    for (uint32_t i = 0; i < TRIES; i++) {
        __syncthreads();
        long long began = clock64();
#pragma unroll 8
        for (uint32_t s = 0; s < STEPS; s++) {
            GPC_UNROLL
            for (T(&chain)[WIDTH] : values) step(chain);
        }
        __syncthreads();
        least = min(least, clock64() - began);
    }
    GPC_UNROLL
    for (T(&chain)[WIDTH] : values) unused += (float)chain[0];
    return least;
}

__global__ void __launch_bounds__(BLOCK) card_speed_kernel(Times *times, uint2 halves) {
    Times own = {};
    own.float32 = time_chains<float, 1>(own.unused, [](float *x) { *x = fmaf(*x, *x, 1); });
    own.float64 = time_chains<double, 1>(own.unused, [](double *x) { *x = fma(*x, *x, 1.0); });
    own.tensor = time_chains<float, 4>(own.unused,
                                       [=](float *x) { ptx::multiply_16x8<Operand::HALF>(x, halves, halves, halves); });
    if (threadIdx.x == 0 || own.unused < 0) *times = own;
}

} // namespace

// A tensor step has 64 times the products of a float32 step. By NVIDIA's figures the slowest tensor cores, a GeForce's,
// take 32 times as long for it. A card that needs over 48 times as long is taken to have none.
cudaError_t measure_card(int multiprocessors, int capability, gpc_card_speed &speed) {
    Times *on_device = nullptr, times = MEASURED;
    Stream steps = {};
    steps.check(cudaMalloc(&on_device, sizeof times));
    if (steps.error != cudaSuccess) return steps.error;
    card_speed_kernel<<<1, BLOCK, 0, cudaStreamPerThread>>>(on_device, {});
    steps.check(cudaGetLastError()); // fails if this build has no code for the card
    steps.check(cudaMemcpyAsync(&times, on_device, sizeof times, cudaMemcpyDeviceToHost, cudaStreamPerThread));
    steps.check(cudaStreamSynchronize(cudaStreamPerThread));
    steps.check(cudaFree(on_device));
    auto relative = [&](long long measured, long long own) {
        return (double)measured / (double)own * multiprocessors / MEASURED_MULTIPROCESSORS;
    };
    speed = {.float32 = relative(MEASURED.float32, times.float32),
             .float64 = relative(MEASURED.float64, times.float64)};
    if (times.tensor < 48 * times.float32)
        speed.tensor = relative(MEASURED.tensor, times.tensor) / (capability == 90 ? 1 : PORTABLE_SCREEN_TIME);
    return steps.error;
}

} // namespace gpc
