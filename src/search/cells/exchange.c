#include "search/cells/exchange.h"

#include "base/files.h"

static gpc_status share_tables(gpc_cells_search *c, gpc_error *err) {
    gpc_ranks *ranks = c->search->ranks;
    gpc_pair_slices *slices = &c->pairs.slices;
    struct {
        gpc_cells_shape shape;
        gpc_cells_position position;
        uint64_t slices, hashes;
    } head = {c->shape, c->position, slices->count, c->hashes};
    ranks->comm->broadcast(&head, sizeof head, 0);
    if (gpc_ranks_is_secondary(ranks)) {
        c->shape = head.shape;
        c->position = head.position;
        c->hashes = head.hashes;
        GPC_TRY(gpc_cells_allocate(c, err));
        GPC_TRY(gpc_pair_slices_reserve(slices, head.slices, err));
        slices->count = head.slices;
    }
    GPC_TRY(gpc_ranks_agree_on_status(ranks, GPC_OK, err));
    ranks->comm->broadcast(c->tables.memory, c->tables.bytes, 0);
    if (slices->count) ranks->comm->broadcast(slices->each, slices->count * sizeof *slices->each, 0);
    return GPC_OK;
}

static gpc_status share_store(gpc_cells_search *c, gpc_error *err) {
    gpc_search *s = c->search;
    const gpc_comm *comm = s->ranks->comm;
    bool sees_store = true, is_apart = gpc_ranks_any(s->ranks, comm->count_local(0) < comm->count);
    for (unsigned number = 0; number < GPC_STORE_FILES; number++) {
        gpc_store_file file = {""};
        GPC_TRY(gpc_ranks_agree_on_status(s->ranks, comm->rank ? GPC_OK : gpc_store_share(c->store, number, &file, err),
                                          err));
        comm->broadcast(&file, sizeof file, 0);
        if (comm->rank) sees_store &= gpc_store_join(&c->store, number, &file, is_apart);
        if (gpc_ranks_any(s->ranks, !sees_store)) {
            gpc_note(
                s->env->callbacks,
                "rank 0 searches alone, since the others do not see %s; name a folder that all share with --scratch",
                gpc_scratch_folder(s->env->scratch));
            return GPC_OK;
        }
        if (!comm->rank && is_apart && !gpc_store_join(&c->store, number, &file, true))
            return gpc_file_error(err, file.path, "open");
    }
    c->working_ranks = comm->count;
    c->spans_machines = is_apart;
    return GPC_OK;
}

gpc_status gpc_cells_share(gpc_cells_search *c, gpc_status status, gpc_error *err) {
    if (gpc_ranks_alone(c->search->ranks)) return status;
    GPC_TRY(gpc_ranks_agree_on_status(c->search->ranks, status, err));
    GPC_TRY(share_tables(c, err));
    return share_store(c, err);
}

static void exchange_task(gpc_cells_search *c, uint64_t task, unsigned owner) {
    const gpc_comm *comm = c->search->ranks->comm;
    gpc_step step = (gpc_step)c->position.step;
    gpc_runs runs = gpc_runs_of(c, step);
    uint64_t *mark = &c->tables.marks[step][task];
    comm->broadcast(mark, sizeof *mark, owner);
    if (!*mark || gpc_step_searches(step) || step == GPC_FOLD_FINDS) return;
    comm->broadcast(gpc_starts_of_run(&runs, task), gpc_starts_bytes(&runs), owner);
    if (step == GPC_LIST_VISITS) comm->broadcast(&c->tables.listed_rows[task], sizeof(uint32_t), owner);
}

static void exchange_boxes(gpc_cells_search *c, unsigned owner) {
    enum { AT_ONCE = 256 };
    gpc_cell_box boxes[AT_ONCE], *own = c->tables.map.boxes + c->shape.cells;
    for (size_t left = c->shape.cells, count; (count = gpc_min(left, AT_ONCE)) > 0; left -= count, own += count) {
        c->search->ranks->comm->broadcast(memcpy(boxes, own, count * sizeof *own), count * sizeof *own, owner);
        for (size_t i = 0; i < count; i++)
            gpc_cell_box_grow(&own[i], boxes[i].low, boxes[i].high, boxes[i].lowest_row, GPC_NARROW_COLUMNS);
    }
}

/* A rank's own new slices stay where they are, and those of the others follow. */
static gpc_status exchange_slices(gpc_cells_search *c, size_t known, gpc_error *err) {
    gpc_ranks *ranks = c->search->ranks;
    gpc_pair_slices *slices = &c->pairs.slices;
    uint64_t own = slices->count - known, all = 0;
    const uint64_t *counts = gpc_ranks_gather(ranks, &own, sizeof own);
    for (unsigned rank = 0; rank < c->working_ranks; rank++) all += counts[rank];
    if (gpc_ranks_any(ranks, gpc_pair_slices_reserve(slices, all - own, err) != GPC_OK)) return GPC_NO_MEMORY(err);
    for (unsigned rank = 0; rank < c->working_ranks; rank++) {
        bool is_own = rank == ranks->comm->rank;
        if (counts[rank])
            ranks->comm->broadcast(slices->each + (is_own ? known : slices->count), counts[rank] * sizeof *slices->each,
                                   rank);
        if (!is_own) slices->count += counts[rank];
    }
    return GPC_OK;
}

gpc_status gpc_cells_exchange(gpc_cells_search *c, const uint64_t *pending, uint64_t count, size_t known_slices,
                              gpc_status status, gpc_error *err) {
    gpc_search *s = c->search;
    if (gpc_ranks_alone(s->ranks)) return status;
    if (c->spans_machines) gpc_store_forget_cache(c->store);
    status = gpc_ranks_agree_on_status(s->ranks, status, err);
    if (status != GPC_OK && status != GPC_ECANCELLED) return status;
    s->beyond_radians = gpc_ranks_any(s->ranks, s->beyond_radians);
    for (uint64_t i = 0; i < count; i++) exchange_task(c, pending[i], (unsigned)(i % c->working_ranks));
    for (unsigned rank = 0; c->position.step == GPC_SPLIT_REF && rank < c->working_ranks; rank++)
        exchange_boxes(c, rank);
    if (s->request.problem.goal == GPC_PAIRS) GPC_TRY(exchange_slices(c, known_slices, err));
    return status;
}
