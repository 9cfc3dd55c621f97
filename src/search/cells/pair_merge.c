/* Puts a run's pairs in order. They may be more than the device holds, so they go in windows of gpc_pair_key. Each
 * slice is in order, so a window is one extent of each. */
#include "search/cells/merge.h"

#include <stdlib.h>

typedef struct pair_merge {
    const gpc_task *task;
    gpc_run_rows run;
    const gpc_pair_slice *slices;
    size_t slice_count;
    gpc_extent *window; /* For each slice. Its `place` is that of the first pair that has not left. */
    uint64_t pairs_left;
} pair_merge;

static uint64_t window_pairs(const pair_merge *m) { return m->window[m->slice_count - 1].end; }

/* Ends the window before a key. It looks at no more than `most` pairs of a slice. */
static gpc_status end_window(pair_merge *m, uint64_t end_key, uint64_t most, gpc_error *err) {
    const gpc_cells_search *c = m->task->cells;
    for (uint64_t i = 0, total = 0; i < m->slice_count; i++) {
        uint64_t low = m->window[i].place, high = low + gpc_min(m->slices[i].place + m->slices[i].count - low, most);
        for (uint64_t probe = high - 1; low < high; probe = low + (high - low) / 2) {
            gpc_pair pair;
            GPC_TRY(gpc_store_read(c->store, &pair, sizeof pair, c->areas.pairs.offset + probe * sizeof pair, err));
            if (gpc_pair_key(&m->run, pair) < end_key)
                low = probe + 1;
            else
                high = probe;
        }
        m->window[i].end = total += low - m->window[i].place;
    }
    return GPC_OK;
}

static void pass_window(pair_merge *m) {
    m->pairs_left -= window_pairs(m);
    for (uint64_t i = 0, before = 0; i < m->slice_count; before = m->window[i++].end)
        m->window[i].place += m->window[i].end - before;
}

static gpc_status deliver_window(const pair_merge *m, gpc_range keys, gpc_error *err) {
    const gpc_task *task = m->task;
    gpc_arena arena = gpc_task_arena(task);
    gpc_pair_space space = gpc_pair_space_of(&arena, &task->device->plan);
    uint32_t count = (uint32_t)window_pairs(m);
    GPC_TRY(gpc_upload_stored(
        task->worker, space.found,
        (gpc_stored){task->cells->store, task->cells->areas.pairs, m->window, m->slice_count, {0, count}}, err));
    gpc_task_op(task, (gpc_tile_op){GPC_OP_KEY_PAIRS, count,
                                    .key_pairs = {m->run, space.found, keys.first, keys.end, space.sort.from}});
    gpc_task_sort(task, space.sort, count, gpc_range_size(keys));
    if (m->run.problem.self || m->run.problem.once) {
        gpc_task_op(task, (gpc_tile_op){GPC_OP_FIND_STARTS, 1,
                                        .find_starts = {space.sort.to.keys, count, gpc_range_size(keys), space.count}});
        GPC_TRY(gpc_worker_copy_out(task->worker, &count, space.count, sizeof count, err));
    }
    gpc_task_op(task, (gpc_tile_op){GPC_OP_GATHER, count,
                                    .gather = {space.found, space.sorted, space.sort.to.places,
                                               sizeof(gpc_pair) / sizeof(uint64_t), sizeof(uint64_t)}});
    return gpc_task_deliver(task, 0, space.sorted, count, err);
}

/* A window is first cut as if the pairs were spread evenly, and halved while it has too many. */
static gpc_status merge_windows(pair_merge *m, gpc_range keys, gpc_error *err) {
    const double fullness = 0.8;
    uint64_t room = m->task->device->plan.cells.sorted_pairs;
    if (keys.first) {
        GPC_TRY(end_window(m, keys.first, UINT64_MAX, err));
        pass_window(m);
    }
    for (uint64_t most = gpc_range_size(keys); m->pairs_left;) {
        uint64_t span = gpc_range_size(keys);
        if (m->pairs_left > room)
            span = gpc_clamp((uint64_t)(fullness * (double)room / (double)m->pairs_left * (double)span), 1, most);
        GPC_TRY(gpc_worker_check(m->task->worker, err));
        GPC_TRY(end_window(m, keys.first + span, room + 1, err));
        most = window_pairs(m) > room ? span / 2 : 2 * span;
        if (window_pairs(m) > room) continue;
        if (window_pairs(m)) GPC_TRY(deliver_window(m, (gpc_range){keys.first, keys.first + span}, err));
        pass_window(m);
        keys.first += span;
    }
    return GPC_OK;
}

gpc_status gpc_merge_pairs(const gpc_task *task, gpc_error *err) {
    const gpc_cells_search *c = task->cells;
    gpc_runs runs = gpc_runs_of(c, GPC_MERGE);
    gpc_range rows = gpc_rows_of_run(&runs, task->number), slices = gpc_pair_log_find(&c->pairs, task->number);
    if (!gpc_range_size(slices)) return GPC_OK;
    pair_merge m = {task, gpc_run_rows_of(task, rows), c->pairs.slices.each + slices.first, gpc_range_size(slices),
                    calloc(gpc_range_size(slices), sizeof *m.window)};
    if (!m.window) return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < m.slice_count; i++) {
        m.window[i].place = m.slices[i].place;
        m.pairs_left += m.slices[i].count;
    }
    gpc_range keys = {gpc_rows_written(task, rows) * m.run.ref_rows, gpc_range_size(rows) * m.run.ref_rows};
    gpc_status status = merge_windows(&m, keys, err);
    free(m.window);
    return status;
}
