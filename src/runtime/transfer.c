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

static gpc_range part_of(const gpc_download *d, size_t number) {
    return (gpc_range){gpc_min(number * d->step, d->count), gpc_min((number + 1) * d->step, d->count)};
}

static void start_part(const gpc_worker *worker, const gpc_download *d, size_t number) {
    if (worker->backend->is_gpu && gpc_range_size(part_of(d, number)))
        d->start(d->context, part_of(d, number), (int)(number % GPC_STAGING_BUFFERS));
}

gpc_status gpc_worker_download_parts(gpc_worker *worker, gpc_download d, gpc_error *err) {
    for (size_t number = 0; number < GPC_STAGING_BUFFERS; number++) start_part(worker, &d, number);
    if (d.in_turn) GPC_TRY(gpc_worker_await_turn(worker, err));
    for (size_t number = 0; gpc_range_size(part_of(&d, number)); number++) {
        int buffer = (int)(number % GPC_STAGING_BUFFERS);
        GPC_TRY(gpc_worker_check(worker, err));
        if (worker->backend->is_gpu) GPC_TRY(worker->ops->await_transfer(worker->stream, buffer, err));
        GPC_TRY(d.take(d.context, part_of(&d, number), buffer, err));
        start_part(worker, &d, number + GPC_STAGING_BUFFERS);
    }
    return GPC_OK;
}

/* Items that are downloaded as they are. */
typedef struct copying {
    gpc_worker *worker;
    const char *from;
    size_t item_bytes;
    gpc_consumer *consume;
    void *context;
} copying;

static void start_copy(void *context, gpc_range part, int buffer) {
    const copying *c = context;
    c->worker->ops->download(c->worker->stream, c->worker->staging[buffer], c->from + part.first * c->item_bytes,
                             gpc_range_size(part) * c->item_bytes, buffer);
}

static gpc_status take_copy(void *context, gpc_range part, int buffer, gpc_error *err) {
    const copying *c = context;
    const char *items = c->worker->backend->is_gpu ? c->worker->staging[buffer] : c->from + part.first * c->item_bytes;
    return c->consume(c->context, c->worker->threads, items, gpc_range_size(part), err);
}

static gpc_status download(gpc_worker *worker, const void *from, size_t count, size_t item_bytes, bool in_turn,
                           gpc_consumer *consume, void *context, gpc_error *err) {
    copying c = {worker, from, item_bytes, consume, context};
    gpc_download d = {count, items_in_step(worker, item_bytes), start_copy, take_copy, &c, in_turn};
    return gpc_worker_download_parts(worker, d, err);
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
