// The CUDA back end: devices, memory, streams and transfers. The kernels are in the other folders.
#include "backend/gpu.h"
#include "common/pair_buffer.cuh"
#include "runtime/timing.cuh"

extern "C" {
#include "base/system.h"
}

#include <cstdio>
#include <new>

namespace gpc {
namespace {

struct PooledStream;

struct Device : gpc_backend {
    int ordinal, multiprocessors;
    Timeline timeline;
    std::mutex lock;
    PooledStream *idle; // kept for the next job, since freeing its counters waits for the whole device
};

struct PooledStream : Stream {
    Device *device;
    PooledStream *next_idle;
    bool has_counted; // some kernel may have added to the counters
    cudaEvent_t transfer_done[GPC_STAGING_BUFFERS];
    Stopwatch stopwatch;
};

// Makes a device current for its lifetime, and then restores the thread's context, since any entry point may run on a
// caller's thread. It asks the driver: only that can tell that a thread had no context, where cudaSetDevice would start
// one.
class DeviceGuard {
  public:
    explicit DeviceGuard(gpc_backend *backend) : device(*static_cast<Device *>(backend)) {
        static const auto get = reinterpret_cast<int (*)(void **)>(driver_function("cuCtxGetCurrent"));
        if (get) get(&before);
        error = cudaSetDevice(device.ordinal);
    }

    ~DeviceGuard() {
        static const auto set = reinterpret_cast<int (*)(void *)>(driver_function("cuCtxSetCurrent"));
        if (set) set(before);
    }

    Device &device;
    cudaError_t error;

  private:
    static void *driver_function(const char *name) {
        void *function = nullptr;
#if CUDART_VERSION >= 12050
        cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
        cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
        return function;
    }

