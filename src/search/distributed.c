#include "search/distributed.h"

#include "base/system.h"
#include "search/distributed_output.h"

/* Rounds start short, since the first goes by the cost model, and grow, since each costs a wait for the slowest. */
static const double MIN_ROUND_SECONDS = 0.5, MAX_ROUND_SECONDS = 20;

static uint64_t hash_files(const gpc_rows *rows) {
    uint64_t hash = 0;
    for (const gpc_file_id *file = rows->files; file < rows->files + rows->file_count; file++) {
        const uint64_t facts[] = {file->bytes, (uint64_t)file->modified.tv_sec, file->sample_hash};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
    }
    return hash;
}

gpc_status gpc_distributed_compare_inputs(gpc_search *s, gpc_error *err) {
    gpc_status status = GPC_OK;
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    for (size_t i = 0; i < 2; i++) {
        const gpc_rows *rows = gpc_input_rows(i ? s->obs : s->ref);
        const uint64_t own[] = {rows->count, rows->columns, hash_files(rows)};
        if (memcmp(own, gpc_ranks_gather(s->ranks, own, sizeof own), sizeof own) != 0)
            status = GPC_FAIL(err, GPC_EINPUT, "%s: rank 0 sees another file; put it on a file system that all share",
                              rows->name);
    }
    return gpc_ranks_agree_on_status(s->ranks, status, err);
}

/* What a rank can do in the next round. */
typedef struct offer {
    double rate; /* Rows a second. */
    double tile_seconds, preferred_seconds;
} offer;

double gpc_distributed_round_seconds(gpc_search *s) {
    gpc_rank_speed *speed = &s->rank_speed;
    if (!(speed->began > 0)) speed->began = gpc_now();
    double seconds = gpc_lesser(gpc_greater(2 * (gpc_now() - speed->began), MIN_ROUND_SECONDS), MAX_ROUND_SECONDS);
    return s->checkpointer.enabled ? gpc_lesser(seconds, s->checkpointer.interval) : seconds;
}

static offer own_offer(gpc_search *s) {
    const gpc_rank_speed *speed = &s->rank_speed;
    const gpc_device_speed *device = &s->queue.speeds[0];
    double rate = speed->rate > 0 ? speed->rate : 1 / device->row_seconds;
    double seconds = gpc_distributed_round_seconds(s);
    if (s->split_side == GPC_OBS) seconds = gpc_lesser(seconds, (double)gpc_parts_rows_held(&s->io->writer) / rate);
    return (offer){rate, (double)device->tile_rows / rate, seconds};
}

/* Sizes the ranks' ranges so that all end together. */
static gpc_status cut_round(gpc_search *s, gpc_range left, gpc_round *round, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    offer own = own_offer(s), all = {0, INFINITY, INFINITY};
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    const offer *offers = gpc_ranks_gather(s->ranks, &own, sizeof own);
    double rate_before = 0;
    for (unsigned rank = 0; rank < comm->count; rank++) {
        if (rank == comm->rank) rate_before = all.rate;
        all = (offer){all.rate + offers[rank].rate, gpc_lesser(all.tile_seconds, offers[rank].tile_seconds),
                      gpc_lesser(all.preferred_seconds, offers[rank].preferred_seconds)};
    }
    /* The quickest rank gets whole tiles: where REF streams, even a few OBS rows cost a pass over it. */
    double seconds = all.tile_seconds * gpc_greater(floor(all.preferred_seconds / all.tile_seconds), 1);
    uint64_t max_rows = (uint64_t)gpc_lesser(gpc_greater(all.rate * seconds + 0.5, 1), (double)gpc_range_size(left));
    uint64_t rows = gpc_ceil_div(gpc_range_size(left), gpc_ceil_div(gpc_range_size(left), max_rows));
    round->all = (gpc_range){left.first, left.first + rows};
    /* Rounding up gives rank 0 a row, so that it writes the headers. */
    round->own = (gpc_range){left.first + gpc_share_of_rows(rows, rate_before, all.rate),
                             left.first + gpc_share_of_rows(rows, rate_before + own.rate, all.rate)};
    return GPC_OK;
}

