/* Moves a lane's data through its two pinned slots: the host fills or empties one while the other is in transit.
 * Where the device's memory is the host's, nothing is copied twice. */
#include "engine/pipeline.h"

enum { HOST_STEP_BYTES = 32 << 20 }; /* between looks for a cancel */

static int take_slot(gpc_lane *lane) {
    int slot = lane->next_slot;
    lane->next_slot = (slot + 1) % GPC_SLOTS;
    return slot;
}

static size_t items_in_step(const gpc_lane *lane, size_t item_bytes) {
    return gpc_max((lane->ops->upload ? lane->slot_bytes : HOST_STEP_BYTES) / item_bytes, 1);
}

gpc_status gpc_lane_fill(gpc_lane *lane, void *to, uint64_t first, size_t count, size_t item_bytes,
                         gpc_producer *produce, void *context, gpc_error *err) {
    for (size_t step = items_in_step(lane, item_bytes), done = 0; done < count; done += step) {
        size_t part = gpc_min(step, count - done);
        char *place = (char *)to + done * item_bytes;
        GPC_TRY(gpc_lane_check(lane, err));
        if (!lane->ops->upload) {
            GPC_TRY(produce(context, lane->team, first + done, part, place, err));
            continue;
        }
        int slot = take_slot(lane);
        GPC_TRY(lane->ops->await_slot(lane->stream, slot, err));
        GPC_TRY(produce(context, lane->team, first + done, part, lane->slots[slot], err));
        lane->ops->upload(lane->stream, place, lane->slots[slot], part * item_bytes, slot);
    }
    return GPC_OK;
}

static gpc_status read_rows(void *reader, gpc_team team, uint64_t first, size_t count, void *to, gpc_error *err) {
    return gpc_reader_read(reader, team, first, count, to, err);
}

gpc_status gpc_lane_upload_by(gpc_lane *lane, const gpc_reader *reader, uint64_t first, size_t rows, size_t row_bytes,
                              void *to, gpc_producer *produce, void *context, gpc_error *err) {
    bool in_order = gpc_reader_streams(reader);
    if (in_order) GPC_TRY(gpc_lane_await_input(lane, err));
    GPC_TRY(gpc_lane_fill(lane, to, first, rows, row_bytes, produce, context, err));
    if (in_order) gpc_lane_pass_input(lane);
    return GPC_OK;
}

gpc_status gpc_lane_upload(gpc_lane *lane, gpc_reader *reader, uint64_t first, size_t rows, void *to, gpc_error *err) {
    const void *on_gpu = lane->ops->upload ? gpc_reader_rows_on_gpu(reader, first) : NULL;
    size_t row_bytes = gpc_reader_row_bytes(reader);
    if (!on_gpu) return gpc_lane_upload_by(lane, reader, first, rows, row_bytes, to, read_rows, reader, err);
    reader->bytes_read += rows * row_bytes;
    if (to != on_gpu) lane->ops->upload(lane->stream, to, on_gpu, rows * row_bytes, take_slot(lane));
    return GPC_OK;
}

gpc_status gpc_lane_drain(gpc_lane *lane, uint64_t *bad_row, gpc_error *err) {
    gpc_tally found;
    GPC_TRY(lane->ops->drain(lane->stream, &found, err));
    gpc_tally_add(&lane->tally, found);
    if (bad_row) *bad_row = found.bad_row;
    return GPC_OK;
}

typedef struct delivery {
    gpc_lane *lane;
    const char *from;
    size_t count, item_bytes, step;
} delivery;

/* Part i goes through slot i % GPC_SLOTS. */
static void start_download(const delivery *d, size_t part) {
    size_t first = part * d->step;
    int slot = (int)(part % GPC_SLOTS);
    if (!d->lane->ops->download || first >= d->count) return;
    d->lane->ops->download(d->lane->stream, d->lane->slots[slot], d->from + first * d->item_bytes,
                           gpc_min(d->step, d->count - first) * d->item_bytes, slot);
}

gpc_status gpc_lane_deliver(gpc_lane *lane, const void *from, size_t count, size_t item_bytes, gpc_consumer *consume,
                            void *context, gpc_error *err) {
    delivery d = {lane, from, count, item_bytes, items_in_step(lane, item_bytes)};
    for (size_t part = 0; part < GPC_SLOTS; part++) start_download(&d, part);
    GPC_TRY(gpc_lane_await_turn(lane, err));
    for (size_t part = 0, first = 0; first < count; part++, first += d.step) {
        const char *items = d.from + first * item_bytes;
        GPC_TRY(gpc_lane_check(lane, err));
        if (lane->ops->download) {
            GPC_TRY(lane->ops->await_slot(lane->stream, (int)(part % GPC_SLOTS), err));
            items = lane->slots[part % GPC_SLOTS];
        }
        GPC_TRY(consume(context, lane->team, items, gpc_min(d.step, count - first), err));
        start_download(&d, part + GPC_SLOTS);
    }
    return GPC_OK;
}
