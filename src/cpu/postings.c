#include "cpu/postings.h"

#include <assert.h>
#include <stdatomic.h>

enum { SPAN_ROWS = 16 };

typedef struct searching {
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    _Atomic uint64_t exact_pairs;
} searching;

typedef struct thread_space {
    double *point;
    gpc_heap heap;
} thread_space;

static thread_space take_thread_space(gpc_arena *arena, const gpc_problem *problem) {
    thread_space space = {GPC_TAKE(arena, double, gpc_point_columns(problem))};
    space.heap = gpc_heap_layout(arena, problem->k);
    return space;
}

size_t gpc_cpu_postings_work_bytes(const gpc_problem *problem, uint32_t obs_rows, unsigned threads) {
    gpc_arena arena = gpc_arena_at(NULL);
    take_thread_space(&arena, problem);
    return arena.used * threads;
}

/* A REF row that lists a tag twice has two postings side by side. */
static uint64_t search_row(const searching *s, uint32_t row, thread_space space, gpc_pair_batch *batch) {
    const gpc_tile_pair *tile_pair = s->tile_pair;
    const gpc_problem *problem = &tile_pair->problem;
    gpc_points obs = gpc_tile_points(problem, &tile_pair->obs), ref = gpc_tile_points(problem, &tile_pair->ref);
    gpc_interval own = tile_pair->own_postings[row];
    const uint32_t *rows = tile_pair->postings.sorted.places;
    bool nearest = problem->goal == GPC_NEAREST;
    gpc_topk_entry *list = nearest ? tile_pair->lists + (size_t)row * problem->k : NULL;
    uint64_t keys = 0;
    gpc_point_load(&obs, row, obs.columns, space.point);
    if (nearest)
        gpc_heap_begin(&space.heap, gpc_topk_threshold(list, problem, (gpc_topk_use){0}), tile_pair->ref.first_row);
    for (uint32_t i = own.first; i < own.end; i++) {
        if ((i > own.first && rows[i] == rows[i - 1]) || !gpc_admits(tile_pair, row, rows[i])) continue;
        double key = s->cpu->kernels->key(problem, space.point, &ref, rows[i]);
        keys++;
        if (nearest && gpc_heap_wants(&space.heap, key, rows[i])) gpc_heap_take(&space.heap, key, rows[i]);
        if (!nearest && gpc_radius_reaches(tile_pair, row, rows[i], key)) gpc_emit_pair(batch, row, rows[i], key);
    }
    if (nearest) gpc_topk_merge_heap(list, &space.heap, tile_pair->ref.first_row, (gpc_topk_use){0}, problem);
    return keys;
}

static void search_span(void *context, size_t begin, size_t end, unsigned thread) {
    searching *s = context;
    const gpc_tile_pair *tile_pair = s->tile_pair;
    assert(tile_pair->work);
    gpc_arena arena =
        gpc_arena_at((char *)tile_pair->work + gpc_cpu_postings_work_bytes(&tile_pair->problem, 0, thread));
    thread_space space = take_thread_space(&arena, &tile_pair->problem);
    gpc_pair_batch batch = {tile_pair};
    const uint32_t *rows = tile_pair->obs.order.places + gpc_method_rows(tile_pair);
    for (size_t i = begin; i < end && !gpc_cpu_cancelled(s->cpu); i++)
        s->exact_pairs += search_row(s, rows[i], space, &batch);
    if (tile_pair->problem.goal != GPC_NEAREST) gpc_pair_batch_flush(&batch);
}

uint64_t gpc_cpu_search_postings(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    searching s = {cpu, tile_pair};
    gpc_parallel(cpu->host.threads, tile_pair->posting_rows, SPAN_ROWS, search_span, &s);
    return s.exact_pairs;
}