    void *before = nullptr;
};

PooledStream &stream_of(gpc_stream *handle) { return *reinterpret_cast<PooledStream *>(handle); }

// A guard for a stream's device. A failure to make it current becomes the stream's error.
struct StreamGuard : DeviceGuard {
    explicit StreamGuard(PooledStream &stream) : DeviceGuard(stream.device) { stream.check(error); }
};

gpc_status to_status(cudaError_t error, const char *name, gpc_error *err) {
    if (error == cudaSuccess) return GPC_OK;
    cudaGetLastError(); // or this thread's next launch would be blamed
    if (error == cudaErrorMemoryAllocation)
        return GPC_FAIL(err, GPC_ENOMEM, "%s: out of memory; free some, or use --device cpu", name);
    return GPC_FAIL(err, GPC_EDEVICE, "%s: CUDA error %d, %s; --device cpu gives the same result", name, (int)error,
                    cudaGetErrorString(error));
}

// The planner takes a method's first usable row.
const gpc_variant *const variant_rows[] = {
    &bits_wgmma_variant.base,
    &bits_mma_variant.base,
    &bits_popcount_screen_variant.base,
    &bits_popcount_scan_variant.base,
    &screen_wgmma_variant.base,
    &screen_mma_variant.base,
    &scan_variant.base,
    &tree_variant.base,
    nullptr,
};

size_t pair_buffer_bytes(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity) {
    gpc_arena arena = gpc_arena_at(nullptr);
    (void)PairBuffer(arena, *problem, obs_rows, capacity);
    return arena.used;
}

size_t sort_work_bytes(uint32_t count, unsigned) { return sort_temporary_bytes(count); }

const gpc_variant_table variants = {.rows = variant_rows,
                                    .pair_buffer_bytes = pair_buffer_bytes,
                                    .sort_work_bytes = sort_work_bytes,
                                    .postings_work_bytes = postings_work_bytes};

const Variant &row_of(const gpc_variant *variant) { return *reinterpret_cast<const Variant *>(variant); }

void destroy(PooledStream &stream) {
    if (stream.handle) cudaStreamSynchronize(stream.handle);
    stream.stopwatch.close();
    for (cudaEvent_t event : {stream.transfer_done[0], stream.transfer_done[1], stream.all_done})
        if (event) cudaEventDestroy(event);
    cudaFree(stream.counters);
    if (stream.handle) cudaStreamDestroy(stream.handle);
    delete &stream;
}

void close_device(gpc_backend *backend) {
    DeviceGuard current(backend);
    Device &device = current.device;
    while (device.idle) destroy(*std::exchange(device.idle, device.idle->next_idle));
    if (device.timeline.origin) cudaEventDestroy(device.timeline.origin);
    delete &device;
}

gpc_status allocate(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    DeviceGuard current(backend);
    return to_status(cudaMalloc(memory, bytes), backend->name, err);
}

void release(gpc_backend *backend, void *memory, size_t) {
    DeviceGuard current(backend);
    cudaFree(memory);
}

gpc_status allocate_pinned(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err) {
    DeviceGuard current(backend);
    return to_status(cudaHostAlloc(memory, bytes, cudaHostAllocDefault), backend->name, err);
}

void release_pinned(gpc_backend *backend, void *memory, size_t) {
    DeviceGuard current(backend);
    cudaFreeHost(memory);
}

gpc_status synchronize(gpc_stream *handle, gpc_counters *counters, gpc_error *err) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    Counters found = {};
    if (std::exchange(stream.has_counted, false)) {
        stream.fetch(&found, stream.counters, sizeof found);
        stream.check(cudaMemsetAsync(stream.counters, 0, sizeof found, stream.handle));
    } else {
        stream.await();
    }
    try {
        stream.stopwatch.collect(stream, stream.device->timeline);
    } catch (const std::bad_alloc &) {
        return GPC_NO_MEMORY(err);
    }
    *counters = {.bad_row = ~found.inverted_bad_row,
                 .beyond_radians = found.beyond_radians != 0,
                 .bound_breached = stream.breached,
                 .pairs_found = std::exchange(stream.pairs_found, 0)};
    for (unsigned long long pairs : found.exact_pairs) counters->exact_pairs += pairs;
    GPC_TRY(to_status(stream.error, stream.device->name, err));
    return gpc_host_cancelled(&stream.host) ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

void close_stream(gpc_stream *handle) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    gpc_counters ignored;
    gpc_error why;
    stream.host.cancelled = nullptr;
    bool sound = stream.error == cudaSuccess && synchronize(handle, &ignored, &why) == GPC_OK;
    stream.device->timeline.leave();
    if (!sound) return destroy(stream);
    std::lock_guard guard(stream.device->lock);
    stream.next_idle = std::exchange(stream.device->idle, &stream);
}

PooledStream *take_idle(Device &device) {
    std::lock_guard guard(device.lock);
    return device.idle ? std::exchange(device.idle, device.idle->next_idle) : nullptr;
}

gpc_status open_stream(gpc_backend *backend, gpc_host host, gpc_stream **handle, gpc_error *err) {
    DeviceGuard current(backend);
    Device &device = current.device;
    if (PooledStream *kept = take_idle(device)) {
        kept->host = host;
        kept->breached = false;
        device.timeline.join();
        *handle = reinterpret_cast<gpc_stream *>(kept);
        return GPC_OK;
    }
    PooledStream *stream = new (std::nothrow) PooledStream();
    if (!stream) return GPC_NO_MEMORY(err);
    stream->device = &device;
    stream->multiprocessors = device.multiprocessors;
    stream->has_tensor_cores = device.speed.tensor > 0;
    stream->host = host;
    stream->check(cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking));
    // Waiting threads sleep: the readers and writers need the cores.
    for (cudaEvent_t *event : {&stream->transfer_done[0], &stream->transfer_done[1], &stream->all_done})
        stream->check(cudaEventCreateWithFlags(event, cudaEventDisableTiming | cudaEventBlockingSync));
    stream->stopwatch.open(*stream);
    stream->check(cudaMalloc(&stream->counters, sizeof(Counters)));
    if (stream->counters) stream->check(cudaMemsetAsync(stream->counters, 0, sizeof(Counters), stream->handle));
    gpc_status status = to_status(stream->error, backend->name, err);
    if (status != GPC_OK) {
        destroy(*stream);
        return status;
    }
    device.timeline.join();
    *handle = reinterpret_cast<gpc_stream *>(stream);
    return GPC_OK;
}

