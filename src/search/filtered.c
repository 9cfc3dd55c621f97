#include "search/filtered.h"

enum { GROUP_BITS = 32, TAG_BITS = 32 };

static gpc_status load_tags(const gpc_row_attributes *from, gpc_worker *worker, gpc_tile *tile, gpc_error *err) {
    gpc_range tags;
    GPC_TRY(gpc_tags_of_rows(from, (gpc_range){tile->first_row, tile->first_row + tile->rows}, &tags, err));
    tile->attributes.first_tag = tags.first;
    tile->attributes.tag_count = (uint32_t)gpc_range_size(tags);
    GPC_TRY(gpc_worker_upload(worker, from->tag_starts, tile->first_row, tile->rows + (size_t)1,
                              tile->attributes.tag_starts, err));
    return gpc_worker_upload(worker, from->tags, tags.first, gpc_range_size(tags), tile->attributes.tags, err);
}

gpc_status gpc_load_attributes(const gpc_search *s, gpc_worker *worker, gpc_side side, gpc_tile *tile, gpc_error *err) {
    const gpc_row_attributes *from = &s->attributes[side];
    if (from->groups)
        GPC_TRY(gpc_worker_upload(worker, from->groups, tile->first_row, tile->rows, tile->attributes.groups, err));
    return from->tags ? load_tags(from, worker, tile, err) : GPC_OK;
}

static void run_op(gpc_worker *worker, gpc_tile_op op) { worker->ops->tile_op(worker->stream, &op); }

static void sort(gpc_worker *worker, const gpc_filter_space *space, gpc_keyed to, uint32_t count, uint32_t bits) {
    worker->ops->sort_keys(worker->stream, &(gpc_key_sort){space->unsorted, to, count, bits, space->sort_work});
}

/* The shuffled order needs a sort only for groups, since the strata rise along it. */
static void order_ref(const gpc_search_plan *plan, gpc_worker *worker, const gpc_filter_space *space, gpc_tile *tile) {
    gpc_row_order order = plan->variant->row_order;
    bool by_group = plan->problem.filter.match == GPC_SAME_GROUP, rises = order == GPC_IN_RISING_STRATA;
    tile->order = space->order;
    run_op(worker, (gpc_tile_op){GPC_OP_KEY_REF_ROWS, tile->rows,
                                 .key_ref_rows = {by_group ? tile->attributes.groups : NULL, tile->rows,
                                                  rises ? gpc_unshuffle_step(tile->rows) : gpc_shuffle_step(tile->rows),
                                                  order, by_group || rises ? space->unsorted : tile->order}});
    if (by_group || rises)
        sort(worker, space, tile->order, tile->rows, GROUP_BITS + (order == GPC_BY_GROUP ? 0 : GPC_STRATUM_BITS));
}

gpc_postings gpc_arrange_ref(const gpc_search_device *device, gpc_worker *worker, gpc_device_tile *ref) {
    const gpc_filter_space *space = &ref->filter;
    if (space->order.keys) order_ref(&device->plan, worker, space, &ref->tile);
    gpc_postings postings = {space->postings, ref->tile.attributes.tag_count};
    if (!postings.count) return postings;
    run_op(worker, (gpc_tile_op){GPC_OP_LIST_POSTINGS, ref->tile.rows,
                                 .list_postings = {ref->tile.attributes, space->unsorted}});
    sort(worker, space, postings.sorted, postings.count, TAG_BITS);
    return postings;
}

gpc_status gpc_arrange_obs(gpc_worker *worker, const gpc_filter_space *space, gpc_tile_pair *tiles, gpc_error *err) {
    if (!space->order.keys) return GPC_OK;
    const gpc_problem *problem = &tiles->problem;
    uint32_t rows = tiles->obs.rows, method_rows = rows;
    tiles->obs.order = space->order;
    tiles->own_postings = space->own_postings;
    run_op(worker, (gpc_tile_op){GPC_OP_KEY_OBS_ROWS, rows,
                                 .key_obs_rows = {problem->filter, tiles->obs.attributes, tiles->postings,
                                                  tiles->ref.rows, problem->k, space->unsorted, space->own_postings}});
    sort(worker, space, space->order, rows, GROUP_BITS + problem->filter.has_tags);
    if (!problem->filter.has_tags) return GPC_OK;
    run_op(worker, (gpc_tile_op){GPC_OP_FIND_STARTS, 1,
                                 .find_starts = {space->order.keys, rows, GPC_BY_POSTINGS, space->method_rows}});
    GPC_TRY(gpc_worker_copy_out(worker, &method_rows, space->method_rows, sizeof method_rows, err));
    tiles->posting_rows = rows - method_rows;
    return GPC_OK;
}
