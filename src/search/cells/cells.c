#include "search/cells/cells.h"

#include <stdlib.h>

gpc_cells_search gpc_cells_new(gpc_search *search) {
    return (gpc_cells_search){
        .search = search, .pairs = GPC_EMPTY_PAIR_LOG, .lock = PTHREAD_MUTEX_INITIALIZER, .working_ranks = 1};
}

uint64_t gpc_max_tasks(const gpc_cells_search *c, gpc_step step) {
    if (gpc_step_searches(step)) return 2 * c->shape.cells;
    return step == GPC_SPLIT_REF ? gpc_ref_runs(gpc_cells_first_plan(c), &c->shape) : c->shape.round_runs;
}

static void lay_out_tables(gpc_cells_search *c, char *memory) {
    gpc_cell_tables *t = &c->tables;
    uint64_t cells = c->shape.cells, runs = c->shape.round_runs;
    gpc_arena arena = gpc_arena_at(memory);
    *t = (gpc_cell_tables){memory, .map = gpc_cell_map_for(&c->search->request.problem, (uint32_t)cells)};
    t->map.planes = GPC_TAKE(&arena, gpc_plane, cells);
    t->map.boxes = GPC_TAKE(&arena, gpc_cell_box, 2 * cells);
    t->ref_starts = GPC_TAKE(&arena, uint32_t, gpc_max_tasks(c, GPC_SPLIT_REF) * (cells + 1));
    t->home_starts = GPC_TAKE(&arena, uint32_t, runs * (cells + 1));
    t->visit_starts = GPC_TAKE(&arena, uint32_t, runs * (cells + 1));
    t->listed_rows = GPC_TAKE(&arena, uint32_t, runs);
    for (int step = 0; step < GPC_MERGE; step++)
        t->marks[step] = GPC_TAKE(&arena, uint64_t, gpc_max_tasks(c, (gpc_step)step));
    t->bytes = arena.used;
}

gpc_status gpc_cells_allocate(gpc_cells_search *c, gpc_error *err) {
    lay_out_tables(c, NULL);
    lay_out_tables(c, calloc(1, c->tables.bytes));
    c->cell_tasks = calloc(gpc_max_tasks(c, GPC_SEARCH_HOMES), sizeof *c->cell_tasks);
    if (!c->tables.memory || !c->cell_tasks) return GPC_NO_MEMORY(err);
    for (uint64_t node = 0; node < 2 * c->shape.cells; node++) c->tables.map.boxes[node] = gpc_empty_cell_box();
    c->areas = gpc_store_areas_of(gpc_cells_first_plan(c), &c->shape);
    return GPC_OK;
}

void gpc_cells_close(gpc_cells_search *c) {
    gpc_store_close(&c->store);
    gpc_pair_log_free(&c->pairs);
    free(c->tables.memory);
    free(c->cell_tasks);
    c->search->checkpointer.body = (gpc_checkpoint_body){0};
    *c = gpc_cells_new(c->search);
}

gpc_runs gpc_runs_of(const gpc_cells_search *c, gpc_step step) {
    const gpc_cells_shape *shape = &c->shape;
    const gpc_cell_tables *t = &c->tables;
    if (step == GPC_SPLIT_REF)
        return (gpc_runs){.rows = {0, c->search->request.ref.rows},
                          .run_rows = shape->ref_run_rows,
                          .room = shape->ref_run_rows,
                          .cells = t->map.cells,
                          .starts = t->ref_starts,
                          .areas = c->areas.ref};
    bool of_visits = step == GPC_LIST_VISITS || step == GPC_SEARCH_VISITS;
    return (gpc_runs){.rows = c->position.round,
                      .run_rows = shape->obs_run_rows,
                      .room = of_visits ? shape->run_visits : shape->obs_run_rows,
                      .cells = t->map.cells,
                      .starts = of_visits ? t->visit_starts : t->home_starts,
                      .areas = of_visits ? c->areas.visits : c->areas.homes};
}

/* A task has at most twice the rows of an average cell, so there are at most half as many tasks again as cells. Each
 * must index its REF, so none is cut to fewer rows than a cell has of that. */
uint64_t gpc_list_tasks(gpc_cells_search *c, gpc_step step) {
    gpc_runs runs = gpc_runs_of(c, step);
    uint64_t run_count = gpc_run_count(&runs), total = 0, tasks = 0;
    if (!gpc_step_searches(step)) return run_count;
    for (uint64_t run = 0; run < run_count; run++) total += gpc_starts_of_run(&runs, run)[runs.cells];
    uint64_t most = gpc_ceil_div(gpc_max(2 * total, c->search->request.ref.rows), runs.cells);
    for (uint32_t cell = 0; cell < runs.cells; cell++) {
        uint64_t rows = 0;
        for (uint64_t run = 0; run < run_count; run++)
            rows += gpc_starts_of_run(&runs, run)[cell + 1] - gpc_starts_of_run(&runs, run)[cell];
        for (uint64_t first = 0; first < rows; first += most)
            c->cell_tasks[tasks++] = (gpc_cell_task){cell, {first, gpc_min(first + most, rows)}};
    }
    return tasks;
}