void transfer(gpc_stream *handle, void *to, const void *from, size_t bytes, int buffer) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    stream.check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.handle));
    stream.check(cudaEventRecord(stream.transfer_done[buffer], stream.handle));
}

// It is a transfer, and so does not count as time in kernels.
void download_narrowed(gpc_stream *handle, const gpc_narrowing *narrowing, int buffer) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    narrow(stream, *narrowing);
    stream.check(cudaGetLastError());
    stream.check(cudaEventRecord(stream.transfer_done[buffer], stream.handle));
}

gpc_status await_transfer(gpc_stream *handle, int buffer, gpc_error *err) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    stream.check(cudaEventSynchronize(stream.transfer_done[buffer]));
    return to_status(stream.error, stream.device->name, err);
}

gpc_status copy(void *device, void *to, const void *from, size_t bytes, gpc_error *err) {
    DeviceGuard current(static_cast<gpc_backend *>(device));
    Stream steps = {};
    if (bytes) steps.check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamLegacy));
    steps.check(cudaStreamSynchronize(cudaStreamLegacy));
    return to_status(steps.error, current.device.name, err);
}

template <class Launch> void submit(gpc_stream *handle, Launch launch) {
    PooledStream &stream = stream_of(handle);
    StreamGuard current(stream);
    if (stream.error != cudaSuccess) return;
    stream.stopwatch.before_kernels(stream);
    launch(stream);
    stream.check(cudaGetLastError());
    stream.stopwatch.after_kernels(stream);
}

void load_tile(gpc_stream *handle, const gpc_problem *problem, const gpc_tile *tile) {
    stream_of(handle).has_counted = true;
    submit(handle, [&](Stream &stream) { load(stream, *problem, *tile); });
}

void index_tile(gpc_stream *handle, const gpc_variant *variant, const gpc_problem *problem, const gpc_tile *ref,
                void *index, void *work) {
    submit(handle, [&](Stream &stream) { row_of(variant).index(stream, *problem, *ref, index, work); });
}

void search_tiles(gpc_stream *handle, const gpc_variant *variant, const gpc_tile_pair *tile_pair) {
    stream_of(handle).has_counted = true;
    submit(handle, [&](Stream &stream) {
        if (tile_pair->problem.goal != GPC_NEAREST) reset_pair_buffer(stream, *tile_pair);
        gpc_tile_pair for_method = *tile_pair;
        for_method.use.last &= !tile_pair->posting_rows;
        row_of(variant).search(stream, for_method);
        if (tile_pair->posting_rows) search_postings(stream, *tile_pair);
        if (tile_pair->problem.goal != GPC_NEAREST) sort_pairs(stream, *tile_pair);
    });
}

void generate_values(gpc_stream *handle, const gpc_random_params *params, uint64_t first, size_t count, void *values) {
    submit(handle, [&](Stream &stream) { generate(stream, *params, first, count, values); });
}

void move_particles(gpc_stream *handle, const gpc_brownian_chunk *asked) {
    submit(handle, [&](Stream &stream) { brownian_chunk(stream, *asked); });
}

void run_tile_op(gpc_stream *handle, const gpc_tile_op *asked) {
    submit(handle, [&](Stream &stream) { tile_op(stream, *asked); });
}

void run_key_sort(gpc_stream *handle, const gpc_key_sort *asked) {
    submit(handle, [&](Stream &stream) { sort_keys(stream, *asked); });
}

void run_running_sum(gpc_stream *handle, const gpc_running_sum *asked) {
    submit(handle, [&](Stream &stream) { running_sum(stream, *asked); });
}

void filter_image(gpc_stream *handle, const gpc_image_filter *asked) {
    submit(handle, [&](Stream &stream) { image_filter(stream, *asked); });
}

void split_items(gpc_stream *handle, const gpc_field_split *asked) {
    submit(handle, [&](Stream &stream) { split_fields(stream, *asked); });
}

double kernel_seconds(gpc_backend *backend) { return static_cast<Device *>(backend)->timeline.covered(); }

