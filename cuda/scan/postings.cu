// Computes: the search for the OBS rows that go through postings (core/filter_ops.h).
// Layout:   a block an OBS row. Its threads test a posting each, and those that pass wait until they fill a batch.
// Bound:    memory latency, on scattered REF rows and their tags.
#include "common/topk.cuh"

namespace gpc {
namespace {

// A launch takes so many rows, which keeps it short.
constexpr uint32_t ROWS_AT_ONCE = 16384;
// The rows with the most postings end a launch, so each row gets at least this many threads.
constexpr uint32_t MIN_THREADS = 256;

__global__ void __launch_bounds__(Batch::MAX_THREADS, 2)
    postings_search_kernel(const __grid_constant__ RefineArgs args, RowSubset rows, const double *points,
                           Counters *counters) {
    extern __shared__ __align__(16) char memory[];
    __shared__ uint32_t added;
    Batch batch(memory);
    uint32_t *waiting = batch.indices + blockDim.x; // two for each thread
    const gpc_tile_pair &tile_pair = args.tile_pair;
    const uint32_t *postings = tile_pair.postings.sorted.places;
    uint32_t row = rows.row_at(blockIdx.x), k = tile_pair.problem.k, count = 0, keys = 0;
    gpc_interval own = tile_pair.own_postings[row];
    gpc_topk_entry *list = tile_pair.lists + (size_t)row * k,
                   threshold = args.nearest() ? list[k - 1] : gpc_missing_entry();
    if (threadIdx.x == 0) added = 0;
    for (uint32_t next = own.first; next < own.end || count; next += blockDim.x) {
        // A REF row that lists a tag twice has two postings side by side.
        uint32_t i = next + threadIdx.x;
        bool passes = i < own.end && (i == own.first || postings[i] != postings[i - 1]) &&
                      gpc_admits(&tile_pair, row, postings[i]);
        __syncthreads();
        if (passes) waiting[atomicAdd(&added, 1) - keys] = postings[i];
        count += __syncthreads_count(passes);
        if (count < (next + blockDim.x < own.end ? blockDim.x : 1)) continue;
        uint32_t size = min(count, blockDim.x);
        count -= size;
        keys += size;
        compute_keys(args, batch, points + (size_t)blockIdx.x * args.ref.columns, size,
                     waiting[count + min(threadIdx.x, size - 1)]);
        record_found(args, batch, row, size, list, k, threshold);
    }
    if (threadIdx.x == 0 && keys) counters->count_pairs(keys);
}

} // namespace

size_t postings_work_bytes(const gpc_problem *problem, uint32_t obs_rows, unsigned) {
    return gpc_min(obs_rows, ROWS_AT_ONCE) * gpc_point_columns(problem) * sizeof(double);
}

void search_postings(Stream &stream, const gpc_tile_pair &tile_pair) {
    RefineArgs args(tile_pair);
    args.shuffle = Shuffle::none(tile_pair.ref.rows);
    unsigned threads = (unsigned)gpc_max(Batch::threads_for(tile_pair.problem.k), MIN_THREADS);
    for (uint32_t first = gpc_method_rows(&tile_pair); first < tile_pair.obs.rows && !stream.cancelled();
         first += ROWS_AT_ONCE) {
        RowSubset rows = {tile_pair.obs.order.places, (uint32_t)gpc_min(tile_pair.obs.rows - first, ROWS_AT_ONCE),
                          first};
        widen(stream, gpc_tile_points(&tile_pair.problem, &tile_pair.obs), rows, (double *)tile_pair.work);
        postings_search_kernel<<<rows.count, threads, Batch::bytes(threads) + 2 * threads * sizeof(uint32_t),
                                 stream.handle>>>(args, rows, (const double *)tile_pair.work, stream.counters);
    }
    end_lists(stream, tile_pair);
}

} // namespace gpc
