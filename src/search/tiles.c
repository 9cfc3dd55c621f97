#include "search/tiles.h"

#include "search/filtered.h"

#include <stdlib.h>

static gpc_mapped_rows mapped_in_place(const gpc_search_device *device, gpc_rows *source, uint64_t first) {
    return device->mappings[GPC_OBS] || device->mappings[GPC_REF] ? gpc_rows_mapped(source, first)
                                                                  : (gpc_mapped_rows){0};
}

/* Rows that the device can reach need no copy, since no kernel writes to a tile's stored rows. */
static void *rows_in_place(const gpc_search_device *device, gpc_rows *source, uint64_t first) {
    gpc_mapped_rows mapped = mapped_in_place(device, source, first);
    if (mapped.mapping) return (void *)gpc_mapping_at(mapped.mapping, mapped.offset);
    const void *rows = gpc_rows_on_device(source, first, device->run.backend);
    return (uintptr_t)rows % GPC_ALIGNMENT == 0 ? (void *)rows : NULL;
}

gpc_tile gpc_tile_of_rows(const gpc_search_device *device, gpc_tile room, gpc_rows *source, gpc_range rows) {
    void *in_place = rows_in_place(device, source, rows.first);
    if (in_place) room.stored = in_place;
    room.rows = (uint32_t)gpc_range_size(rows);
    room.first_row = rows.first;
    return room;
}

gpc_device_tile gpc_place_tile(const gpc_search *search, const gpc_search_device *device, gpc_side side, gpc_range rows,
                               char *memory, void *work) {
    const gpc_side_plan *plan = side == GPC_OBS ? &device->plan.obs : &device->plan.ref;
    gpc_rows *source = gpc_rows_of_side(search, side);
    gpc_device_tile placed = {.kept = memory + plan->tile_bytes,
                              .work = work ? work : memory + plan->tile_bytes + plan->kept_bytes};
    gpc_arena arena = gpc_arena_at(memory), sorting = gpc_arena_at(placed.work);
    placed.tile = gpc_tile_layout(&arena, &device->plan.problem, source->dtype, (uint32_t)gpc_range_size(rows));
    gpc_tile_layout_tags(&arena, &device->plan.problem, side, &placed.tile);
    placed.filter = gpc_filter_space_of(&arena, &sorting, &device->plan, side);
    /* A kept REF must own its rows, as the caller's may change or go. */
    if (side == GPC_OBS || !device->plan.problem.is_kept)
        placed.tile = gpc_tile_of_rows(device, placed.tile, source, rows);
    return placed;
}

gpc_status gpc_explain_bad_row(const gpc_search *search, gpc_rows *source, uint64_t row, gpc_error *err) {
    void *values = malloc(gpc_rows_row_bytes(source));
    if (!values) return GPC_NO_MEMORY(err);
    gpc_error cause = {"it changed while it was read; run again"};
    gpc_status status = gpc_rows_read(source, search->env->threads, row, 1, values, err);
    if (status == GPC_OK) {
        gpc_row_check(search->request.problem.metric, values, source->dtype, source->columns, &cause);
        status = gpc_rows_fail_at(source, row, cause.message, err);
    }
    free(values);
    return status;
}

static gpc_status fetch_bytes(void *context, size_t begin, size_t end, gpc_error *err) {
    const gpc_mapped_rows *mapped = context;
    gpc_mapping_fetch(mapped->mapping, mapped->offset + begin, end - begin);
    return gpc_mapping_check(mapped->mapping, err);
}

/* Brings a mapped tile into memory, in steps between which a cancel is seen. */
static gpc_status fetch_tile(gpc_worker *worker, gpc_rows *source, gpc_mapped_rows mapped, const gpc_tile *tile,
                             gpc_error *err) {
    enum { STEP_BYTES = 64 << 20, PIECE_BYTES = 2 << 20 };
    size_t bytes = tile->rows * gpc_rows_row_bytes(source);
    *source->bytes_read += bytes;
    for (size_t done = 0; done < bytes; done += STEP_BYTES, mapped.offset += STEP_BYTES) {
        GPC_TRY(gpc_worker_check(worker, err));
        GPC_TRY(gpc_parallel_try(worker->threads, gpc_min(bytes - done, STEP_BYTES), PIECE_BYTES, fetch_bytes, &mapped,
                                 err));
    }
    return GPC_OK;
}

void gpc_release_tile(const gpc_search *search, const gpc_search_device *device, gpc_side side, const gpc_tile *tile) {
    gpc_rows *source = gpc_rows_of_side(search, side);
    gpc_mapped_rows mapped = mapped_in_place(device, source, tile->first_row);
    if (mapped.mapping) gpc_mapping_release(mapped.mapping, mapped.offset, tile->rows * gpc_rows_row_bytes(source));
}