gpc_status gpc_distributed_begin_round(gpc_search *s, gpc_range left, gpc_round *round, gpc_error *err) {
    *round = (gpc_round){.all = left, .own = left};
    if (gpc_ranks_alone(s->ranks)) return GPC_OK;
    if (s->split_side == GPC_OBS && !s->rank_speed.warmed_up) {
        /* A round of no rows prepares REF, whose time would distort the speeds. */
        s->rank_speed.warmed_up = true;
        round->all.end = round->own.end = left.first;
    } else {
        GPC_TRY(cut_round(s, left, round, err));
    }
    return gpc_distributed_enter_round(s, round, err);
}

gpc_status gpc_distributed_enter_round(gpc_search *s, gpc_round *round, gpc_error *err) {
    if (gpc_ranks_alone(s->ranks)) return GPC_OK;
    if (gpc_ranks_write_parts(s) && gpc_range_size(round->all))
        GPC_TRY(gpc_distributed_begin_part(s, round->own.first, err));
    round->items_before = s->results.items_done;
    round->began = gpc_now();
    s->checkpointer.on_hold = true; /* A checkpoint must wait until the other ranks' rows are on disk too. */
    return GPC_OK;
}

static gpc_status sync_parts(gpc_search *s, gpc_error *err) {
    return gpc_ranks_agree_on_status(s->ranks, gpc_parts_sync(&s->io->writer, err), err);
}

gpc_status gpc_distributed_end_round(gpc_search *s, const gpc_round *round, gpc_status status, gpc_error *err) {
    if (gpc_ranks_alone(s->ranks)) return status;
    s->checkpointer.on_hold = false;
    if (gpc_range_size(round->own)) {
        double rate = (double)gpc_range_size(round->own) / (gpc_now() - round->began + 1e-6);
        s->rank_speed.rate = s->rank_speed.rate > 0 ? (s->rank_speed.rate + rate) / 2 : rate;
    }
    status = gpc_ranks_agree_on_status(s->ranks, status, err);
    if (status == GPC_OK) s->beyond_radians = gpc_ranks_any(s->ranks, s->beyond_radians);
    if (s->split_side == GPC_REF || !gpc_range_size(round->all)) return status;

    if (status == GPC_ECANCELLED) GPC_TRY(sync_parts(s, err)); /* Rank 0 saves a checkpoint next. */
    GPC_TRY(status);
    if (s->forest)
        s->results.sink.end_rows(&s->results.sink, round->all.end);
    else
        GPC_TRY(gpc_distributed_join_parts(s, s->results.items_done - round->items_before, round->all.end, err));
    return round->all.end == s->request.obs.rows
               ? GPC_OK
               : gpc_distributed_save(s, gpc_checkpoint_is_due(&s->checkpointer), err);
}

gpc_status gpc_distributed_save(gpc_search *s, bool is_wanted, gpc_error *err) {
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    if (!gpc_ranks_any(s->ranks, is_wanted)) return GPC_OK;
    if (!gpc_ranks_alone(s->ranks)) GPC_TRY(sync_parts(s, err));
    if (!gpc_ranks_alone(s->ranks) && s->forest) gpc_forest_gather(s->forest, s->ranks->comm);
    return gpc_search_save(s, NULL, err);
}

void gpc_distributed_merge_lists(gpc_search *s, const gpc_block *block) {
    if (!gpc_ranks_alone(s->ranks))
        s->ranks->comm->reduce_topk(block->host_lists, gpc_range_size(block->obs_rows), s->request.problem.k);
}

gpc_status gpc_distributed_finish(gpc_search *s, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    if (gpc_ranks_alone(s->ranks)) return GPC_OK;
    gpc_work_done own = s->stats->work;
    own.bytes_read = gpc_io_bytes_read(s->io);
    GPC_TRY(gpc_io_verify_inputs(s->io, err));
    GPC_TRY(sync_parts(s, err));
    const gpc_work_done *all = gpc_ranks_gather(s->ranks, &own, sizeof own);
    for (unsigned rank = 1; rank < comm->count; rank++) {
        gpc_stats_merge(s->stats, all[rank]);
        gpc_histogram other = s->results.histogram;
        comm->send_to_root(&other, sizeof other, rank);
        if (!gpc_ranks_is_secondary(s->ranks)) gpc_histogram_merge(&s->results.histogram, &other);
    }
    s->stats->ranks = comm->count;
    s->stats->splits_ref = s->split_side == GPC_REF;
    return GPC_OK;
}
