#include "cpu/brute_force.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MIN_RANGE_ROWS = 4096 };

typedef struct brute_force {
    const gpc_block_kernel *kernel;
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    uint32_t block_rows, range_rows, ranges, obs_rows;
    size_t scratch_bytes;
    pthread_mutex_t lock; /* of the lists, when ranges share them */
    uint32_t *merged;     /* ranges done, for each block that is shared */
    _Atomic uint64_t exact_pairs;
} brute_force;

static void layout(gpc_arena *arena, const gpc_block_kernel *kernel, const gpc_problem *problem, uint32_t rows,
                   gpc_query_block *block) {
    size_t columns = gpc_point_columns(problem);
    block->points = GPC_TAKE(arena, double, (rows * columns));
    block->panel = GPC_TAKE(arena, double, (GPC_PANEL_ROWS * columns));
    block->space = gpc_arena_take(arena, kernel->space_bytes ? kernel->space_bytes(problem, rows) : 0);
    for (size_t i = 0; i < rows; i++) block->heaps[i] = gpc_heap_layout(arena, problem->k);
}

static uint32_t block_rows(const gpc_block_kernel *kernel, const gpc_problem *problem, uint32_t obs_rows) {
    return (uint32_t)gpc_min(kernel->block_rows(problem), obs_rows);
}

static size_t scratch_bytes(const gpc_block_kernel *kernel, const gpc_problem *problem, uint32_t obs_rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_query_block block;
    layout(&arena, kernel, problem, block_rows(kernel, problem, obs_rows), &block);
    return arena.used;
}

/* REF is cut into ranges only while there are fewer blocks than this. */
static size_t ample_tasks(unsigned threads) { return threads > 1 ? 8 * (size_t)threads : 1; }

size_t gpc_brute_force_work_bytes(const gpc_block_kernel *kernel, const gpc_problem *problem, uint32_t obs_rows,
                                  unsigned threads) {
    return scratch_bytes(kernel, problem, obs_rows) * threads + ample_tasks(threads) * sizeof(uint32_t);
}

/* Of the ranges that share lists, the first to finish starts them and the last ends them. */
static gpc_topk_use current_use(const brute_force *s, size_t number) {
    uint32_t merged = s->ranges > 1 ? s->merged[number] : 0;
    return (gpc_topk_use){s->tile_pair->use.first && merged == 0, s->tile_pair->use.last && merged + 1 == s->ranges};
}

/* A radius search has no lists. */
static gpc_topk_entry *list_of(const gpc_query_block *block, uint32_t query) {
    const gpc_problem *problem = &block->tile_pair->problem;
    return problem->goal == GPC_NEAREST ? block->tile_pair->lists + (size_t)block->rows[query] * problem->k : NULL;
}

/* The part of REF's order that can match the block's rows. */
static gpc_interval places_needed(const gpc_query_block *block) {
    const gpc_tile_pair *tile_pair = block->tile_pair;
    const uint32_t *groups = tile_pair->obs.attributes.groups;
    if (tile_pair->problem.filter.match != GPC_SAME_GROUP) return (gpc_interval){0, block->ref.rows};
    return gpc_items_between(tile_pair->ref.order.keys, 0, block->ref.rows, groups[block->rows[0]],
                             groups[block->rows[block->count - 1]]);
}

/* Tasks go through all blocks before the next range, so a later range starts from an earlier one's thresholds. */
static void search_task(void *context, size_t task, size_t task_end, unsigned thread) {
    brute_force *s = context;
    const gpc_tile_pair *tile_pair = s->tile_pair;
    const gpc_problem *problem = &tile_pair->problem;
    if (gpc_cpu_cancelled(s->cpu)) return;
    size_t blocks = gpc_ceil_div(s->obs_rows, s->block_rows), number = task % blocks;
    uint32_t first = (uint32_t)number * s->block_rows;
    gpc_query_block block = {.cpu = s->cpu,
                             .tile_pair = tile_pair,
                             .obs = gpc_tile_points(problem, &tile_pair->obs),
                             .ref = gpc_tile_points(problem, &tile_pair->ref),
                             .count = (uint32_t)gpc_min(s->block_rows, s->obs_rows - first)};
    gpc_arena arena = gpc_arena_at((char *)tile_pair->work + thread * s->scratch_bytes);
    layout(&arena, s->kernel, problem, block.count, &block);
    bool shared = s->ranges > 1;
    block.batch.tile_pair = tile_pair;

    for (uint32_t i = 0; i < block.count; i++) {
        block.rows[i] = gpc_row_in_order(&tile_pair->obs, first + i);
        gpc_point_load(&block.obs, block.rows[i], block.obs.columns, block.points + (size_t)i * block.obs.columns);
    }
    if (shared) pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; i < block.count; i++)
        gpc_heap_begin(&block.heaps[i], gpc_topk_threshold(list_of(&block, i), problem, current_use(s, number)),
                       tile_pair->ref.first_row);
    if (shared) pthread_mutex_unlock(&s->lock);

    gpc_interval needed = places_needed(&block);
    uint64_t begin = task / blocks * s->range_rows, end = gpc_min(begin + s->range_rows, needed.end);
    begin = gpc_max(begin, needed.first / GPC_PANEL_ROWS * GPC_PANEL_ROWS);
    if (begin < end) s->exact_pairs += s->kernel->search(&block, (uint32_t)begin, (uint32_t)end);
    if (problem->goal != GPC_NEAREST) {
        gpc_pair_batch_flush(&block.batch);
        return;
    }

    if (shared) pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; i < block.count; i++)
        gpc_topk_merge_heap(list_of(&block, i), &block.heaps[i], tile_pair->ref.first_row, current_use(s, number),
                            problem);
    if (!shared) return;
    s->merged[number]++;
    pthread_mutex_unlock(&s->lock);
}

uint64_t gpc_brute_force(const gpc_block_kernel *kernel, const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    const gpc_problem *problem = &tile_pair->problem;
    unsigned threads = cpu->host.threads.count;
    if (!gpc_method_rows(tile_pair)) return 0;
    brute_force s = {.kernel = kernel,
                     .cpu = cpu,
                     .tile_pair = tile_pair,
                     .block_rows = block_rows(kernel, problem, tile_pair->obs.rows),
                     .obs_rows = gpc_method_rows(tile_pair),
                     .scratch_bytes = scratch_bytes(kernel, problem, tile_pair->obs.rows),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t blocks = gpc_ceil_div(s.obs_rows, s.block_rows);
    uint64_t even_share = gpc_ceil_div(tile_pair->ref.rows, gpc_ceil_div(ample_tasks(threads), blocks));
    s.range_rows =
        (uint32_t)gpc_round_up(gpc_max(even_share, gpc_max(MIN_RANGE_ROWS, 4 * (uint64_t)problem->k)), GPC_PANEL_ROWS);
    s.ranges = (uint32_t)gpc_ceil_div(tile_pair->ref.rows, s.range_rows);
    s.merged = (uint32_t *)((char *)tile_pair->work + threads * s.scratch_bytes);
    for (size_t number = 0; s.ranges > 1 && number < blocks; number++) s.merged[number] = 0;
    gpc_parallel(cpu->host.threads, blocks * s.ranges, 1, search_task, &s);
    return s.exact_pairs;
}