const gpc_backend_ops ops = {
    .variants = &variants,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .upload = transfer,
    .download = transfer,
    .download_narrowed = download_narrowed,
    .await_transfer = await_transfer,
    .copy = copy,
    .split_fields = split_items,
    .load = load_tile,
    .index = index_tile,
    .search = search_tiles,
    .tile_op = run_tile_op,
    .sort_keys = run_key_sort,
    .running_sum = run_running_sum,
    .generate = generate_values,
    .brownian_chunk = move_particles,
    .image_filter = filter_image,
    .synchronize = synchronize,
    .kernel_seconds = kernel_seconds,
};

cudaError_t start(Device &device) {
    size_t free_bytes = 0, total_bytes = 0;
    DeviceGuard current(&device);
    Stream steps = {};
    int integrated = 0;
    steps.check(current.error);
    steps.check(cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, device.ordinal));
    steps.check(measure_card(device.multiprocessors, device.capability, device.speed));
    steps.check(cudaMemGetInfo(&free_bytes, &total_bytes));
    steps.check(cudaEventCreate(&device.timeline.origin));
    if (steps.error != cudaSuccess) return steps.error;
    // An integrated GPU takes from the host's memory, and CUDA counts the page cache as used, though it gives way.
    device.free_bytes = integrated ? gpc_usable_memory() : free_bytes;
    steps.check(cudaEventRecord(device.timeline.origin, cudaStreamPerThread));
    steps.check(cudaEventSynchronize(device.timeline.origin));
    return steps.error;
}

} // namespace
} // namespace gpc

gpc_status gpc_gpu_count(int *count, gpc_error *err) {
    *count = 0;
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaSuccess && *count > 0) return GPC_OK;
    cudaGetLastError();
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) return GPC_FAIL(err, GPC_EDEVICE, "no NVIDIA driver is installed");
    if (error == cudaErrorInsufficientDriver)
        return GPC_FAIL(err, GPC_EDEVICE, "the NVIDIA driver is for CUDA %d.%d, but this build needs %d.0; update it",
                        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (error == cudaErrorNoDevice || error == cudaSuccess)
        return GPC_FAIL(err, GPC_EDEVICE, "the NVIDIA driver shows no card; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return GPC_FAIL(err, GPC_EDEVICE, "CUDA cannot start: %s", cudaGetErrorString(error));
}

gpc_status gpc_gpu_describe(int ordinal, gpc_gpu_info *info, gpc_error *err) {
    int count;
    GPC_TRY(gpc_gpu_count(&count, err));
    if (ordinal >= count)
        return GPC_FAIL(err, GPC_EDEVICE, "there is no gpu:%d; the last is gpu:%d", ordinal, count - 1);
    cudaDeviceProp card;
    GPC_TRY(gpc::to_status(cudaGetDeviceProperties(&card, ordinal), "gpu", err));
    *info = {.major = card.major,
             .minor = card.minor,
             .multiprocessors = card.multiProcessorCount,
             .total_bytes = card.totalGlobalMem,
             .runtime_version = CUDART_VERSION};
    snprintf(info->model, sizeof info->model, "%s", card.name);
    memcpy(info->id, card.uuid.bytes, sizeof info->id);
    cudaDriverGetVersion(&info->driver_version);
    return GPC_OK;
}

gpc_status gpc_gpu_open(int ordinal, gpc_backend **backend, gpc_error *err) {
    gpc_gpu_info info;
    GPC_TRY(gpc_gpu_describe(ordinal, &info, err));
    if (info.major * 10 + info.minor < GPC_MIN_CAPABILITY)
        return GPC_FAIL(err, GPC_EDEVICE, "the %s has compute capability %d.%d; the least that works is 7.5",
                        info.model, info.major, info.minor);
    auto *device = new (std::nothrow) gpc::Device();
    if (!device) return GPC_NO_MEMORY(err);
    device->ops = &gpc::ops;
    device->ordinal = ordinal;
    device->is_gpu = true;
    device->capability = info.major * 10 + info.minor;
    device->multiprocessors = info.multiprocessors;
    snprintf(device->name, sizeof device->name, "gpu:%d", ordinal);
    snprintf(device->description, sizeof device->description, "%s", info.model);
    gpc_status status = gpc::to_status(gpc::start(*device), device->name, err);
    if (status == GPC_OK)
        *backend = device;
    else
        gpc::close_device(device);
    return status;
}
