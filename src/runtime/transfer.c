#include "runtime/transfer.h"

enum { HOST_STEP_BYTES = 32 << 20 }; /* On the CPU, so much moves between two looks for a cancel. */

static int take_buffer(gpc_worker *worker) {
    int buffer = worker->next_buffer;
    worker->next_buffer = (buffer + 1) % GPC_STAGING_BUFFERS;
    return buffer;
}

static size_t items_in_step(const gpc_worker *worker, size_t item_bytes) {
    return gpc_max((worker->backend->is_gpu ? worker->staging_bytes : HOST_STEP_BYTES) / item_bytes, 1);
}

gpc_status gpc_worker_fill(gpc_worker *worker, void *to, uint64_t first, size_t count, size_t item_bytes,
                           gpc_producer *produce, void *context, gpc_error *err) {
    for (size_t step = items_in_step(worker, item_bytes), done = 0; done < count; done += step) {
        size_t part = gpc_min(step, count - done);
        char *place = (char *)to + done * item_bytes;
        GPC_TRY(gpc_worker_check(worker, err));
        if (!worker->backend->is_gpu) {
            GPC_TRY(produce(context, worker->threads, first + done, part, place, err));
            continue;
        }
        int buffer = take_buffer(worker);
        GPC_TRY(worker->ops->await_transfer(worker->stream, buffer, err));
        GPC_TRY(produce(context, worker->threads, first + done, part, worker->staging[buffer], err));
        worker->ops->upload(worker->stream, place, worker->staging[buffer], part * item_bytes, buffer);
    }
    return GPC_OK;
}

static gpc_status read_rows(void *source, gpc_threads threads, uint64_t first, size_t count, void *to, gpc_error *err) {
    return gpc_rows_read(source, threads, first, count, to, err);
}

gpc_status gpc_worker_upload_by(gpc_worker *worker, const gpc_rows *source, uint64_t first, size_t rows,
                                size_t row_bytes, void *to, gpc_producer *produce, void *context, gpc_error *err) {
    if (source->sequential) GPC_TRY(gpc_worker_await_input(worker, err));
    GPC_TRY(gpc_worker_fill(worker, to, first, rows, row_bytes, produce, context, err));
    if (source->sequential) gpc_worker_pass_input(worker);
    return GPC_OK;
}

gpc_status gpc_worker_upload(gpc_worker *worker, gpc_rows *source, uint64_t first, size_t rows, void *to,
                             gpc_error *err) {
    const void *on_gpu = worker->backend->is_gpu ? gpc_rows_on_device(source, first, NULL) : NULL;
    size_t row_bytes = gpc_rows_row_bytes(source);
    if (!on_gpu) return gpc_worker_upload_by(worker, source, first, rows, row_bytes, to, read_rows, source, err);
    *source->bytes_read += rows * row_bytes;
    if (to != on_gpu) worker->ops->upload(worker->stream, to, on_gpu, rows * row_bytes, take_buffer(worker));
    return GPC_OK;
}

typedef struct delivery {
    gpc_worker *worker;
    const char *from;
    size_t count, item_bytes, step;
} delivery;

/* Part i goes through staging buffer i % GPC_STAGING_BUFFERS. */
static void start_download(const delivery *d, size_t part) {
    size_t first = part * d->step;
    int buffer = (int)(part % GPC_STAGING_BUFFERS);
    if (!d->worker->backend->is_gpu || first >= d->count) return;
    d->worker->ops->download(d->worker->stream, d->worker->staging[buffer], d->from + first * d->item_bytes,
                             gpc_min(d->step, d->count - first) * d->item_bytes, buffer);
}

static gpc_status download(gpc_worker *worker, const void *from, size_t count, size_t item_bytes, bool in_turn,
                           gpc_consumer *consume, void *context, gpc_error *err) {
    delivery d = {worker, from, count, item_bytes, items_in_step(worker, item_bytes)};
    for (size_t part = 0; part < GPC_STAGING_BUFFERS; part++) start_download(&d, part);
    if (in_turn) GPC_TRY(gpc_worker_await_turn(worker, err));
    for (size_t part = 0, first = 0; first < count; part++, first += d.step) {
        const char *items = d.from + first * item_bytes;
        GPC_TRY(gpc_worker_check(worker, err));
        if (worker->backend->is_gpu) {
            GPC_TRY(worker->ops->await_transfer(worker->stream, (int)(part % GPC_STAGING_BUFFERS), err));
            items = worker->staging[part % GPC_STAGING_BUFFERS];
        }
        GPC_TRY(consume(context, worker->threads, items, gpc_min(d.step, count - first), err));
        start_download(&d, part + GPC_STAGING_BUFFERS);
    }
    return GPC_OK;
}

gpc_status gpc_worker_deliver(gpc_worker *worker, const void *from, size_t count, size_t item_bytes,
                              gpc_consumer *consume, void *context, gpc_error *err) {
    return download(worker, from, count, item_bytes, true, consume, context, err);
}

gpc_status gpc_worker_download(gpc_worker *worker, const void *from, size_t count, size_t item_bytes,
                               gpc_consumer *consume, void *context, gpc_error *err) {
    return download(worker, from, count, item_bytes, false, consume, context, err);
}

static gpc_status give_bytes(void *from, gpc_threads threads, uint64_t first, size_t count, void *to, gpc_error *err) {
    memcpy(to, (const char *)from + first, count);
    return GPC_OK;
}

gpc_status gpc_worker_copy_in(gpc_worker *worker, void *device, const void *host, size_t bytes, gpc_error *err) {
    return gpc_worker_fill(worker, device, 0, bytes, 1, give_bytes, (void *)host, err);
}

static gpc_status take_bytes(void *context, gpc_threads threads, const void *bytes, size_t count, gpc_error *err) {
    char **end = context;
    *end = mempcpy(*end, bytes, count);
    return GPC_OK;
}

gpc_status gpc_worker_copy_out(gpc_worker *worker, void *host, const void *device, size_t bytes, gpc_error *err) {
    char *end = host;
    return gpc_worker_download(worker, device, bytes, 1, take_bytes, &end, err);
}
