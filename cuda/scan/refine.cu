// Computes: the keys of a stage's survivors, merged into the sorted lists, for any k.
// Layout:   a block an OBS row. A row whose survivors overflowed goes to a fallback instead: many blocks compare it
//           with the whole stage, and merge under its lock.
// Bound:    memory bandwidth, on scattered REF rows.
// Why:      the fallback needs no round trip to the host, so a whole tile's stages are queued at once.
#include "scan/scan.cuh"

namespace gpc {
namespace {

constexpr unsigned BLOCK = 256;
constexpr uint32_t GROWTH = 3, FALLBACK_ROWS = 4096;

struct Job {
    RefineArgs args;
    Survivors survivors;
    Counters *counters;

    __device__ gpc_topk_entry *list(uint32_t position) const {
        return args.tile_pair.lists + (size_t)survivors.rows.row_at(position) * args.tile_pair.problem.k;
    }

    __device__ gpc_topk_entry threshold(uint32_t position) const {
        return args.nearest() ? read_entry(list(position) + args.tile_pair.problem.k - 1) : gpc_missing_entry();
    }

    __device__ bool finds_better(Batch batch, uint32_t position, uint32_t count, uint32_t index,
                                 gpc_topk_entry threshold) const {
        compute_keys(args, batch, survivors.points + (size_t)position * args.ref.columns, count, index);
        if (args.nearest()) return any_better(args, batch, survivors.rows.row_at(position), count, threshold);
        emit_found(args, batch, survivors.rows.row_at(position), count);
        return false;
    }
};

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2) scan_refine_kernel(const __grid_constant__ Job job) {
    extern __shared__ __align__(16) char memory[];
    const Survivors &survivors = job.survivors;
    uint32_t position = blockIdx.x, count = survivors.counts[position], k = job.args.tile_pair.problem.k;
    if (count == 0) return;
    __syncthreads();
    if (threadIdx.x == 0) {
        survivors.counts[position] = 0;
        if (count > survivors.capacity)
            survivors.overflowed[atomicAdd(survivors.overflow_count, 1)] = position;
        else
            job.counters->count_pairs(count);
    }
    if (count > survivors.capacity) return;
    Batch batch(memory);
    gpc_topk_entry *list = job.list(position), threshold = job.threshold(position);
    for (uint32_t base = 0; base < count; base += blockDim.x) {
        uint32_t size = min(blockDim.x, count - base);
        uint32_t index = survivors.indices[(size_t)position * survivors.capacity + base + min(threadIdx.x, size - 1)];
        if (job.finds_better(batch, position, size, index, threshold))
            threshold = merge(batch, size, list, k, threshold);
    }
}

template <class Action> __device__ gpc_topk_entry under_lock(uint32_t *lock, Action action) {
    if (threadIdx.x == 0)
        while (atomicCAS(lock, 0, 1)) __nanosleep(200);
    __threadfence();
    __syncthreads();
    gpc_topk_entry result = action();
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) atomicExch(lock, 0);
    return result;
}

// Computes every key of the stage for the rows whose survivors overflowed. A block's threshold may be out of date,
// which only lets more pairs through to the merge.
__global__ void __launch_bounds__(BLOCK, 4)
    scan_overflow_fallback_kernel(const __grid_constant__ Job job, gpc_interval stage) {
    extern __shared__ __align__(16) char memory[];
    Batch batch(memory);
    uint32_t rows = *job.survivors.overflow_count, k = job.args.tile_pair.problem.k;
    uint64_t tasks = rows * gpc_ceil_div(stage.end - stage.first, FALLBACK_ROWS);
    for (uint64_t task = blockIdx.x; task < tasks; task += gridDim.x) {
        uint32_t position = job.survivors.overflowed[task % rows], *lock = job.survivors.locks + position;
        uint32_t begin = stage.first + (uint32_t)(task / rows) * FALLBACK_ROWS;
        uint32_t end = min(begin + FALLBACK_ROWS, stage.end);
        if (threadIdx.x == 0) job.counters->count_pairs(end - begin);
        gpc_topk_entry *list = job.list(position),
                       threshold = under_lock(lock, [&] { return job.threshold(position); });
        for (; begin < end; begin += BLOCK) {
            uint32_t size = min(BLOCK, end - begin);
            if (job.finds_better(batch, position, size, begin + threadIdx.x, threshold))
                threshold = under_lock(lock, [&] { return merge(batch, size, list, k, threshold); });
        }
    }
}

} // namespace

// A stage GROWTH times as long as all before it brings about GROWTH * k survivors.
Survivors::Survivors(gpc_arena &arena, const gpc_problem &problem, uint32_t count)
    : rows{nullptr, count}, capacity((uint32_t)gpc_round_up((GROWTH + 1) * (uint64_t)problem.k + 128, 256)) {
    counts = GPC_TAKE(&arena, uint32_t, count);
    indices = GPC_TAKE(&arena, uint32_t, (size_t)count * capacity);
    overflowed = GPC_TAKE(&arena, uint32_t, count);
    overflow_count = GPC_TAKE(&arena, uint32_t, 1);
    locks = GPC_TAKE(&arena, uint32_t, count);
    points = GPC_TAKE(&arena, double, gpc_point_columns(&problem) * (size_t)count);
}

// Every tile starts with a stage that cannot overflow: thresholds from other tiles may be of no use in this one.
gpc_interval Survivors::next_stage(gpc_interval done, uint32_t ref_rows, uint32_t unit, uint64_t longest) const {
    uint64_t length = gpc_min(done.end ? (uint64_t)done.end * GROWTH : capacity / 2, longest);
    return {done.end, (uint32_t)gpc_min(done.end + gpc_max(length / unit, 1) * unit, ref_rows)};
}

void refine_begin(Stream &stream, const gpc_tile_pair &tile_pair, const Survivors &survivors) {
    widen(stream, gpc_tile_points(&tile_pair.problem, &tile_pair.obs), survivors.rows, survivors.points);
    for (uint32_t *zeros : {survivors.counts, survivors.locks})
        stream.check(cudaMemsetAsync(zeros, 0, survivors.rows.count * sizeof(uint32_t), stream.handle));
}

void refine_stage(Stream &stream, const RefineArgs &args, const Survivors &survivors, gpc_interval stage) {
    Job job = {args, survivors, stream.counters};
    unsigned threads = Batch::threads_for(args.tile_pair.problem.k);
    stream.check(cudaMemsetAsync(survivors.overflow_count, 0, sizeof(uint32_t), stream.handle));
    scan_refine_kernel<<<survivors.rows.count, threads, Batch::bytes(threads), stream.handle>>>(job);
    scan_overflow_fallback_kernel<<<stream.multiprocessors * 4, BLOCK, Batch::bytes(BLOCK), stream.handle>>>(job,
                                                                                                             stage);
}

} // namespace gpc
