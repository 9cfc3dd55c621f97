#include "search/cells/saved.h"

#include "search/cells/extents.h"

#include <stdlib.h>

enum { FIRST_VERSION_WITH_RUNS = 4 };

_Static_assert(sizeof(gpc_cells_shape) == 40 && sizeof(gpc_cells_position) == 40 && sizeof(gpc_plane) == 16 &&
                   sizeof(gpc_cell_box) == 136 && sizeof(gpc_pair_slice) == 32 && GPC_ALIGNMENT == 256 &&
                   GPC_STORE_FILES == 16 && GPC_STRIPE_BYTES == 256 * GPC_KIB,
               "version 4 of the checkpoint");

/* Folding changes the lists where they lie, so until it is over a checkpoint holds no round. */
static gpc_status put_cells(void *context, gpc_error *err) {
    gpc_cells_search *c = context;
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    gpc_cells_position position = c->position;
    uint64_t slices = c->pairs.slices.count;
    if (position.step == GPC_FOLD_FINDS) position.round.end = position.round.first;
    GPC_TRY(gpc_checkpoint_put(checkpoint, &c->shape, sizeof c->shape, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, &position, sizeof position, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, c->tables.memory, c->tables.bytes, err));
    if (slices) GPC_TRY(gpc_checkpoint_put(checkpoint, c->pairs.slices.each, slices * sizeof(gpc_pair_slice), err));
    return gpc_store_keep(c->store, c->search->env->threads, err);
}

void gpc_cells_enter_checkpoints(gpc_cells_search *c) {
    c->search->checkpointer.body = (gpc_checkpoint_body){put_cells, c};
}

gpc_status gpc_cells_take_shape(gpc_cells_search *c, gpc_error *err) {
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    if (checkpoint->version < FIRST_VERSION_WITH_RUNS)
        return GPC_FAIL(err, GPC_EINPUT, "an older gpucomp laid them out");
    return gpc_checkpoint_take(checkpoint, &c->shape, sizeof c->shape, err);
}

/* ---- Verifying: what each finished task wrote must hash to its mark ---- */

typedef struct verifying {
    gpc_cells_search *cells;
    XXH3_state_t *hash;
    gpc_extent *extents;
    char *buffer;
    double bytes_read;
} verifying;

enum { BUFFER_BYTES = 1 << 20 };

static gpc_status damaged(const verifying *v, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "one of the files %s-*.gpucomp-partial is damaged",
                    v->cells->search->checkpointer.file.stem);
}

static gpc_status hash_stored(verifying *v, gpc_stored stored, gpc_error *err) {
    const gpc_env *env = v->cells->search->env;
    for (uint64_t done = 0, bytes; (bytes = gpc_min(gpc_stored_bytes(&stored) - done, BUFFER_BYTES)) > 0;
         done += bytes) {
        GPC_TRY(gpc_report_progress(env->callbacks, "checking", v->bytes_read, 0, "bytes", err));
        if (gpc_read_stored(&stored, env->threads, done, bytes, v->buffer, err) != GPC_OK) return damaged(v, err);
        XXH3_64bits_update(v->hash, v->buffer, bytes);
        v->bytes_read += (double)bytes;
    }
    return GPC_OK;
}

static gpc_status hash_task(verifying *v, gpc_step step, uint64_t task, gpc_error *err) {
    const gpc_cells_search *c = v->cells;
    gpc_runs runs = gpc_runs_of(c, step);
    if (gpc_step_searches(step)) {
        gpc_stored cell = gpc_stored_cell(c, &runs, c->cell_tasks[task].cell, v->extents);
        cell.items = c->cell_tasks[task].rows;
        return hash_stored(v, gpc_stored_in(cell, runs.areas.results), err);
    }
    gpc_extent extent = step == GPC_FOLD_FINDS ? gpc_extent_of_rows(&runs, task) : gpc_extent_of_run(&runs, task);
    if (step == GPC_FOLD_FINDS) return hash_stored(v, gpc_stored_extent(c, runs.areas.results, &extent), err);
    GPC_TRY(hash_stored(v, gpc_stored_extent(c, runs.areas.rows, &extent), err));
    GPC_TRY(hash_stored(v, gpc_stored_extent(c, runs.areas.places, &extent), err));
    return hash_stored(v, gpc_stored_extent(c, runs.areas.groups, &extent), err);
}