gpc_status gpc_load_tile(gpc_search *search, const gpc_search_device *device, gpc_worker *worker, gpc_side side,
                         gpc_tile *tile, gpc_error *err) {
    gpc_rows *source = gpc_rows_of_side(search, side);
    uint64_t bad_row;
    gpc_mapped_rows mapped = mapped_in_place(device, source, tile->first_row);
    GPC_TRY(mapped.mapping ? fetch_tile(worker, source, mapped, tile, err)
                           : gpc_worker_upload(worker, source, tile->first_row, tile->rows, tile->stored, err));
    GPC_TRY(gpc_load_attributes(search, worker, side, tile, err));
    worker->ops->load(worker->stream, &device->plan.problem, tile);
    GPC_TRY(gpc_worker_synchronize(worker, &bad_row, err));
    if (worker->counters.beyond_radians) search->beyond_radians = true;
    return bad_row == GPC_NO_ROW ? GPC_OK : gpc_explain_bad_row(search, source, bad_row, err);
}

gpc_status gpc_build_index(gpc_search *search, const gpc_search_device *device, gpc_worker *worker, gpc_device_tile ref,
                           gpc_ref_index *index, gpc_error *err) {
    GPC_TRY(gpc_load_tile(search, device, worker, GPC_REF, &ref.tile, err));
    return gpc_index_tile(device, worker, ref, index, err);
}

gpc_status gpc_index_tile(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile ref,
                          gpc_ref_index *index, gpc_error *err) {
    gpc_postings postings = gpc_arrange_ref(device, worker, &ref);
    worker->ops->index(worker->stream, device->plan.variant, &device->plan.problem, &ref.tile, ref.kept, ref.work);
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    *index = (gpc_ref_index){.tile = ref.tile,
                             .postings = postings,
                             .data = ref.kept,
                             .ready = true,
                             .beyond_radians = worker->counters.beyond_radians};
    return GPC_OK;
}

static gpc_tile_pair pair_tiles(const gpc_search_device *device, gpc_device_tile obs, const gpc_ref_index *ref,
                                gpc_topk_use use) {
    return (gpc_tile_pair){
        .problem = device->plan.problem,
        .obs = obs.tile,
        .ref = ref->tile,
        .index = ref->data,
        .lists = obs.kept,
        .use = use,
        .fields = obs.fields,
        .work = obs.work,
        .postings = ref->postings,
        .window = {ref->tile.first_row, ref->tile.first_row + ref->tile.rows, device->plan.pair_capacity}};
}

/* Rows that were searched in a mapping may have turned to zeros meanwhile, and then no result may leave. */
static gpc_status run_search(const gpc_search_device *device, gpc_worker *worker, const gpc_filter_space *filter,
                             gpc_tile_pair tiles, gpc_error *err) {
    GPC_TRY(gpc_arrange_obs(worker, filter, &tiles, err));
    worker->ops->search(worker->stream, device->plan.variant, &tiles);
    GPC_TRY(gpc_worker_synchronize(worker, NULL, err));
    for (size_t side = 0; side < GPC_COUNT(device->mappings); side++)
        if (device->mappings[side]) GPC_TRY(gpc_mapping_check(device->mappings[side], err));
    return GPC_OK;
}

gpc_status gpc_search_tile(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile obs,
                           const gpc_ref_index *ref, gpc_topk_use use, gpc_error *err) {
    return run_search(device, worker, &obs.filter, pair_tiles(device, obs, ref, use), err);
}

/* If the pairs overflow the buffer, the tiles are searched again in parts, which are cut as if the pairs were spread
 * evenly: by OBS rows, or for a single row by REF rows. */
static gpc_status collect(const gpc_search_device *device, gpc_worker *worker, const gpc_filter_space *filter,
                          const gpc_tile_pair *tiles, gpc_pair_handler *handle, void *context, gpc_error *err) {
    uint64_t before = worker->counters.pairs_found;
    GPC_TRY(run_search(device, worker, filter, *tiles, err));
    uint64_t found = worker->counters.pairs_found - before;
    if (found <= tiles->window.capacity) return handle(context, worker, tiles->lists, found, err);

    bool by_obs = tiles->obs.rows > 1;
    gpc_range whole =
        by_obs ? (gpc_range){0, tiles->obs.rows} : (gpc_range){tiles->window.ref_begin, tiles->window.ref_end};
    uint64_t step = gpc_ceil_div(gpc_range_size(whole), gpc_ceil_div(found + found / 4, tiles->window.capacity));
    for (uint64_t first = whole.first; first < whole.end; first += step) {
        gpc_tile_pair part = *tiles;
        uint64_t rows = gpc_min(step, whole.end - first);
        if (by_obs)
            part.obs = gpc_tile_part(&tiles->problem, &tiles->obs, (uint32_t)first, (uint32_t)rows);
        else
            part.window = (gpc_pair_window){first, first + rows, tiles->window.capacity};
        GPC_TRY(collect(device, worker, filter, &part, handle, context, err));
    }
    return GPC_OK;
}

gpc_status gpc_collect_pairs(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile obs,
                             const gpc_ref_index *ref, gpc_pair_handler *handle, void *context, gpc_error *err) {
    gpc_tile_pair tiles = pair_tiles(device, obs, ref, (gpc_topk_use){.first = true});
    return collect(device, worker, &obs.filter, &tiles, handle, context, err);
}