/* A search's tasks can be listed only if its runs are whole, which a mark shows. */
static gpc_status verify_step(verifying *v, gpc_step step, gpc_error *err) {
    const uint64_t *marks = v->cells->tables.marks[step];
    bool is_listed = false;
    for (uint64_t task = 0; task < gpc_max_tasks(v->cells, step); task++) {
        if (!marks[task]) continue;
        if (!is_listed) gpc_list_tasks(v->cells, step);
        is_listed = true;
        XXH3_64bits_reset(v->hash);
        GPC_TRY(hash_task(v, step, task, err));
        if ((XXH3_64bits_digest(v->hash) | 1) != marks[task]) return damaged(v, err);
    }
    return GPC_OK;
}

static gpc_status verify_store(verifying *v, gpc_error *err) {
    const gpc_cells_search *c = v->cells;
    GPC_TRY(verify_step(v, GPC_SPLIT_REF, err));
    if (!gpc_range_size(c->position.round)) return GPC_OK;
    for (int step = GPC_SPLIT_OBS; step < GPC_MERGE; step++) GPC_TRY(verify_step(v, (gpc_step)step, err));
    for (size_t i = 0; i < c->pairs.slices.count; i++) {
        const gpc_pair_slice *slice = &c->pairs.slices.each[i];
        XXH3_64bits_reset(v->hash);
        GPC_TRY(hash_stored(v, gpc_stored_extent(c, c->areas.pairs, &(gpc_extent){slice->place, slice->count}), err));
        if (XXH3_64bits_digest(v->hash) != slice->hash) return damaged(v, err);
    }
    return GPC_OK;
}

static gpc_status take_tables(gpc_cells_search *c, gpc_error *err) {
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    gpc_pair_slices *slices = &c->pairs.slices;
    GPC_TRY(gpc_checkpoint_take(checkpoint, &c->position, sizeof c->position, err));
    GPC_TRY(gpc_cells_allocate(c, err));
    GPC_TRY(gpc_checkpoint_take(checkpoint, c->tables.memory, c->tables.bytes, err));
    size_t count = (checkpoint->end - checkpoint->offset) / sizeof *slices->each;
    GPC_TRY(gpc_pair_slices_reserve(slices, count, err));
    slices->count = count;
    return count ? gpc_checkpoint_take(checkpoint, slices->each, count * sizeof *slices->each, err) : GPC_OK;
}

static gpc_status open_store(gpc_cells_search *c, gpc_error *err) {
    GPC_TRY(gpc_store_reopen(&c->store, &c->search->checkpointer.file, err));
    verifying v = {c, XXH3_createState(), calloc(c->shape.round_runs, sizeof *v.extents), malloc(BUFFER_BYTES)};
    gpc_status status = v.hash && v.extents && v.buffer ? verify_store(&v, err) : GPC_NO_MEMORY(err);
    XXH3_freeState(v.hash);
    free(v.extents);
    free(v.buffer);
    return status;
}

/* The search goes on in the scratch folder that it began in. */
gpc_status gpc_cells_restore(gpc_cells_search *c, gpc_error *err) {
    gpc_checkpoint *checkpoint = &c->search->checkpointer.file;
    char own_stem[PATH_MAX];
    GPC_TRY(take_tables(c, err));
    memcpy(own_stem, checkpoint->stem, sizeof own_stem);
    gpc_checkpoint_saved_stem(checkpoint, checkpoint->stem);
    gpc_status status = open_store(c, err);
    c->is_restored = status == GPC_OK;
    if (status == GPC_EINPUT) memcpy(checkpoint->stem, own_stem, sizeof own_stem);
    return status;
}
